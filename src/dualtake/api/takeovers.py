"""A study's takeovers, with their times and their quality."""

from pathlib import Path
from typing import Any

import polars as pl

from dualtake.api.opening import Output, StudySource, opened
from dualtake.api.selection import Names
from dualtake.control.measures import QUALITY_SECONDS
from dualtake.core.errors import InputError
from dualtake.dataset.takeovers import takeover_table
from dualtake.support.output_kinds import TAKEOVERS
from dualtake.support.outputs import check_table_path, write_table
from dualtake.support.workers import Workers


def takeovers(
    study: StudySource,
    output: Output = None,
    *,
    participants: Names = None,
    after: float = QUALITY_SECONDS,
    jobs: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> pl.DataFrame:
    """One row for each takeover and each unanswered request.

    Args:
        study: A study's folder, a drive, or a long table as a file or a frame.
        output: A .csv or .parquet file to write as well.
        participants: Whose drives to read. By default, everyone's.
        after: The seconds after each takeover over which its quality is measured, 1 to 600.
        jobs: How many drives to read at once. By default, one for each core.
        progress: Whether to show a progress bar.
        **settings: Settings to use over those of study.toml, such as `request_window=10`.

    Returns:
        The columns `participant, mobility, drive, time, kind, requested, request_time`, the
        drive's conditions, and the measures that docs/takeovers.md defines. Times are in seconds.

    Raises:
        InputError: The study cannot be read, no drive records an input, or the output would
            replace another kind of file.

    Example:
        >>> import polars as pl
        >>> drive = pl.DataFrame({"time": range(30)}).with_columns(
        ...     request=pl.col("time") == 10, automation=pl.col("time") < 14
        ... )
        >>> takeovers(drive).select("time", "kind", "takeover_time").rows()
        [(14.0, 'automation', 4.0)]
    """
    if not 1 <= after <= 600:
        raise InputError("after", f"{after:g} s is out of range", "Choose 1 to 600.")
    if output is not None:
        check_table_path(Path(output))
    found = opened(study, settings, output, TAKEOVERS, participants)
    table = takeover_table(found, Workers(jobs, progress=progress), after)
    if output is not None:
        write_table(table, Path(output))
    return table
