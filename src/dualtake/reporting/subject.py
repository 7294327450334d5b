"""An evaluation's results, as the sections of its report ask for them."""

from dataclasses import dataclass

import polars as pl

from dualtake.evaluation.results import Facts
from dualtake.reporting.blocks import Absent, Columns
from dualtake.reporting.wording import Row, term


@dataclass(frozen=True)
class Subject:
    facts: Facts
    tables: dict[str, pl.DataFrame]

    @property
    def main(self) -> Row:
        """The metrics of the run that the report follows: the first model, with the most data."""
        return self.tables["metrics"].row(0, named=True)

    @property
    def fullest(self) -> pl.DataFrame:
        """The metrics of each model in its regime with the most data."""
        return self.tables["metrics"].unique("model", keep="first", maintain_order=True)

    @property
    def unit(self) -> str:
        """What the folds and the resamples are made of."""
        return "drive" if self.facts.by_drive else "participant"

    @property
    def varied(self) -> str:
        """The model that the experiments vary, without the details in brackets."""
        return self.facts.varied_model.partition(" (")[0]

    @property
    def run_column(self) -> Columns:
        return {"Model": self.name}

    def name(self, row: Row, prefix: str = "") -> str:
        """A run's model, with its regime where there are several."""
        model: str = row[prefix + "model"]
        return f"{model} ({term(row[prefix + 'regime'])})" if self.facts.sources else model

    def named(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.with_columns(run=pl.Series([self.name(row) for row in table.to_dicts()]))

    def rows(self, table: str, **values: object) -> pl.DataFrame:
        """The rows with these values, which are none where the table is absent."""
        if table not in self.tables:
            return pl.DataFrame()
        return self.tables[table].filter(True, **values)

    def experiments(self, *names: str) -> pl.DataFrame:
        table = self.tables.get("experiments", pl.DataFrame(schema={"experiment": str}))
        return table.filter(pl.col("experiment").is_in(names))

    def absent(self, part: str, question: str) -> Absent:
        option = "needs --routes" if question == "routes" else "is left out by --no-experiments"
        return Absent(part, self.facts.skipped.get(question, f"It {option}."))
