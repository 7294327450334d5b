"""What the alarms achieve: takeovers caught, false alarms, and how early."""

import numpy as np
import polars as pl

from dualtake.core.arrays import Flags, Floats, Ints
from dualtake.dataset.table import DRIVE_KEYS
from dualtake.evaluation.protocol import Protocol
from dualtake.evaluation.resampling import Resampling
from dualtake.prediction.alarm_outcomes import AlarmOutcomes, alarm_outcomes
from dualtake.prediction.alarms import alarms_at, candidate_thresholds, false_alarms_per_hour

THRESHOLDS = 150
EXAMPLE_SECONDS = 180.0
EXAMPLES = {"weak": 0.1, "typical": 0.5, "strong": 0.9}  # quantiles of the share caught


class AlarmMetrics:
    """Counts the takeovers that have a labelled window before them: no alarm can catch others."""

    def __init__(self, protocol: Protocol) -> None:
        self._index, self._settings = protocol.index, protocol.windows.plan.settings
        self._timeline = protocol.windows.timeline.take(protocol.tested)
        self._takeover = np.array(protocol.index["takeover"], dtype=np.float64)

    def outcomes(self, alarms: Flags) -> AlarmOutcomes:
        return alarm_outcomes(self._timeline, self._takeover, alarms)

    def metrics(
        self, alarms: Flags, resampling: Resampling, rows: Flags | None = None
    ) -> dict[str, float | None]:
        """Over all tested windows, or those `rows`. A takeover counts at its first window."""
        rows = np.ones(len(alarms), dtype=bool) if rows is None else rows
        found, resampling = self.outcomes(alarms), resampling.within(rows)
        # Each hit belongs to the takeover whose first window is the last one up to it.
        hit = found.first_windows[found.first_windows.searchsorted(found.first_hits, "right") - 1]
        takeovers, lead = self._marked(found.first_windows)[rows], found.lead_times[rows[hit]]
        hours = np.full(len(takeovers), self._settings.stride / 3600)
        rate = resampling.interval(
            "false_alarms_per_hour", resampling.ratio(found.false[rows].astype(float), hours)
        )
        caught = resampling.ratio(self._marked(hit)[rows], takeovers)
        return {
            "takeovers": int(takeovers.sum()),
            **resampling.share_interval("caught", caught),
            **{name: np.maximum(value, 0.0) for name, value in rate.items()},
            "median_lead_time": float(np.median(lead)) if len(lead) else None,
        }

    def trade_off(self, probability: Floats) -> pl.DataFrame:
        """Falling thresholds, until the false alarms are several times the budget."""
        settings, rows = self._settings, []
        for threshold in candidate_thresholds(probability, THRESHOLDS).tolist():
            alarms = alarms_at(self._timeline, probability, threshold, settings.horizon)
            false = false_alarms_per_hour(alarms, self._timeline.label, settings.stride)
            found = self.outcomes(alarms)
            rows.append((threshold, false, len(found.first_hits) / len(found.first_windows)))
            if false > 4 * settings.false_alarms_per_hour:
                break
        return pl.DataFrame(rows, ["threshold", "false_alarms_per_hour", "caught"], orient="row")

    def lead_time_counts(self, alarms: Flags) -> pl.DataFrame:
        horizon, stride = self._settings.horizon, self._settings.stride
        edges = np.linspace(0, horizon, 1 + min(max(round(horizon / stride), 3), 12))
        lead = self.outcomes(alarms).lead_times
        bins = edges.searchsorted(lead.round(6)).clip(1, len(edges) - 1) - 1
        counts = np.bincount(bins, minlength=len(edges) - 1)
        return pl.DataFrame({"over": edges[:-1], "up_to": edges[1:], "takeovers": counts})

    def examples(self, probability: Floats, thresholds: Floats, alarms: Flags) -> pl.DataFrame:
        """A weak, a typical and a strong stretch of a drive: none is picked for its looks."""
        found, elapsed = self.outcomes(alarms), pl.col("time") - pl.min("time").over(DRIVE_KEYS)
        rows = self._index.select(*DRIVE_KEYS, "time", "label", "takeover").with_columns(
            probability=probability,
            threshold=thresholds,
            alarm=alarms,
            number=pl.struct(*DRIVE_KEYS, elapsed // EXAMPLE_SECONDS).rle_id(),
            hit=self._marked(found.first_hits),
            event=self._marked(found.first_windows),
        )
        stretches = (
            rows.group_by("number")
            .agg(pl.sum("hit", "event"))
            .filter(pl.col("event") > 0)
            .filter(pl.col("event") >= pl.col("event").median())
            .sort(pl.col("hit") / pl.col("event"), "number")
        )
        numbers = stretches["number"]
        chosen = {numbers[round(q * (len(numbers) - 1))]: name for name, q in EXAMPLES.items()}
        return pl.concat(
            rows.filter(number=number).select(
                pl.lit(name).alias("example"), pl.exclude("number", "hit", "event")
            )
            for number, name in chosen.items()
        )

    def _marked(self, rows: Ints) -> Floats:
        return np.bincount(rows, minlength=len(self._takeover)).astype(np.float64)
