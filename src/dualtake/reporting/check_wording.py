"""The sentences of `check`, for the terminal, the page and a notebook."""

from typing import NamedTuple

from dualtake.control.labels import WindowCounts
from dualtake.quality.assessment import Quality
from dualtake.quality.causes import Cause
from dualtake.quality.findings import Finding, Harm


class Group(NamedTuple):
    """The causes of one harm. Each shows so many `examples` at once."""

    heading: str
    meaning: str
    examples: int = 3


HARMS = {
    Harm.STOPS: Group("Stops a run", "Fix these first, or the study cannot be evaluated.", 10),
    Harm.LABELS: Group(
        "Distorts the takeovers", "A run goes on, but with false or missing takeovers."
    ),
    Harm.SIGNAL: Group("Distorts a signal", "A run goes on, but features may be wrong."),
    Harm.REMARK: Group("Noticed while reading", "A run goes on. See that each is as you expect."),
    Harm.NONE: Group("Harmless", "Data is missing, and is treated so. No action is needed."),
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def verdict(quality: Quality) -> str:
    harms = [cause.harm for cause in quality.causes]
    if not harms:
        return "No problems found."
    stopping, harmless = harms.count(Harm.STOPS), harms.count(Harm.NONE)
    doubtful = len(harms) - stopping - harmless
    sentences = {
        f"{counted(stopping, 'problem')} will stop a run.": stopping,
        "Nothing stops a run.": not stopping,
        f"{counted(doubtful, 'problem')} may change the results.": doubtful,
        f"{counted(harmless, 'problem')} will do no harm.": harmless,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def extent(cause: Cause) -> str:
    if not (recordings := cause.recordings):
        return "the study as a whole"
    people = len({recording.participant for recording in recordings})
    return counted(len(recordings), "drive") + (f" of {people:,} people" if people > 1 else "")


def detail(cause: Cause, finding: Finding) -> str:
    """What follows a finding's place: all that the cause's own title and advice do not say."""
    if finding.kind != cause.occurrences[0].finding.kind:
        return f": {finding.cause}. {finding.kind.advice}"
    return "" if cause.title.endswith(finding.cause) else f": {finding.cause}."


def window_summary(counts: WindowCounts, early: int) -> str:
    """
    >>> print(window_summary(WindowCounts(2, 50, 41, 6, 6, 3, 0), 0))
    takeovers: 2; labelled windows: 41 of 50, 6 positive; dropped: 6 intervening, 3 too late
    """
    reasons = {
        "intervening": counts.intervening,
        "too late": counts.too_late,
        "input unknown": counts.unknown,
    }
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
    swallowed = f" ({early:,} within the first `window`)" if early else ""
    return (
        f"takeovers: {counts.takeovers:,}{swallowed}; labelled windows: {counts.labelled:,} of "
        f"{counts.windows:,}, {counts.positive:,} positive; dropped: {dropped or 'none'}"
    )
