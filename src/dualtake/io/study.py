"""A study: its settings and its recordings, found without reading their samples."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from dualtake.channels import CHANNELS
from dualtake.drive import Drive, Recording, Series
from dualtake.errors import InputError
from dualtake.settings import Settings

_KEYS = ["participant", "mobility", "drive"]


@dataclass(frozen=True)
class Study:
    place: str
    settings: Settings
    recordings: tuple[Recording, ...]

    @property
    def mobilities(self) -> tuple[str, ...]:
        return tuple(sorted({r.mobility for r in self.recordings if not r.baseline}))


def _read(path: Path) -> pl.DataFrame:
    if path.suffix == ".parquet":
        return pl.read_parquet(path)
    return pl.read_csv(path, infer_schema=False)


def _load(tables: Sequence[Path | pl.DataFrame], names: Sequence[str]) -> Drive:
    channels = {}
    for source in tables:
        table = _read(source) if isinstance(source, Path) else source
        time = np.array(table["time"].cast(pl.Float64))
        for name in set(names).intersection(table.columns):
            column, classes = table[name], ()
            if name == "gaze_object":
                classes = tuple(column.cast(pl.String).drop_nulls().unique().sort())
                column = column.cast(pl.String).cast(pl.Enum(classes)).to_physical()
            channels[name] = Series(time, np.array(column.cast(pl.Float64)), classes)
    return Drive(channels)


def open_study(source: object, extra_channels: Sequence[str] = ()) -> Study:
    settings = Settings()
    if isinstance(source, pl.DataFrame):
        groups = source.partition_by(_KEYS, as_dict=True)
        found = {tuple(map(str, key)): [table] for key, table in groups.items()}
    else:
        root = Path(str(source))
        if (root / "study.toml").is_file():
            settings = Settings(**tomllib.loads((root / "study.toml").read_text("utf-8")))
        paths = sorted(root.glob("*/*/*"))
        if not paths and root.exists():
            paths = [root.resolve()]
        found = {
            (*p.parts[-3:-1], p.stem): sorted(p.iterdir()) if p.is_dir() else [p] for p in paths
        }
    if not found:
        raise InputError(source, "holds no drive", "Give a study folder.")
    names = (*CHANNELS, *settings.extra_channels, *extra_channels)
    recordings = (Recording(*key, partial(_load, found[key], names)) for key in sorted(found))
    place = "the table" if isinstance(source, pl.DataFrame) else str(source)
    return Study(place, settings, tuple(recordings))


def inspect_path(path: Path) -> Study:
    return open_study(path)
