"""Keeps a channel from the model while its samples so far look like another unit or coding.

The signs are those by which `check` judges a file. A window's verdict rests only on the samples
up to its end, so a sensor that was merely settling is used again once its samples clear it.
"""

from array import array
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from dualtake.control.windows import TOLERANCE
from dualtake.core.channels import CHANNELS, PEDALS
from dualtake.core.drive import Series
from dualtake.core.settings import Settings
from dualtake.intake.doubts import (
    Doubt,
    missing_code_doubts,
    on_off_doubts,
    pedal_doubts,
    usual_range,
    value_doubts,
)
from dualtake.intake.motion import frame_doubts, heading_doubts
from dualtake.live.faults import WRONG_UNIT, Faults, refusal
from dualtake.live.reading.samples import NAMED, SampleColumn

MISSING_CODE_PROBE = np.array([0.0, -1.0])
_KEPT, _KEPT_IN_DOUBT = 2**12, 2**16  # samples that a verdict rests on
_VELOCITY = ("vx", "vy")
# The thresholds are the model's, so a study's own would change nothing here.
_NOISY_PEDAL = "Give the channel an `add` in study.toml that takes its resting level away."


class Origin(NamedTuple):
    """Whether a channel's unit is `stated`, and what a sender's 0 and −1 are converted to.

    `missing_code` is None where the study says what −1 means. `axes` says whether those of a
    velocity are "unknown", "stated", or turned by a "heading".
    """

    stated: bool = False
    missing_code: tuple[float, float] | None = (0.0, -1.0)
    axes: Literal["unknown", "stated", "heading"] = "unknown"


class _Evidence:
    """One channel's samples: those that wait for their window, and the recent ones."""

    def __init__(self, channel: str, is_judged: bool) -> None:
        self.times: list[float] = []
        self.values: list[Any] = []
        self.verdict: str | None = None
        self.is_due = False
        self._is_judged = is_judged
        self._past_times, self._past_values = array("d"), array("d")
        self._low, self._high = usual_range(channel)
        self._unjudged = 0

    def take(self, end: float) -> tuple[list[float], list[Any]]:
        """A verdict is due after unusual samples, or once there are many since the last."""
        count = bisect_right(self.times, end + TOLERANCE)
        times, values = self.times[:count], self.values[:count]
        del self.times[:count], self.values[:count]
        # A long-standing verdict is final: a quiet stretch is no sign that the unit has changed.
        is_final = self.verdict and len(self._past_times) >= _KEPT_IN_DOUBT
        self.is_due = bool(count and self._is_judged and not is_final)
        if self.is_due:
            self._past_times.fromlist(times)
            self._past_values.fromlist(values)
            self._unjudged += count
            if not self.verdict and self._low <= min(values) and max(values) <= self._high:
                self.is_due = 2 * self._unjudged >= len(self._past_times)
        if self.is_due:
            old = slice(0 if self.verdict else -max(_KEPT, self._unjudged))
            del self._past_times[old], self._past_values[old]
            self._unjudged = 0
        return times, values

    def past(self, count: int = 0) -> Series:
        return Series(np.array(self._past_times[-count:]), np.array(self._past_values[-count:]))


class Screen:
    """`add` samples in order, and `release` them window by window. Without `origins`, all pass."""

    def __init__(
        self, settings: Settings, origins: Mapping[str, Origin] | None, faults: Faults
    ) -> None:
        self.channels: dict[str, _Evidence] = {}
        self._settings, self._faults = settings, faults
        self._origins = {} if origins is None else origins
        self._judged = set() if origins is None else {*CHANNELS, *settings.inputs} - {NAMED}

    def add(self, channel: str, times: Sequence[float], values: Sequence[Any]) -> None:
        if channel not in self.channels:
            self.channels[channel] = _Evidence(channel, channel in self._judged)
        self.channels[channel].times += times
        self.channels[channel].values += values

    def waiting(self) -> list[SampleColumn]:
        """The samples that no window has taken yet, of the channels in use."""
        used = ((name, e) for name, e in self.channels.items() if e.times and not e.verdict)
        return [(name, evidence.times, evidence.values) for name, evidence in used]

    def release(self, ends: Sequence[float]) -> tuple[list[SampleColumn], list[dict[str, str]]]:
        """The samples to use, and for each window why any channel is not used."""
        used: dict[str, tuple[list[float], list[Any]]] = {name: ([], []) for name in self.channels}
        verdicts: list[dict[str, str]] = [{} for _ in ends]
        for end, verdict in zip(ends, verdicts, strict=True):
            taken = [evidence.take(end) for evidence in self.channels.values()]
            for (name, evidence), (times, values) in zip(self.channels.items(), taken, strict=True):
                if evidence.is_due:
                    doubt = next((doubt for doubt in self._doubts(name) if doubt.stops), None)
                    evidence.verdict = (evidence.verdict or refusal(doubt)) if doubt else None
                if evidence.verdict:
                    verdict[name] = evidence.verdict
                    self._faults[WRONG_UNIT, name] += len(times)
                else:
                    used[name][0].extend(times)
                    used[name][1].extend(values)
        return [(name, times, values) for name, (times, values) in used.items() if times], verdicts

    def _doubts(self, channel: str) -> Iterator[Doubt]:
        series, origin = self.channels[channel].past(), self._origins.get(channel, Origin())
        if channel not in CHANNELS:
            yield from on_off_doubts(channel, series.values)
        yield from value_doubts(channel, series, origin.stated)
        if origin.missing_code:
            zero, code = origin.missing_code
            with np.errstate(all="ignore"):
                raw = np.round((series.values - zero) / (zero - code), 9)
            yield from missing_code_doubts(channel, raw, series.values)
        if channel in PEDALS and channel in self._settings.inputs:
            threshold = getattr(self._settings, f"{channel}_threshold")
            for doubt in pedal_doubts(channel, series, threshold):
                is_noise = not pedal_doubts(channel, series, None)
                yield doubt._replace(fix=_NOISY_PEDAL) if is_noise else doubt
        if channel in _VELOCITY and "vx" in self.channels:
            yield from self._axes_doubts()

    def _axes_doubts(self) -> list[Doubt]:
        known = {name: self.channels[name] for name in _VELOCITY if name in self.channels}
        count = min(len(evidence.past().time) for evidence in known.values())
        velocity = {name: evidence.past(count) for name, evidence in known.items()}
        axes = self._origins.get("vx", Origin()).axes
        if axes == "heading" and count and "vy" in velocity:
            return heading_doubts(velocity["vx"].values, velocity["vy"].values)
        return frame_doubts(velocity) if axes == "unknown" else []
