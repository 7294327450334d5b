"""What the alarms achieve: takeovers caught, false alarms, and how early."""

import numpy as np
import polars as pl

from dualtake.core.arrays import Flags, Floats, Ints
from dualtake.dataset.table import DRIVE_KEYS
from dualtake.evaluation.protocol import Protocol, elapsed
from dualtake.evaluation.resampling import Resampling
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
        # With the paper's labels, a positive window can lie inside its takeover.
        self._ahead = self._takeover > self._timeline.time
        self._event = protocol.index.select(pl.struct(*DRIVE_KEYS, "takeover").rle_id()).to_series()
        self._first_windows = self._firsts(self._ahead)

    def metrics(self, alarms: Flags, resampling: Resampling) -> dict[str, float | None]:
        hours = np.full(len(alarms), self._settings.stride / 3600)
        caught = resampling.ratio(
            self._marked(self._hits(alarms)), self._marked(self._first_windows)
        )
        false = resampling.ratio((alarms & (self._timeline.label == 0)).astype(np.float64), hours)
        rate = resampling.interval("false_alarms_per_hour", false)
        lead = self._lead_times(alarms)
        return {
            "takeovers": len(self._first_windows),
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
            rows.append((threshold, false, len(self._hits(alarms)) / len(self._first_windows)))
            if false > 4 * settings.false_alarms_per_hour:
                break
        return pl.DataFrame(rows, ["threshold", "false_alarms_per_hour", "caught"], orient="row")

    def lead_time_counts(self, alarms: Flags) -> pl.DataFrame:
        horizon, stride = self._settings.horizon, self._settings.stride
        edges = np.linspace(0, horizon, 1 + min(max(round(horizon / stride), 3), 12))
        bins = edges.searchsorted(self._lead_times(alarms).round(6)).clip(1, len(edges) - 1) - 1
        counts = np.bincount(bins, minlength=len(edges) - 1)
        return pl.DataFrame({"over": edges[:-1], "up_to": edges[1:], "takeovers": counts})

    def examples(self, probability: Floats, alarms: Flags) -> pl.DataFrame:
        """A weak, a typical and a strong stretch of a drive: none is picked for its looks."""
        rows = self._index.select(*DRIVE_KEYS, "time", "label", "takeover").with_columns(
            probability=probability,
            alarm=alarms,
            number=pl.struct(*DRIVE_KEYS, elapsed() // EXAMPLE_SECONDS).rle_id(),
            hit=self._marked(self._hits(alarms)),
            event=self._marked(self._first_windows),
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

    def _hits(self, alarms: Flags) -> Ints:
        """The first hit before each takeover that is caught."""
        return self._firsts(alarms & self._ahead)

    def _firsts(self, flags: Flags) -> Ints:
        rows = np.flatnonzero(flags)
        return rows[np.unique(self._event.to_numpy()[rows], return_index=True)[1]]

    def _lead_times(self, alarms: Flags) -> Floats:
        hits = self._hits(alarms)
        return self._takeover[hits] - self._timeline.time[hits]

    def _marked(self, rows: Ints) -> Floats:
        return np.bincount(rows, minlength=len(self._ahead)).astype(np.float64)
