"""What was read from a study, a drive or one device export, and what is wrong with it."""

from os import PathLike
from pathlib import Path
from typing import Any

from dualtake.api.opening import Output, StudySource
from dualtake.core.errors import InputError
from dualtake.io.study.opening import inspect_study
from dualtake.quality.assessment import Quality, assess
from dualtake.reporting.check_text import check_text
from dualtake.support.output_kinds import CHECK_PAGE, check_output
from dualtake.support.outputs import write_bytes
from dualtake.support.workers import Workers


class CheckResult(Quality):
    """What `check` found. It prints as the command does, and shows as a summary in Jupyter."""

    def __repr__(self) -> str:
        return check_text(self)

    def _repr_html_(self) -> str:
        from dualtake.reporting.check_page import check_summary

        return check_summary(self)


def check(
    path: StudySource,
    html: Output = None,
    *,
    jobs: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> CheckResult:
    """Measure every channel of every drive, and list what is wrong.

    Args:
        path: A study, a drive, a device's export, or a long table as a Polars or pandas frame.
        html: Where to write a page with a timeline of each drive. It replaces only such a page.
        jobs: How many drives to read at once. By default, one for each core.
        progress: Whether to show a progress bar.
        **settings: Any setting of study.toml, such as `window` in seconds.

    Returns:
        A result with the `problems`, the same grouped as `causes`, and the `drives`.
        Its `to_dict()` gives what `check --json` prints.

    Raises:
        InputError: Nothing can be read, a setting is wrong, or the page cannot be written.

    Example:
        >>> import polars as pl
        >>> frame = pl.DataFrame({"time": range(30), "hr": 70, "brake": [0] * 20 + [1] * 10})
        >>> result = check(frame)
        >>> result.drives[0].counts.takeovers, [problem.cause for problem in result.problems]
        (1, ['hr is a flat line at 70'])
    """
    if html is not None:
        if Path(html).suffix.lower() not in (".html", ".htm"):
            raise InputError(html, "is no name for a page", "End the name in .html.")
        check_output(Path(html), CHECK_PAGE)
    study = inspect_study(path, **settings)
    found = assess(study, Workers(jobs, progress=progress))
    result = CheckResult(study.place, study.settings, *found, not isinstance(path, str | PathLike))
    if html is not None:
        from dualtake.reporting.check_page import check_page

        write_bytes(Path(html), check_page(result).encode(errors="replace"))
    return result
