"""What `check` prints in a terminal."""

from collections.abc import Iterator

from dualtake.quality.assessment import Quality
from dualtake.quality.causes import Cause
from dualtake.quality.findings import Harm
from dualtake.reporting import check_tables as tables
from dualtake.reporting import check_wording as wording
from dualtake.reporting.pages import TextTable


def check_text(quality: Quality) -> str:
    """Names come from the user's files, so they must not control the terminal."""
    return "\n".join(
        "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
        for line in (*_figures(quality), *_problems(quality))
    )


def _figures(quality: Quality) -> Iterator[str]:
    if len(quality.drives) <= tables.FEW_DRIVES:
        for drive in quality.drives:
            yield f"{drive.title} ({drive.duration:,.1f} s)"
            yield from _table(tables.drive_table(drive))
            yield from (wording.window_summary(drive.counts, drive.early), "")
        return
    yield from _table(tables.channel_table(quality))
    for each in quality.by_mobility():
        size = f"{each.hours:,.1f} h; people: {each.people:,}; drives: {each.drives:,}"
        yield from ("", f"{each.mobility}: {size}")
        yield f"  {wording.window_summary(each.counts, each.early)}"
    yield ""


def _problems(quality: Quality) -> Iterator[str]:
    many = len(quality.drives) > tables.FEW_DRIVES
    yield wording.verdict(quality)
    for harm in Harm:
        if causes := [cause for cause in quality.causes if cause.harm == harm]:
            yield from ("", f"{wording.HARMS[harm].heading}. {wording.HARMS[harm].meaning}")
        for cause in causes:
            yield f"- {cause.title} ({wording.extent(cause)})"
            if harm != Harm.NONE or not many:
                yield from _details(cause)
    if many:
        yield ""
        yield "For every drive, and settings to paste into study.toml, add --html FILE."


def _details(cause: Cause) -> Iterator[str]:
    shown = wording.HARMS[cause.harm].examples
    for _, finding in cause.examples[:shown]:
        yield f"    {finding.place}{wording.detail(cause, finding)}"
    if len(cause.examples) > shown:
        yield f"    and {len(cause.examples) - shown:,} more"
    yield f"  {cause.fix}"


def _table(table: TextTable) -> Iterator[str]:
    """Plain columns, so that no figure is cut short in a narrow terminal."""
    rows = [table.header, *table.rows] if table.rows else []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = enumerate(zip(row, widths, strict=True))
        yield "  ".join(c.ljust(w) if i < table.names else c.rjust(w) for i, (c, w) in cells)
