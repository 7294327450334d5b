"""What `evaluate` returns: its tables, its findings and its figures."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl
from matplotlib.axes import Axes

from dualtake.core.errors import InputError, suggest
from dualtake.evaluation.results import Facts
from dualtake.reporting.blocks import flattened
from dualtake.reporting.charts import Chart
from dualtake.reporting.pages import render
from dualtake.reporting.sections import SECTIONS
from dualtake.reporting.sections.models import scores_table
from dualtake.reporting.subject import Subject
from dualtake.reporting.summary import Summary, summary


@dataclass(frozen=True, repr=False)
class Evaluated:
    """The result of `evaluate`.

    `tables` holds all that the report draws, `predictions` has a row for each model, regime and
    window, and `report` is the page, if one was written.
    """

    facts: Facts
    tables: dict[str, pl.DataFrame]
    predictions: pl.DataFrame
    report: Path | None

    @property
    def metrics(self) -> pl.DataFrame:
        """A row for each model and regime, as in metrics.csv."""
        return self.tables["metrics"]

    @property
    def findings(self) -> list[str]:
        """The warnings and findings at the top of the report."""
        return [*self._summary.warnings, *(text for _, text in self._summary.findings)]

    @property
    def figures(self) -> list[str]:
        """The names that `plot` takes. They depend on what the study has."""
        return list(self._charts)

    def plot(self, name: str, ax: Axes | None = None) -> Axes:
        """Draw one figure of the report. `evaluate` has an example.

        Args:
            name: One of `figures`, as printed under the figure in the report.
            ax: The Matplotlib axes to draw on, or None for a new figure. A figure of several
                panels divides the room of these axes.

        Returns:
            The axes.

        Raises:
            InputError: This evaluation has no such figure.
        """
        if name not in self._charts:
            cause = "this evaluation has no such figure"
            raise InputError(f"figure {name!r}", cause, suggest(name, self._charts))
        return self._charts[name].plot(ax)

    def __repr__(self) -> str:
        return "\n".join((f"Evaluation of {self.facts.study}", *self.findings))

    def _repr_html_(self) -> str:
        table = scores_table(self._subject)
        return render("result.html", summary=self._summary, table=table, figures=self.figures)

    @property
    def _subject(self) -> Subject:
        return Subject(self.facts, self.tables)

    @cached_property
    def _summary(self) -> Summary:
        return summary(self._subject)

    @cached_property
    def _charts(self) -> dict[str, Chart]:
        blocks = flattened(block for section in SECTIONS for block in section.blocks(self._subject))
        return {block.name: block for block in blocks if isinstance(block, Chart)}
