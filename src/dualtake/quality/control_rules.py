"""What makes the takeovers or the labels of one drive doubtful."""

from collections.abc import Iterator

import numpy as np

from dualtake.control.labels import WindowCounts
from dualtake.control.states import PATIENCE
from dualtake.control.timeline import Control, control_of
from dualtake.control.windows import TOLERANCE
from dualtake.core.arrays import Floats
from dualtake.core.drive import Drive
from dualtake.core.settings import Settings
from dualtake.quality.findings import LEAVE_OUT, Finding, Harm, Kind, setting

_MOSTLY_INTERVENING = 0.9  # of the windows
_FLICKER = 0.5  # s
_NOTABLE_LOSS = 0.2  # of the eligible windows

ALWAYS_INTERVENING = Kind(
    Harm.LABELS,
    "the person is intervening nearly throughout",
    "Almost none of the drive can be used. Unless it was driven by hand, look for a stuck pedal or "
    "an inverted flag. If a pedal is no takeover in this study, list only the others in `inputs`.",
)
FLICKER = Kind(
    Harm.LABELS,
    "flicker counts as takeovers",
    "The setting `automation_flicker` joins drops of up to so many seconds, and dates each real "
    "one that much later.",
)
UNSEEN_INPUT = Kind(
    Harm.LABELS,
    "not recorded, though it is an input",
    "Takeovers by this input are not seen. Look for a lost file or a failed logger.",
)
EMPTY_TAKEOVERS = Kind(
    Harm.LABELS,
    "the column is wholly empty",
    "That may mean no takeover or a failed logger, so it gives no labels. If the person never took "
    "over, fill the column with 0.",
)
LOST_INPUT = Kind(
    Harm.LABELS,
    "lost for long",
    "Takeovers are not seen there, so those windows get no label. The rest of the drive is used.",
)
UNLABELLED = Kind(
    Harm.NONE,
    "no labelled window",
    "A label needs a whole `window`, and then a `horizon` in which the inputs are recorded. Models "
    "do not learn from this drive.",
)


def control_findings(
    drive: Drive, control: Control, eligible_ends: Floats, counts: WindowCounts, settings: Settings
) -> Iterator[Finding]:
    intervening = counts.windows > 10 and counts.intervening > _MOSTLY_INTERVENING * counts.windows
    if intervening:
        longest = max(control.inputs, key=lambda name: _seconds_on(control, name, drive.end))
        cause = f"the person is intervening in {counts.intervening:,} of {counts.windows:,} windows"
        size = counts.intervening / counts.windows
        yield Finding(ALWAYS_INTERVENING, f"{cause}, mostly by {longest}", None, LEAVE_OUT, size)
    yield from _flicker(drive, control, settings)
    lost = list(_lost_inputs(drive, control, eligible_ends, settings))
    yield from lost
    if control.inputs and not (counts.labelled or intervening or lost):
        cause = f"has no labelled window in its {drive.end - drive.start:,.1f} s"
        yield Finding(UNLABELLED, cause, None, LEAVE_OUT)


def _seconds_on(control: Control, name: str, end: float) -> float:
    return float(np.diff(control.spans(name)[:, :2].clip(max=end)).sum())


def _flicker(drive: Drive, control: Control, settings: Settings) -> Iterator[Finding]:
    """Nobody takes over and hands back so fast, or for a single sample."""
    if "automation" not in control.inputs:
        return
    start, end, last = control.inputs["automation"].spans.T
    short = (end - start <= _FLICKER + TOLERANCE) | ((last == start) & (end - start < PATIENCE))
    drops = (end - start)[short & (end - start > settings.automation_flicker)]
    if not len(drops):
        return
    longest = float(np.ceil(drops.max() * 20 - 1e-6) / 20)
    joined = control_of(drive, settings.model_copy(update={"automation_flicker": longest}))
    if (extra := len(control.takeovers().time) - len(joined.takeovers().time)) > 0:
        cause = (
            f"automation flickers off for at most {longest:g} s at a time, which adds "
            f"{extra:,} to the takeovers"
        )
        remedy = setting("automation_flicker", longest, "If these are no takeovers")
        yield Finding(FLICKER, cause, "automation", remedy, longest)


def _lost_inputs(
    drive: Drive, control: Control, eligible_ends: Floats, settings: Settings
) -> Iterator[Finding]:
    """An input that is logged only while the automation drives loses no window."""
    closes = eligible_ends + settings.horizon
    closes = closes[closes <= drive.end]
    for name in settings.inputs:
        if log := control.inputs.get(name):
            lost = int(np.sum(log.lost(closes, settings.horizon) | (closes < log.first)))
            if not log.pulses and lost > _NOTABLE_LOSS * len(closes):
                cause = (
                    f"{name} is lost, which costs {lost:,} of {len(closes):,} windows their label"
                )
                yield Finding(LOST_INPUT, cause, name, LEAVE_OUT, lost / len(closes))
        elif name in drive.channels:
            kind = EMPTY_TAKEOVERS if name == "takeover" else UNSEEN_INPUT
            yield Finding(kind, f"{name} has no usable sample", name, LEAVE_OUT)
