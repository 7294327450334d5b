"""Which of the columns whose names fit a channel also have values that fit it, for `init`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.core.channels import PEDALS
from dualtake.core.drive import KEYS
from dualtake.core.errors import InputError
from dualtake.intake.names import split_unit
from dualtake.io.study.guesses import FRAMES, name_candidates
from dualtake.io.tables.cells import Sheet, Table
from dualtake.io.tables.times import read_times

_FEW = 20  # rows, which are too few to judge a column by


@dataclass(frozen=True)
class Samples:
    """Some files with the same columns."""

    tables: Sequence[Table]

    @classmethod
    def of(cls, sheets: Sequence[Sheet]) -> "Samples":
        """A file that cannot be read is left to `check`."""
        tables = []
        for sheet in sheets:
            with suppress(InputError):
                table = sheet.read([column for column in dict.fromkeys(sheet.columns) if column])
                tables.append(table.keep(table.filled()))
        return cls(tables)

    def _holding(self, column: str) -> list[Table]:
        return [table for table in self.tables if column in table.frame.columns]

    def numbers(self, column: str) -> Floats:
        """Those that are not lost. A column of text has none."""
        with suppress(InputError):
            parts = [table.numbers(column) for table in self._holding(column)]
            values: Floats = np.concatenate([[], *parts])
            return np.extract(~np.isnan(values), values)
        return np.empty(0)

    def spread(self, column: str) -> float:
        return float(np.ptp(values)) if len(values := self.numbers(column)) else 0.0

    def levels(self, column: str) -> list[str]:
        """Up to three of the column's different cells."""
        cells = (t.present(column).drop_nulls().unique().head(3) for t in self._holding(column))
        return sorted({cell for some in cells for cell in some})[:3]

    def rises(self, column: str) -> bool:
        """A clock may start again with each drive of a long table, but it never counts down."""
        for table in self._holding(column):
            steps = np.diff(read_times(table, column, "s").seconds)
            if len(steps) >= _FEW and (steps > 0).sum() <= 10 * (steps < 0).sum():
                return False
            if len(steps) >= _FEW and (steps > 0).mean() < 0.01:
                return False
        return True

    def has_long_spells(self, column: str) -> bool:
        """Two values, each of which stands for many rows."""
        rows = sum(map(len, self._holding(column)))
        changes = sum(len(table.runs([column])[1]) - 1 for table in self._holding(column))
        return len(self.levels(column)) in (1, 2) and (rows < _FEW or changes < rows / 10)


def judge_columns(columns: Sequence[str], samples: Samples) -> dict[str, str]:
    """The likeliest column for each of ours. No column is taken twice."""
    candidates = name_candidates(columns)
    counters = [column for column in columns if FRAMES.fullmatch(split_unit(column)[0])]
    candidates["time"] = [*candidates.get("time", ()), *counters]
    chosen: dict[str, str] = {}
    for name, found in candidates.items():
        merits = {c: _merit(name, c, samples) for c in found if c not in chosen.values()}
        if any(merits.values()):
            chosen[name] = max(merits, key=merits.__getitem__)
    return chosen


def _merit(name: str, column: str, samples: Samples) -> int:
    """0 if the values rule the column out, 1 if they say little, and 2 if they fit."""
    try:
        if name in KEYS or sum(map(len, samples.tables)) < 2:
            return 1
        if name == "time":
            return _clock_merit(column, samples)
        if name in ("automation", "request"):
            return len(samples.levels(column)) if samples.has_long_spells(column) else 0
    except InputError:
        return 0
    # A pedal may be at rest throughout. Another signal that never moves is a setting.
    may_rest = name in PEDALS or sum(map(len, samples.tables)) < _FEW
    return 2 if samples.spread(column) else int(may_rest and len(samples.numbers(column)) > 0)


def _clock_merit(column: str, samples: Samples) -> int:
    if not len(samples.numbers(column)):  # dates, which may need a `time_format`
        return 1 + (len(samples.levels(column)) > 1)
    return 2 * samples.rises(column)
