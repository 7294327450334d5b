"""What the study holds, and which of its windows have no score."""

from collections.abc import Iterator

import polars as pl

from dualtake.reporting.blocks import Block, Folded, Table, number, table_of, text
from dualtake.reporting.subject import Subject
from dualtake.reporting.wording import figure_text, term

_MOBILITY = {"Mobility": text("mobility")}


def findings(subject: Subject) -> Iterator[str]:
    row = subject.rows("mobilities", mobility=subject.facts.target).row(0, named=True)
    if blind := row.get("blind"):
        yield (
            f"No sensor had data in {blind:,} of the {blind + subject.main['windows']:,} labelled "
            f"{subject.facts.target} windows. They get no prediction, so every score here leaves "
            "them out."
        )


def blocks(subject: Subject) -> Iterator[Block]:
    mobilities = subject.tables["mobilities"]
    columns = {
        "People": number("people"),
        "Drives": number("drives"),
        "Hours": number("hours", ",.1f"),
        "Takeovers": number("takeovers"),
        "Labelled windows": number("labelled"),
        "Prevalence": number("prevalence", ".1%"),
    }
    caption = "The study. A window is labelled if it is eligible and its outcome is known."
    yield table_of(caption, mobilities, _MOBILITY, columns)
    columns = {
        "All windows": number("windows"),
        "Already intervening": number("intervening"),
        "Horizon passes the drive's end": number("too_late"),
        "Input unknown in the horizon": number("unknown"),
        "Labelled, but no sensor has data": number("blind"),
    }
    details: list[Block] = [table_of("Why windows get no score.", mobilities, _MOBILITY, columns)]
    if len(coverage := subject.rows("coverage")):
        details.append(_coverage(coverage))
    yield Folded("Windows without a score, and each signal's coverage", details)


def _coverage(coverage: pl.DataFrame) -> Table:
    rows = [
        (term(own["signal"][0]), *(figure_text(share, ".1%") for share in own["coverage"]))
        for own in coverage.partition_by("signal")
    ]
    caption = "Coverage: the share of scored windows in which a signal has any valid sample."
    return Table(caption, ("Signal", *coverage["mobility"].unique(maintain_order=True)), rows)
