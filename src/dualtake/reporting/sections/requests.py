"""Takeovers that answer a request, apart from those that people start themselves."""

from collections.abc import Iterator

from dualtake.reporting.blocks import SCORES, Absent, Block, interval, number, table_of
from dualtake.reporting.subject import Subject
from dualtake.reporting.wording import Row, change, counted, direction, estimate

_VERDICTS = {1: "above", 0: "not clearly different from", -1: "below"}
_CAUGHT = {"Takeovers caught": interval("caught", ".0%")}


def _main(subject: Subject, kind: str) -> list[Row]:
    return [*subject.rows("requests", kind=kind).head(1).to_dicts()]


def findings(subject: Subject) -> Iterator[str]:
    requested, own = _main(subject, "requested"), _main(subject, "self_initiated")
    for row in requested:
        yield (
            f"On the {counted(row['takeovers'], 'requested takeover')}, {subject.name(row)} "
            f"scored an AUC of {estimate(row, 'auc')}, {_VERDICTS[direction(row)]} the "
            f"{row['baseline_auc']:.3f} of a baseline that knows only the time since the request."
        )
    for row in own:
        yield (
            f"On the {counted(row['takeovers'], 'self-initiated takeover')} the AUC was "
            f"{estimate(row, 'auc')}, and {estimate(row, 'caught', '.0%')} were caught."
        )
    if requested and not own:
        yield "No takeover was self-initiated, so nothing shows that those can be predicted."
    if hits := sum(row["hits"] for row in (*requested, *own)):
        late = sum(row["hits_after_request"] for row in (*requested, *own))
        yield f"Of {counted(hits, 'takeover')} caught, {late:,} had a hit only after a request."


def blocks(subject: Subject) -> Iterator[Block]:
    if "requests" not in subject.tables:
        yield Absent("Requests", "The results hold no takeover request.")
        return
    yield (
        "After a request almost everyone takes over, so an alarm that follows the request is no "
        "news. Each kind of takeover is scored on its own positive windows, against all windows "
        "that no takeover follows."
    )
    if len(rows := subject.rows("requests", kind="requested")):
        first = rows.row(0, named=True)
        caption = (
            f"The {counted(first['takeovers'], 'requested takeover')}. A baseline that knows only "
            f"the time since the request scores an AUC of {estimate(first, 'baseline_auc')} and an "
            f"average precision of {estimate(first, 'baseline_average_precision')}. Among windows "
            f"of different {subject.unit}s at the same time since a request, it gives 0.5."
        )
        columns = {
            "AUC less the baseline's": change,
            "AUC at the same time since a request": interval("matched_auc"),
        }
        yield table_of(caption, rows, subject.run_column, SCORES | columns)
        hits = {"Caught": number("hits"), "Only after the request": number("hits_after_request")}
        caption = "Alarms before the requested takeovers."
        yield table_of(caption, rows, subject.run_column, _CAUGHT | hits)
    if len(rows := subject.rows("requests", kind="self_initiated")):
        takeovers = counted(rows["takeovers"][0], "self-initiated takeover")
        caption = f"The {takeovers} with a positive window."
        yield table_of(caption, rows, subject.run_column, SCORES | _CAUGHT)
