"""How behaviour differs between mobilities, from one mean for each person and mobility."""

import math
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from dualtake.core.arrays import Floats
from dualtake.core.channels import CONDITIONS
from dualtake.evaluation.protocol import Protocol

FEWEST_PEOPLE = 3


def person_means(protocol: Protocol) -> pl.DataFrame:
    """The paper's features in physical units, since z-scores would hide a change of level."""
    windows = protocol.windows
    names = [c.name for c in windows.columns if c.feature_set == "paper"]
    values = windows.physical_frame([name for name in names if name not in CONDITIONS])
    keys = ["participant", "mobility"]
    table = windows.index.select(*keys, takeover_prevalence="label").with_columns(*values)
    means = table.group_by(keys, maintain_order=True).agg(pl.all().cast(pl.Float64).mean())
    return means.unpivot(index=keys, variable_name="feature", value_name="mean").drop_nulls()


def differences(means: pl.DataFrame, sources: tuple[str, ...], target: str) -> pl.DataFrame:
    """The target against each source. Holm's correction is over the whole table."""
    rows = []
    for (feature,), group in means.group_by("feature", maintain_order=True):
        people = {
            mobility: dict(group.filter(mobility=mobility).select("participant", "mean").rows())
            for mobility in (*sources, target)
        }
        for source in sources:
            if test := compare_means(people[source], people[target]):
                sides = {name.replace("first", "source"): value for name, value in test.items()}
                sides = {name.replace("second", "target"): value for name, value in sides.items()}
                rows.append({"feature": feature, "source": source} | sides)
    table = pl.DataFrame(rows)
    return table.with_columns(p_holm=holm(table["p"].to_numpy())) if rows else table


def holm(p: Floats) -> Floats:
    """
    >>> holm(np.array([0.01, 0.04, 0.03]))
    array([0.03, 0.06, 0.06])
    """
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted


def compare_means(first: dict[str, float], second: dict[str, float]) -> dict[str, Any] | None:
    """A t-test of the second less the first, from one mean for each person.

    It is paired on those in both, if they are at least half of the smaller group.
    """
    shared = sorted(first.keys() & second.keys())
    paired = len(shared) >= max(FEWEST_PEOPLE, min(len(first), len(second)) / 2)
    # Welch's test needs independent groups, so those in both count only in the smaller one.
    larger = first if len(first) >= len(second) else second
    a, b = (
        np.array(
            [group[name] for name in shared]
            if paired
            else [mean for name, mean in group.items() if group is not larger or name not in shared]
        )
        for group in (first, second)
    )
    if min(len(a), len(b)) < FEWEST_PEOPLE:
        return None
    samples = [b - a] if paired else [a, b]
    sizes, variances = np.array([(len(x), x.var(ddof=1)) for x in samples]).T
    freedom = (sizes - 1).sum()
    spread = math.sqrt(variances @ (sizes - 1) / freedom)
    if spread <= 1e-9 * max(np.abs(a).max(), np.abs(b).max()):
        return None
    difference, shares = b.mean() - a.mean(), variances / sizes
    error, test_freedom = (
        math.sqrt(shares.sum()),
        shares.sum() ** 2 / (shares**2 @ (1 / (sizes - 1))),
    )
    margin = special.stdtrit(test_freedom, 0.975) * error
    return {
        "test": "paired" if paired else "Welch",
        "first_people": len(a),
        "second_people": len(b),
        "first_mean": a.mean(),
        "second_mean": b.mean(),
        "difference": difference,
        "difference_low": difference - margin,
        "difference_high": difference + margin,
        "effect_size": difference / spread * (1 - 3 / (4 * freedom - 1)),
        "t": difference / error,
        "p": 2 * special.stdtr(test_freedom, -abs(difference / error)),
    }


def mean_of_people(means: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """For each group, the mean of the people's `mean`s, with its 95% interval by Student's t."""
    table = means.group_by(keys, maintain_order=True).agg(
        pl.mean("mean"), people=pl.len(), error=pl.std("mean") / pl.len().sqrt()
    )
    margin = special.stdtrit(table["people"].to_numpy() - 1.0, 0.975) * table["error"].to_numpy()
    mean = pl.col("mean")
    return table.drop("error").with_columns(mean_low=mean - margin, mean_high=mean + margin)
