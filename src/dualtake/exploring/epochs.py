"""Signals around many events."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from dualtake.core.errors import InputError, suggest
from dualtake.exploring.display import titled_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Lags = tuple[float, float] | None


@dataclass(frozen=True, repr=False, eq=False)
class Epochs:
    """What `Drives.epochs` returns: the signals around each takeover or request.

    Attributes:
        frame: A row for each epoch and `lag`, the seconds from its event. An event and the moment
            that is `matched` with it share the number in `epoch`. Outside the drive, all is null.
        around: `"takeover"` or `"request"`.

    Example:
        >>> import dualtake, polars as pl
        >>> drive = pl.DataFrame({"time": range(30), "vx": range(30)})
        >>> drives = dualtake.load(drive.with_columns(brake=pl.col("vx").is_in([10, 20])), rate=1)
        >>> drives.epochs(before=1, after=0).mean("vx").select("lag", "mean").rows()
        [(-1.0, 14.0), (0.0, 15.0)]
    """

    frame: pl.DataFrame
    around: str

    def __len__(self) -> int:
        return self.frame["epoch"].n_unique()

    def mean(self, signal: str, by: str | None = None, *, relative_to: Lags = None) -> pl.DataFrame:
        """A signal's mean course, in which each participant has the same weight.

        Args:
            signal: The signal's column.
            by: A column to compare by, such as a condition, `"mobility"` or `"requested"`.
            relative_to: Two lags, such as `(-10, -5)`. Each epoch's mean between them is taken
                off it, which removes the differences in level between people.

        Returns:
            `by`, `matched`, `lag`, the `mean`, its standard error `se` over participants, and the
            number of `participants`. Where moments were matched, only complete pairs count.

        Raises:
            InputError: There is no such signal or column, or `relative_to` covers no lag.
        """
        first = self.frame.columns.index("lag")
        signals = [name for name in self.frame.columns[first + 1 :] if name != "gaze_object"]
        if signal not in signals:
            raise InputError("signal", f"there is no {signal!r}", suggest(signal, signals))
        if by is not None and by not in (groups := self.frame.columns[:first]):
            raise InputError("by", f"there is no {by!r}", suggest(by, groups))
        paired = pl.col("matched").any().over("epoch") == pl.col("matched").any()
        keys, value = list(dict.fromkeys([by or "matched", "matched", "lag"])), pl.col(signal)
        level = pl.lit(0.0)
        if relative_to is not None:
            within = pl.col("lag").is_between(*relative_to)
            if not self.frame.select(within.any()).item():
                raise InputError("relative_to", "covers no lag", f"Choose from the {self!r}.")
            level = value.filter(within).mean().over("epoch", "matched")
        return (
            self.frame.filter(paired)
            .with_columns(value - level)
            .group_by(*dict.fromkeys([*keys, "participant"]), maintain_order=True)
            .agg(value.mean())
            .group_by(keys)
            .agg(
                mean=value.mean(), se=value.std() / value.count().sqrt(), participants=value.count()
            )
            .sort(keys)
        )

    def plot(
        self,
        signal: str,
        by: str | None = None,
        *,
        relative_to: Lags = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw `mean`, with a band of one standard error. Returns the axes."""
        from dualtake.exploring.plots import plot_course

        course = self.mean(signal, by, relative_to=relative_to)
        return plot_course(ax, course, signal, by, self.around, relative_to is not None)

    def __repr__(self) -> str:
        first, last = self.frame["lag"][0], self.frame["lag"][-1]
        return f"Epochs: {len(self):,}, from {first:g} to {last:g} s around a {self.around}"

    def _repr_html_(self) -> str:
        return titled_table(repr(self), self.frame)
