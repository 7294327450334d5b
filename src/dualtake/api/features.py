"""A study's windows with their labels and features."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from dualtake.api.opening import Mobilities, Output, StudySource, opened
from dualtake.core.errors import InputError, suggest
from dualtake.dataset.table import build_windows
from dualtake.extraction.custom import Feature
from dualtake.extraction.extractor import KEY_COLUMNS, FeaturePlan
from dualtake.support.output_kinds import FEATURES
from dualtake.support.outputs import check_table_path, write_table
from dualtake.support.workers import Workers
from dualtake.training.recipes import EXTENDED, PAPER, SERIES
from dualtake.training.roles import choose_roles

SETS = {"paper": PAPER, "extended": EXTENDED, "series": SERIES}


def features(
    study: StudySource,
    output: Output = None,
    *,
    feature_set: str = "paper",
    raw: bool = False,
    all_windows: bool = False,
    as_published: bool = False,
    source: Mobilities = None,
    custom: Sequence[Feature] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> pl.DataFrame:
    """The eligible, labelled windows, or with `all_windows` every one.

    `raw` leaves the paper's features in physical units. Drives of a `source` mobility count as
    the person's past on the others. `custom` features imply the extended set.
    """
    if feature_set not in SETS:
        raise InputError("feature set", f"{feature_set!r} is unknown", suggest(feature_set, SETS))
    if output is not None:
        check_table_path(Path(output))
    found = opened(study, settings, output, FEATURES)
    sets = SETS[feature_set] | (EXTENDED if custom else frozenset())
    windows = build_windows(
        found,
        FeaturePlan(found.settings, sets, custom=tuple(custom)),
        Workers(jobs, scheduler, progress),
        sources=choose_roles(found, source, None, need_target=False).sources if source else (),
        as_published=as_published,
        every=all_windows,
    )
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
