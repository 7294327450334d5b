"""The kinds of file that commands write, each recognised by its content.

An output replaces only a file of its own kind, so a mistyped name costs no recording or model.
"""

import csv
import json
import os
import re
import stat
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from dualtake.core.channels import CHANNELS, CONDITIONS
from dualtake.core.errors import InputError
from dualtake.core.settings import RESULTS_FILE
from dualtake.support.archive import HEADER
from dualtake.support.outputs import check_folder

_MOST_BYTES = 2**22  # of a file that is looked at to recognise it
_WINDOW = ["participant", "mobility", "drive", "time"]
_PREDICTED = ["probability", "alarm", "calibrating"]
_RAW_CHANNELS = CHANNELS.keys() - set(CONDITIONS)
_FEATURE = re.compile(r".+_(mean|step0)")


class OutputKind(NamedTuple):
    """`matches` may raise on a file of another kind."""

    description: str
    matches: Callable[[Path], bool]

    def recognises(self, path: Path) -> bool:
        try:
            return self.matches(path)
        except Exception:  # whatever a parser makes of a foreign file, it is not ours
            return False


def check_output(path: Path, kind: OutputKind) -> None:
    """Refuse, before the work, an output that cannot be written or would replace other data."""
    check_folder(path.parent)
    if path.is_dir():
        raise InputError(path, "is a folder", "Name a file.")
    if not path.exists():
        return
    found = path.stat()
    if not (found.st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise InputError(path, "is read-only", "Name another output.")
    if not (path.is_file() and (found.st_size == 0 or kind.recognises(path))):
        raise InputError(
            path,
            f"exists and is not {kind.description}, so it is not replaced",
            "Name another output, or move this file away.",
        )


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_MOST_BYTES)


def _columns(path: Path) -> list[str]:
    if path.suffix.lower() != ".parquet":
        return next(csv.reader([_start(path).partition(b"\n")[0].decode()]))
    import polars as pl

    with path.open("rb") as file:
        return list(pl.read_parquet_schema(file))


def _table_of(*own: str) -> Callable[[Path], bool]:
    """A long table of samples may start with the same columns, but it has raw channels."""

    def matches(path: Path) -> bool:
        columns, first = _columns(path), [*_WINDOW, *own]
        return columns[: len(first)] == first and not _RAW_CHANNELS.intersection(columns)

    return matches


def _is_features(path: Path) -> bool:
    return _table_of("label")(path) and any(map(_FEATURE.fullmatch, _columns(path)))


def _is_predictions(path: Path) -> bool:
    """The monitor's record of a ride has more columns, and cannot be made again."""
    return _columns(path) in ([*_WINDOW, *_PREDICTED], [*_WINDOW, *_PREDICTED[:2]])


def _archive_of(kind: str) -> Callable[[Path], bool]:
    def matches(path: Path) -> bool:
        with zipfile.ZipFile(path) as archive, archive.open(HEADER) as header:
            return re.match(rb'\{\s*"kind": "%b"' % kind.encode(), header.read(99)) is not None

    return matches


def _page_of(title: str) -> Callable[[Path], bool]:
    return lambda path: f"<title>DualTake {title}".encode() in _start(path)[:4096]


def _is_profile(path: Path) -> bool:
    return {"format", "norms", "habits"} <= set(json.loads(_start(path)).keys())


FEATURES = OutputKind("a table from `dualtake features`", _is_features)
PREDICTIONS = OutputKind("a table from `dualtake predict`", _is_predictions)
TAKEOVERS = OutputKind("a table from `dualtake takeovers`", _table_of("kind", "requested"))
MODEL = OutputKind("a model from `dualtake train`", _archive_of("model"))
PROFILE = OutputKind("a rider's profile", _is_profile)
CHECK_PAGE = OutputKind("a page from `dualtake check`", _page_of("check"))

_EVALUATED = "from `dualtake evaluate`"
_EVALUATION_TABLE = OutputKind(_EVALUATED, lambda path: {"model", "regime"} <= {*_columns(path)})
_EVALUATION = {
    RESULTS_FILE: OutputKind(_EVALUATED, _archive_of("results")),
    "report.html": OutputKind(_EVALUATED, _page_of("report")),
    "metrics.csv": _EVALUATION_TABLE,
    "predictions.parquet": _EVALUATION_TABLE,
}


def check_evaluation_folder(folder: Path) -> None:
    """As `check_output`, for every file that `evaluate` and `report` write into a folder."""
    for name, kind in _EVALUATION.items():
        check_output(folder / name, kind)
    # A figure's content says nothing of its origin, but the results are saved before any figure.
    figure = OutputKind(_EVALUATED, lambda _: (folder / RESULTS_FILE).exists())
    check_folder(folder / "figures")
    for path in sorted(folder.glob("figures/*")):
        if path.suffix in (".svg", ".pdf", ".csv"):
            check_output(path, figure)
