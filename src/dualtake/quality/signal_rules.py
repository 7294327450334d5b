"""What is wrong with one channel of one drive."""

from collections.abc import Iterator

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.core.channels import LEAD, describe
from dualtake.core.drive import Series
from dualtake.quality.channel import MOTION, ChannelQuality, Stretches, unbroken_parts, usable
from dualtake.quality.findings import LEAVE_OUT, Finding, Harm, Kind, cutting, ignoring
from dualtake.signals.intervals import IntervalCleaner

_NOTABLE = 0.01  # of a channel's time or samples
_MOSTLY_FROZEN = 0.6  # of a drive at one value. Most stops and cruises are shorter.
_NO_CONTACT = 0.02  # µS

_MISSING = "Its features are missing there, and the rest of the drive is used."
FROZEN = Kind(
    Harm.SIGNAL,
    "frozen at one value",
    "Features take the value as real. Look for a stuck sensor or logger.",
)
UNMOVING = FROZEN._replace(
    advice="Features take the value as real. Unless the vehicle stood still or held its course "
    "for so long, look for a stuck sensor or logger."
)
SATURATED = Kind(
    Harm.SIGNAL,
    "saturated",
    "Features take the value as real. Check the sensor's contact and range.",
)
NO_CONTACT = Kind(
    Harm.SIGNAL, "no skin contact", "Features take the noise as real. Check the electrodes."
)
CLOCK_JUMP = Kind(
    Harm.SIGNAL,
    "the clock jumps",
    "A pause in the recording does no harm, but a clock that was reset puts files out of step.",
)
EMPTY = Kind(Harm.NONE, "no usable sample", _MISSING)
PATCHY = Kind(Harm.NONE, "long gaps", _MISSING)
NO_BEATS = Kind(Harm.NONE, "few heartbeats found", _MISSING)
ZEROS = Kind(
    Harm.NONE, "zeros from a lost contact", "Skin always conducts, so they count as missing."
)
REPEATS = Kind(
    Harm.NONE, "intervals that are no single beat's", "They are left out, and the others are used."
)
OUT_OF_RANGE = Kind(
    Harm.NONE, "values out of range", "They count as missing. If they are real, check the unit."
)


def signal_findings(
    quality: ChannelQuality, stretches: Stretches, series: Series, *, is_input: bool
) -> Iterator[Finding]:
    """Gaps in an input cost labels, so the rules of control judge those."""
    name = quality.channel
    good = usable(name, series.values)
    values = series.values[good]
    found = (
        *_wrong_values(quality, stretches, values),
        *_missing_values(quality, is_input),
        *_dropped_values(name, series.time[good], values),
    )
    # Without one of its inputs, a drive would get false labels.
    remedy = LEAVE_OUT if is_input else ignoring(name)
    for kind, cause, size in found:
        yield Finding(kind, f"{name} {cause}", name, remedy, size)
    if quality.clock_jumps:
        steps, parts = np.diff(series.time), unbroken_parts(series.time)
        jump = f"{steps.max():,.1f} s at {series.time[steps.argmax()]:.1f} s"
        remedy = cutting(*parts[np.diff(parts).argmax()].tolist())
        size = float(steps.max() / quality.duration)
        yield Finding(CLOCK_JUMP, f"the clock of {name} jumps ahead by {jump}", name, remedy, size)


def _wrong_values(
    quality: ChannelQuality, stretches: Stretches, values: Floats
) -> Iterator[tuple[Kind, str, float]]:
    name, duration, flat = quality.channel, quality.duration, quality.flat or 0.0
    # Many simulators have no sideways speed, and log 0.
    varies = name == "ibi" or (quality.flat is not None and name != "vy")
    frozen = UNMOVING if name in MOTION else FROZEN
    if varies and len(values) > 10 and values.min() == values.max():
        yield frozen, f"is a flat line at {values[0]:.6g}", 1.0
    elif varies and (
        np.diff(stretches.flat).max(initial=0) > _MOSTLY_FROZEN * duration
        if name in MOTION
        else flat > _NOTABLE * duration
    ):
        yield frozen, f"is flat for {flat:,.1f} s of {duration:,.1f} s", flat / duration
    if (seconds := quality.saturated or 0.0) > _NOTABLE * duration:
        cause = f"is saturated, at its highest or lowest, for {seconds:,.1f} s"
        yield SATURATED, cause, seconds / duration
    if name == "eda" and len(values) and np.median(values) < _NO_CONTACT:
        cause = f"is mostly under {_NO_CONTACT} µS, so the sensor likely had no skin contact"
        yield NO_CONTACT, cause, 1.0


def _missing_values(quality: ChannelQuality, is_input: bool) -> Iterator[tuple[Kind, str, float]]:
    name, limits, coverage = quality.channel, describe(quality.channel), quality.coverage
    if quality.implausible > _NOTABLE * quality.samples:
        bounds = f"{limits.low:g} to {limits.high:g} ({limits.unit})"
        cause = f"has {quality.implausible:,} values outside {bounds}"
        yield OUT_OF_RANGE, cause, quality.implausible / quality.samples
    if is_input or name in (*LEAD, "request", "takeover"):
        return
    if not quality.valid:
        yield EMPTY, "has no usable sample", 1.0
    elif coverage is not None and coverage < (0.5 if name == "ibi" else 0.8):
        longest = f"longest gap {quality.longest_gap:,.1f} s"
        yield PATCHY, f"covers only {coverage:.0%} of the drive ({longest})", 1 - coverage
    if (share := quality.with_beats) is not None and share < 0.5:
        cause = f"shows heartbeats for only {share:.0%} of its time; the rest is noise or flat"
        yield NO_BEATS, cause, 1 - share


def _dropped_values(name: str, time: Floats, values: Floats) -> Iterator[tuple[Kind, str, float]]:
    """Samples within the channel's range that features nevertheless leave out."""
    if name == "eda" and 0 < (zeros := np.count_nonzero(values == 0)) < len(values) / 2:
        yield ZEROS, f"is exactly 0 in {zeros:,} of {len(values):,} samples", zeros / len(values)
    if name == "ibi":
        _, kept = IntervalCleaner().push(time, values)
        repeats, missed = max(0, len(values) - len(kept)), int(np.isnan(kept).sum())
        if repeats + missed > _NOTABLE * len(values):
            cause = (
                f"repeats an interval in {repeats:,} rows, and spans a missed beat in {missed:,}"
            )
            yield REPEATS, cause, (repeats + missed) / len(values)
