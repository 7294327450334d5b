"""Arguments that several commands share, and their way of speaking."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Study = Annotated[
    Path, Argument(metavar="STUDY", help="A study's folder, a long table or a drive.")
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file from `dualtake train`.")]
Table = Annotated[Path, Option("--output", "-o", metavar="FILE", help="A .csv or .parquet file.")]
SourceOption = Annotated[
    list[str] | None, Option(metavar="MOBILITY", help="A mobility to learn from. May repeat.")
]
Target = Annotated[str | None, Option(metavar="MOBILITY", help="The mobility to predict on.")]
AsPublished = Annotated[
    bool, Option("--as-published", help="Use the paper's three choices that look ahead or leak.")
]
Seed = Annotated[int | None, Option(help="Fixes every result. Default: study.toml's, or 0.")]
Budget = Annotated[
    float | None,
    Option("--false-alarms", help="False alarms an hour to allow. Default: study.toml's, or 30."),
]
Jobs = Annotated[int | None, Option(help="Local workers. Default: one a core, at most 8.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster (extra `cluster`).")
]


def say(message: str) -> None:
    print(message, file=sys.stderr)
