"""All that a report is drawn from, and its file."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from pydantic import BaseModel, ConfigDict

from dualtake.core.settings import RESULTS_FILE, Settings
from dualtake.evaluation.migration import from_format_1
from dualtake.support.archive import Format

FORMAT = Format("results", 2, 256 * 2**20, "Run `dualtake evaluate` with this folder as -o.")


class Facts(BaseModel):
    """`models` has each one's description, and `features`, `modalities` and `look_back` its inputs.

    `follows_outcomes` is whether calibration and threshold moved during the tested drives.
    `skipped` says why a part of the report is absent.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    study: str
    fingerprint: str
    versions: dict[str, str]
    settings: Settings
    as_published: bool
    sources: tuple[str, ...]
    target: str
    folds: int
    resamples: int
    by_drive: bool
    follows_outcomes: bool
    known_people: int
    resting_baselines: bool
    signals: tuple[str, ...]
    inputs: tuple[str, ...]
    balanced: tuple[str, ...]
    features: dict[str, int]
    modalities: dict[str, tuple[str, ...]]
    look_back: dict[str, float]
    models: dict[str, str]
    varied_model: str
    skipped: dict[str, str]


@dataclass(frozen=True)
class Results:
    """A table that the data could not fill is absent."""

    facts: Facts
    tables: dict[str, pl.DataFrame]

    def save(self, folder: Path) -> None:
        members = {}
        for name, table in self.tables.items():
            table.write_csv(content := io.BytesIO())
            members[name] = content.getvalue()
        types = {
            name: {column: _TYPES[kind.to_python()] for column, kind in table.schema.items()}
            for name, table in self.tables.items()
        }
        header = {"facts": self.facts.model_dump(mode="json"), "tables": types}
        FORMAT.write(folder / RESULTS_FILE, header, members)


_TYPES = {str: "text", int: "integer", float: "number", bool: "flag", type(None): "number"}
_KINDS = {"text": pl.String, "integer": pl.Int64, "number": pl.Float64, "flag": pl.Boolean}


@contextmanager
def saved_results(folder: Path) -> Iterator[Results]:
    """A table or column that turns out to be missing within the block counts as damage."""
    with FORMAT.read(folder / RESULTS_FILE) as (header, members):
        try:
            tables = {
                name: pl.read_csv(members[name], schema={c: _KINDS[k] for c, k in dict(t).items()})
                for name, t in dict(header["tables"]).items()
            }
            facts = dict(header["facts"])
            if "clock_auc" in facts:
                facts, tables = from_format_1(facts, tables)
            yield Results(Facts.model_validate(facts), tables)
        except pl.exceptions.PolarsError as error:
            raise ValueError(error) from error
