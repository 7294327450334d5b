import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dualtake.cli.options import say

if TYPE_CHECKING:
    from dualtake.quality.assessment import Quality
    from dualtake.reporting.pages import TextTable

_MOST_DRIVES = 8
_MOST_PROBLEMS = 30


def check(
    path: Annotated[Path, Argument(metavar="PATH", help="A study, a drive or a device export.")],
    as_json: Annotated[bool, Option("--json", help="Print everything as JSON.")] = False,
    html: Annotated[
        Path | None,
        Option("--html", "-o", metavar="FILE", help="Write a page with a timeline of each drive."),
    ] = None,
    jobs: Annotated[int | None, Option(help="How many drives to read at once.")] = None,
) -> None:
    """Show what was read, and what is wrong with it."""
    from dualtake.api.check import check

    quality = check(path, html, jobs=jobs, progress=sys.stderr.isatty())
    if as_json:
        print(json.dumps(quality.to_dict()))
    else:
        _show(quality)
    if html:
        say(f"Wrote {html}")


def _show(quality: "Quality") -> None:
    from dualtake.reporting import check_tables as tables

    if len(quality.drives) <= _MOST_DRIVES:
        for drive in quality.drives:
            _say(f"{drive.title} ({drive.duration:,.1f} s)")
            _table(tables.drive_table(drive))
            _say(tables.window_summary(drive.counts), "")
    else:
        _table(tables.channel_table(quality))
        for title, counts in tables.mobility_lines(quality):
            _say("", title, f"  {counts}")
        _say("")
    problems = list(dict.fromkeys(f"- {p.place}: {p.cause}. {p.fix}" for p in quality.problems))
    _say(f"Problems: {len(problems):,}" if problems else "No problems found.")
    _say(*problems[:_MOST_PROBLEMS])
    if len(problems) > _MOST_PROBLEMS or len(quality.drives) > _MOST_DRIVES:
        _say("For every drive and every problem, add --html FILE or --json.")


def _table(table: "TextTable") -> None:
    """Plain columns, so that no figure is cut short in a narrow terminal."""
    rows = [table.header, *table.rows] if table.rows else []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = enumerate(zip(row, widths, strict=True))
        _say("  ".join(c.ljust(w) if i < table.names else c.rjust(w) for i, (c, w) in cells))


def _say(*lines: str) -> None:
    """Names come from the user's files, so they must not control the terminal."""
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
        print(text.encode(encoding, "replace").decode(encoding))
