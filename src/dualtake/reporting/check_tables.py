"""The tables of `check` as text, for both the terminal and the page."""

from dualtake.control.labels import WindowCounts
from dualtake.quality.assessment import DriveQuality, Quality
from dualtake.reporting.pages import TextTable, cell


def window_summary(counts: WindowCounts) -> str:
    """
    >>> print(window_summary(WindowCounts(2, 50, 41, 6, 6, 3, 0)))
    takeovers: 2; labelled windows: 41 of 50, 6 positive; dropped: 6 intervening, 3 too late
    """
    reasons = {
        "intervening": counts.intervening,
        "too late": counts.too_late,
        "input unknown": counts.unknown,
    }
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
    return (
        f"takeovers: {counts.takeovers:,}; labelled windows: {counts.labelled:,} of "
        f"{counts.windows:,}, {counts.positive:,} positive; dropped: {dropped or 'none'}"
    )


def drive_table(drive: DriveQuality) -> TextTable:
    header = (
        "channel",
        "valid",
        "Hz",
        "mean",
        "covers",
        "gaps",
        "flat s",
        "sat. s",
        "odd",
        "jumps",
    )
    rows: list[tuple[str, ...]] = [
        (
            each.channel + (f" ({each.heart_rate:.0f} bpm)" if each.heart_rate else ""),
            cell(each.valid),
            cell(each.rate, ".4g"),
            cell(each.mean, ".4g"),
            cell(each.coverage, ".0%"),
            cell(each.gaps),
            cell(each.flat, ",.1f"),
            cell(each.saturated, ",.1f"),
            cell(each.implausible),
            cell(each.clock_jumps),
        )
        for each in drive.channels
    ]
    return TextTable(header, rows)


def channel_table(quality: Quality) -> TextTable:
    header = ("mobility", "channel", "drives", "valid", "Hz", "covers", "gaps", "odd", "problems")
    rows: list[tuple[str, ...]] = [
        (
            each.mobility,
            each.channel,
            cell(each.drives),
            cell(each.valid),
            cell(each.rate, ".4g"),
            cell(each.coverage, ".0%"),
            *map(cell, (each.gaps, each.implausible, each.problems)),
        )
        for each in quality.by_channel()
    ]
    return TextTable(header, rows, names=2)


def mobility_lines(quality: Quality) -> list[tuple[str, str]]:
    return [
        (
            f"{each.mobility}: {each.hours:,.1f} h; people: {each.people}; drives: {each.drives}",
            window_summary(each.counts),
        )
        for each in quality.by_mobility()
    ]
