"""A study's windows with their labels and features."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from dualtake.api.opening import Mobilities, Output, StudySource, modality_set, opened
from dualtake.api.selection import Names
from dualtake.core.errors import InputError, suggest
from dualtake.dataset.building import build_windows
from dualtake.extraction.custom import Feature
from dualtake.extraction.plan import EXTENDED, KEY_COLUMNS, PAPER, SERIES, FeaturePlan
from dualtake.support.output_kinds import FEATURES
from dualtake.support.outputs import check_table_path, write_table
from dualtake.support.workers import Workers
from dualtake.training.requirements import require_channels
from dualtake.training.roles import choose_roles

SETS = {"paper": PAPER, "default": frozenset({"default"}), "extended": EXTENDED, "series": SERIES}


def features(
    study: StudySource,
    output: Output = None,
    *,
    feature_set: str = "paper",
    raw: bool = False,
    all_windows: bool = False,
    as_published: bool = False,
    source: Mobilities = None,
    participants: Names = None,
    modalities: Names = None,
    custom: Sequence[Feature] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> pl.DataFrame:
    """A study's windows, with their labels and features.

    Args:
        study: A study's folder, a drive, or a long table as a file or a frame.
        output: A .csv or .parquet file to write as well.
        feature_set: `paper` for the paper's features, `default` for those of the default model,
            `extended` for the whole catalogue, or `series` for each window as a time series.
        raw: Whether to leave the paper's features in physical units, in place of z-scores.
        all_windows: Whether to keep the windows that have no label.
        as_published: Whether to make the paper's three choices that look ahead or leak.
        source: Mobilities whose drives count as the person's past on the others.
        participants: The people to use. By default, everyone.
        modalities: The kinds of feature to use, such as `skin` or `can`. By default, all.
        custom: Features of your own. They add the extended set to `paper` or `series`.
        jobs: How many people to work on at once. By default, one for each core.
        scheduler: The address of a Dask cluster to work on.
        progress: Whether to show progress and hints.
        **settings: Settings to use over those of study.toml, such as `horizon=2` (seconds).

    Returns:
        A row for each window, with `participant, mobility, drive, time, label` and the features.

    Raises:
        InputError: The study cannot be read, a name is unknown, or the output would replace
            another kind of file.

    Example:
        >>> import polars as pl
        >>> drive = pl.DataFrame({"time": range(20), "vx": 5.0, "brake": [0] * 13 + [1] * 7})
        >>> features(drive).select("time", "label", "vx_mean").row(0)
        (10.0, 1, 5.0)
    """
    if feature_set not in SETS:
        raise InputError("feature set", f"{feature_set!r} is unknown", suggest(feature_set, SETS))
    if output is not None:
        check_table_path(Path(output))
    found = opened(study, settings, output, FEATURES, participants)
    sets = SETS[feature_set] | (EXTENDED if custom and feature_set != "default" else frozenset())
    windows = build_windows(
        found,
        FeaturePlan(
            found.settings,
            sets | ({"physical"} if raw else set()),
            custom=tuple(custom),
            modalities=modality_set(modalities),
        ),
        Workers(jobs, scheduler, progress),
        sources=choose_roles(found, source, None, need_target=False).sources if source else (),
        as_published=as_published,
        every=all_windows,
        scored=False,
    )
    require_channels(windows)
    if progress and not (all_windows or "input" in windows.plan.signals):
        inputs = ", ".join(found.settings.inputs)
        print(
            f"No drive has any of {inputs}, so no window has a label. Try --all.", file=sys.stderr
        )
    names = [column.name for column in windows.columns if column.feature_set in sets]
    values = windows.physical_frame(names) if raw else windows.frame(names)
    table = windows.index.select(KEY_COLUMNS).with_columns(values.get_columns())
    if output is not None:
        write_table(table, Path(output))
    return table
