"""How behaviour differs between mobilities, from one mean for each person and mobility."""

import math
from typing import Any

import numpy as np
import polars as pl
from scipy import stats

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
        rows += [
            {"feature": feature, "source": source} | test
            for source in sources
            if (test := _test(people[source], people[target]))
        ]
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


def _test(source: dict[str, float], target: dict[str, float]) -> dict[str, Any] | None:
    """Paired on those who used both, if they are at least half of the smaller group."""
    shared = sorted(source.keys() & target.keys())
    paired = len(shared) >= max(FEWEST_PEOPLE, min(len(source), len(target)) / 2)
    # Welch's test needs independent groups, so those in both count only in the smaller one.
    larger = source if len(source) >= len(target) else target
    a, b = (
        np.array(
            [group[name] for name in shared]
            if paired
            else [mean for name, mean in group.items() if group is not larger or name not in shared]
        )
        for group in (source, target)
    )
    if min(len(a), len(b)) < FEWEST_PEOPLE:
        return None
    if paired:
        spread, freedom = float(np.std(b - a, ddof=1)), len(a) - 1
    else:
        freedom = len(a) + len(b) - 2
        spread = math.sqrt((a.var() * len(a) + b.var() * len(b)) / freedom)
    if spread <= 1e-9 * max(np.abs(a).max(), np.abs(b).max()):
        return None
    if paired:
        t, p = stats.ttest_1samp(b - a, 0)
    else:
        summaries = [part for x in (b, a) for part in (x.mean(), x.std(ddof=1), len(x))]
        t, p = stats.ttest_ind_from_stats(*summaries, equal_var=False)
    return {
        "test": "paired" if paired else "Welch",
        "source_people": len(a),
        "target_people": len(b),
        "source_mean": a.mean(),
        "target_mean": b.mean(),
        "effect_size": (b.mean() - a.mean()) / spread * (1 - 3 / (4 * freedom - 1)),
        "t": t,
        "p": p,
    }
