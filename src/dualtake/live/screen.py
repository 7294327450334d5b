"""Keeps a channel from the model while its samples so far look like another unit or coding.

The signs are those by which `check` judges a file. A window's verdict rests only on the samples
up to its end, so a sensor that was merely settling is used again once its samples clear it.
"""

from array import array
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dualtake.control.windows import TOLERANCE
from dualtake.core.channels import CHANNELS, PEDALS
from dualtake.core.drive import Series
from dualtake.core.settings import Settings
from dualtake.intake.doubts import (
    Doubt,
    missing_code_doubts,
    pedal_doubts,
    usual_range,
    value_doubts,
)
from dualtake.live.faults import WRONG_UNIT, Faults, refusal
from dualtake.live.reading.samples import NAMED, SampleColumn

MISSING_CODE_PROBE = np.array([0.0, -1.0])
_KEPT, _KEPT_IN_DOUBT = 2**12, 2**16  # samples that a verdict rests on
# The thresholds are the model's, so a study's own would change nothing here.
_NOISY_PEDAL = "Give the channel an `add` in study.toml that takes its resting level away."


class Origin(NamedTuple):
    """Whether a channel's unit is `stated`, and what a sender's 0 and −1 are converted to.

    `missing_code` is None where the study says what −1 means.
    """

    stated: bool = False
    missing_code: tuple[float, float] | None = (0.0, -1.0)


class _Evidence:
    """One channel's samples: those that wait for their window, and the recent ones."""

    def __init__(self, channel: str) -> None:
        self.times: list[float] = []
        self.values: list[Any] = []
        self.verdict: str | None = None
        self._past_times, self._past_values = array("d"), array("d")
        self._low, self._high = usual_range(channel)
        self._unjudged = 0

    def take(self, end: float) -> tuple[list[float], list[Any]]:
        count = bisect_right(self.times, end + TOLERANCE)
        taken = self.times[:count], self.values[:count]
        del self.times[:count], self.values[:count]
        return taken

    def weigh(self, times: list[float], values: list[float]) -> Series | None:
        """All that is kept, if the samples are unusual or there are many since the last verdict."""
        self._past_times.fromlist(times)
        self._past_values.fromlist(values)
        self._unjudged += len(times)
        usual = self._low <= min(values) and max(values) <= self._high
        if usual and not self.verdict and 2 * self._unjudged < len(self._past_times):
            return None
        self._unjudged = 0
        if self.verdict and len(self._past_times) - len(times) >= _KEPT_IN_DOUBT:
            # The verdict stands: a quiet stretch is no sign that the unit has changed.
            del self._past_times[_KEPT_IN_DOUBT:], self._past_values[_KEPT_IN_DOUBT:]
            return None
        if not self.verdict:
            old = slice(-max(_KEPT, len(times)))
            del self._past_times[old], self._past_values[old]
        return Series(np.array(self._past_times), np.array(self._past_values))


class Screen:
    """`add` samples in order, and `release` them window by window. Without `origins`, all pass."""

    def __init__(
        self, settings: Settings, origins: Mapping[str, Origin] | None, faults: Faults
    ) -> None:
        self.channels: dict[str, _Evidence] = {}
        self._settings, self._origins, self._faults = settings, origins, faults

    def add(self, channel: str, times: Sequence[float], values: Sequence[Any]) -> None:
        if channel not in self.channels:
            self.channels[channel] = _Evidence(channel)
        self.channels[channel].times += times
        self.channels[channel].values += values

    def waiting(self) -> list[SampleColumn]:
        """The samples that no window has taken yet, of the channels in use."""
        used = ((name, e) for name, e in self.channels.items() if e.times and not e.verdict)
        return [(name, evidence.times, evidence.values) for name, evidence in used]

    def release(self, ends: Sequence[float]) -> tuple[list[SampleColumn], list[dict[str, str]]]:
        """The samples to use, and for each window why any channel is not used."""
        columns: list[SampleColumn] = []
        verdicts: list[dict[str, str]] = [{} for _ in ends]
        for channel, evidence in self.channels.items():
            origins = self._origins if channel in CHANNELS and channel != NAMED else None
            used_times, used_values = [], []
            for end, verdict in zip(
                ends if origins is not None else ends[-1:], verdicts, strict=False
            ):
                times, values = evidence.take(end)
                if origins is not None and times and (past := evidence.weigh(times, values)):
                    doubt = self._judge(channel, past, origins.get(channel, Origin()))
                    evidence.verdict = doubt and (evidence.verdict or refusal(doubt))
                if evidence.verdict:
                    verdict[channel] = evidence.verdict
                    self._faults[WRONG_UNIT, channel] += len(times)
                else:
                    used_times += times
                    used_values += values
            if used_times:
                columns.append((channel, used_times, used_values))
        return columns, verdicts

    def _judge(self, channel: str, series: Series, origin: Origin) -> Doubt | None:
        doubts = value_doubts(channel, series, origin.stated)
        if origin.missing_code:
            zero, code = origin.missing_code
            with np.errstate(all="ignore"):
                doubts += missing_code_doubts(channel, (series.values - zero) / (zero - code))
        if channel in PEDALS and channel in self._settings.inputs:
            found = pedal_doubts(channel, series, getattr(self._settings, f"{channel}_threshold"))
            is_noise = found and not pedal_doubts(channel, series, None)
            doubts += [found[0]._replace(fix=_NOISY_PEDAL)] if is_noise else found
        return next((doubt for doubt in doubts if doubt.stops), None)
