"""The tables of `check` as text, for both the terminal and the page."""

from typing import NamedTuple

from dualtake.quality.study import DriveQuality, Quality, WindowCounts


class TextTable(NamedTuple):
    """The first `names` columns hold names, and the others figures."""

    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    names: int = 1


def _text(value: float | None, style: str = ",") -> str:
    return "–" if value is None else format(value, style)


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
            _text(each.valid),
            _text(each.rate, ".4g"),
            _text(each.mean, ".4g"),
            _text(each.coverage, ".0%"),
            _text(each.gaps),
            _text(each.flat, ",.1f"),
            _text(each.saturated, ",.1f"),
            _text(each.implausible),
            _text(each.clock_jumps),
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
            _text(each.drives),
            _text(each.valid),
            _text(each.rate, ".4g"),
            _text(each.coverage, ".0%"),
            *map(_text, (each.gaps, each.implausible, each.problems)),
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
