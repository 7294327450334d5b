"""A figure of the report: its numbers, how it is drawn, and its files."""

import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib as mpl
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import Bbox

from dualtake.reporting.shapes import WIDTH

_STYLE: Any = {
    "font.size": 9.5,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e3e6ea",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.5,
    "lines.markersize": 4.5,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "dualtake",
    "pdf.fonttype": 42,
}


class Chart(NamedTuple):
    """`draw` gets the axes and `numbers`, so that the saved numbers are all that was drawn."""

    name: str
    caption: str
    numbers: pl.DataFrame
    draw: Callable[[Axes, pl.DataFrame], None]
    height: float = 3.8

    def plot(self, ax: Axes | None = None) -> Axes:
        # The first figure starts a notebook's backend, which a style's context would undo.
        figure = ax.figure if ax else self._new_figure()
        with mpl.rc_context(_STYLE):
            ax = ax or figure.subplots()
            self.draw(ax, self.numbers)
        return ax

    def images(self) -> dict[str, bytes]:
        """As SVG and PDF, by extension."""
        images = {}
        with mpl.rc_context(_STYLE), warnings.catch_warnings():
            # A browser draws the SVG's text, and has the fonts that Matplotlib lacks.
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")
            figure = Figure((WIDTH, self.height), layout=(layout := ConstrainedLayoutEngine()))
            self.draw(figure.subplots(), self.numbers)
            layout.execute(figure)
            figure.set_layout_engine(None)
            # The layout's last digits vary from run to run, and would change the SVG's ids.
            for axes in figure.axes:
                axes.set_position(Bbox(axes.get_position(original=True).get_points().round(4)))
            for kind, undated in (("svg", "Date"), ("pdf", "CreationDate")):
                figure.savefig(content := io.BytesIO(), format=kind, metadata={undated: None})
                images[kind] = content.getvalue()
        return images

    def _new_figure(self) -> Figure:
        from matplotlib import pyplot

        return pyplot.figure(figsize=(WIDTH, self.height), layout="constrained")
