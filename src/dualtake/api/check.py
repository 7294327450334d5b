"""What was read from a study, a drive or one device export, and what is wrong with it."""

from pathlib import Path

from dualtake.core.errors import InputError
from dualtake.io.study.opening import inspect_path
from dualtake.quality.assessment import Quality, assess
from dualtake.support.output_kinds import CHECK_PAGE, check_output
from dualtake.support.outputs import write_bytes
from dualtake.support.workers import Workers


def check(
    path: str | Path,
    html: str | Path | None = None,
    *,
    jobs: int | None = None,
    progress: bool = False,
) -> Quality:
    """Measure every channel of every drive. With `html`, also write a page of timelines there.

    The result has `problems` and `drives`, and `to_dict()` gives what `check --json` prints.
    """
    if html is not None and Path(html).suffix.lower() not in (".html", ".htm"):
        raise InputError(html, "is no name for a page", "End the name in .html.")
    if html is not None:
        check_output(Path(html), CHECK_PAGE)
    quality = assess(inspect_path(Path(path)), Workers(jobs, progress=progress))
    if html is not None:
        from dualtake.reporting.check_page import check_page

        write_bytes(Path(html), check_page(quality).encode(errors="replace"))
    return quality
