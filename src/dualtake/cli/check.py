import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dualtake.cli.options import say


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
        encoding = sys.stdout.encoding or "utf-8"
        print(str(quality).encode(encoding, "replace").decode(encoding))
    if html:
        say(f"Wrote {html}")
