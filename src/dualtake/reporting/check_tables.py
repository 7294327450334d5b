"""The tables of `check` as text, for both the terminal and the page."""

from dualtake.quality.assessment import Quality
from dualtake.quality.drive import DriveQuality
from dualtake.reporting.pages import TextTable, cell

FEW_DRIVES = 8  # up to so many are shown in full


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
    header = ("mobility", "channel", "drives", "valid", "Hz", "covers", "gaps", "odd")
    rows: list[tuple[str, ...]] = [
        (
            each.mobility,
            each.channel,
            cell(each.drives),
            cell(each.valid),
            cell(each.rate, ".4g"),
            cell(each.coverage, ".0%"),
            *map(cell, (each.gaps, each.implausible)),
        )
        for each in quality.by_channel()
    ]
    return TextTable(header, rows, names=2)


def mobility_table(quality: Quality) -> TextTable:
    header = (
        *("mobility", "people", "drives", "hours", "takeovers", "in first window"),
        *("windows", "labelled", "positive"),
    )
    rows: list[tuple[str, ...]] = [
        (
            each.mobility,
            *map(cell, (each.people, each.drives)),
            cell(each.hours, ",.1f"),
            *map(cell, (each.counts.takeovers, each.early, each.counts.windows)),
            *map(cell, (each.counts.labelled, each.counts.positive)),
        )
        for each in quality.by_mobility()
    ]
    return TextTable(header, rows)
