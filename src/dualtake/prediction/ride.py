"""A predictor running over one drive. Batch and live differ only in how often they call it."""

from collections.abc import Mapping
from itertools import compress
from typing import NamedTuple

import numpy as np

from dualtake.control.labels import label_windows
from dualtake.core.arrays import Flags, Floats, Matrix
from dualtake.core.drive import Series
from dualtake.extraction.extractor import Extractor, Rows
from dualtake.extraction.profile import Habits, Profile
from dualtake.prediction.limits import stuck_too_long, too_large
from dualtake.prediction.predictor import Distrusted, Predictor
from dualtake.prediction.scoring import Scoring
from dualtake.signals.stream import signals_of_channel


class Steps(NamedTuple):
    """One entry a window. `probability` is NaN where it is not `eligible`, or is `blind`.

    `calibrating` is where its level is still a guess, and `missing` names the channels that the
    model had to do without.
    """

    probability: Floats
    alarm: Flags
    threshold: Floats
    calibrating: Flags
    eligible: Flags
    blind: Flags
    missing: list[tuple[str, ...]]
    features: Matrix


class Distrust(NamedTuple):
    """Why a model does not use a signal, and for how many windows of the drive it has not."""

    cause: str
    fix: str
    stuck: bool
    windows: int


class Ride:
    """`push` samples, then `advance` through the window ends, in order.

    `events` says whether takeovers come as a list of moments; by default, as in training. The
    model does without the channels that the caller puts in `withheld`.
    """

    def __init__(
        self,
        predictor: Predictor,
        start: float,
        mobility: str,
        profile: Profile | None = None,
        events: bool | None = None,
    ) -> None:
        mobility, plan = predictor.spelled(mobility), predictor.plan
        if events is not None:
            plan = plan.having(plan.signals | {"events"} if events else plan.signals - {"events"})
        self._predictor, self._mobility = predictor, mobility
        self._past = (profile or Profile()).on(mobility)
        self._extractor = Extractor(plan, start, mobility, self._past)
        self._scoring = Scoring(predictor, mobility)
        if belief := self._past.beliefs.get(predictor.identity, {}).get(mobility):
            self._scoring.resume(belief)
        self.control = self._extractor.control
        self.withheld: set[str] = set()
        self.findings: dict[str, Distrust] = {}

    @property
    def distrusted(self) -> dict[str, str]:
        """For each channel that the model has stopped using at some time, the message."""
        return {name: f"{found.cause}. {found.fix}" for name, found in self.findings.items()}

    def push(self, channels: Mapping[str, Series]) -> None:
        self._extractor.push(channels)

    def habits(self) -> Habits:
        return self._extractor.habits()

    def profile(self) -> Profile:
        """The person's profile, with this ride added up to its latest window."""
        if not (habits := self.habits()).seconds:
            return self._past
        profile = self._past.after([(self._mobility, habits)])
        return profile.believing(self._predictor.identity, self._mobility, self._scoring.belief())

    def advance(self, ends: Floats) -> Steps:
        predictor, scoring = self._predictor, self._scoring
        rows = self._extractor.advance(ends)
        withheld = {signal for name in self.withheld for signal in signals_of_channel(name)}
        distrusted = predictor.distrusted(rows.features, self._mobility)
        features = predictor.inputs(rows.features, self._mobility, distrusted, withheld)
        time = np.concatenate((scoring.open_times, ends))
        labels = label_windows(self.control, time, ends[-1], predictor.plan.settings.horizon)
        eligible = labels.eligible[-len(ends) :]
        missing, blind = self._missing(ends, rows, withheld, distrusted)
        evidence = predictor.evidence(
            features, self._mobility, None if "position" in withheld else rows.features
        )
        evidence.logits[blind | ~eligible] = np.nan
        scores = scoring.advance(ends, evidence, labels.label, ends[-1])
        return Steps(
            scores.probability,
            scores.alarm,
            scores.threshold,
            scores.calibrating,
            eligible,
            blind,
            missing,
            features,
        )

    def _missing(
        self, ends: Floats, rows: Rows, withheld: set[str], distrusted: Distrusted
    ) -> tuple[list[tuple[str, ...]], Flags]:
        """What each window lacks, and where that is every sensor."""
        layout = self._extractor.layout
        # One lost input among several leaves the others' takeovers, but not its own.
        lost = self.control.lost(ends) if len(self.control.inputs) > 1 else {}
        if not (
            distrusted
            or withheld
            or rows.silent.any()
            or any(flags.any() for flags in lost.values())
        ):
            return [()] * len(ends), rows.blind
        lacks = dict(zip(layout.sensors, rows.silent.T, strict=True))
        for name, (large, stuck) in distrusted.items():
            lacks[name] = lacks.get(name, False) | large | stuck
            self._note(name, rows.features, large, stuck)
        lacks |= {name: np.ones(len(ends), bool) for name in withheld & lacks.keys()}
        # A pedal's state is often left empty while the person drives.
        resting = self.control.eligible(ends) & ~lacks.get("input", np.False_)
        lacks |= {name: flags & resting for name, flags in lost.items()}
        blind = np.all(
            [np.full(len(ends), bool(layout.sighted_by)), *(lacks[n] for n in layout.sighted_by)],
            axis=0,
        )
        lacks |= dict.fromkeys(
            self._predictor.unrecorded.get(self._mobility, ()), np.zeros_like(blind)
        )
        return [
            tuple(compress(lacks, row)) for row in np.transpose([*lacks.values()]).tolist()
        ], blind

    def _note(self, name: str, rows: Matrix, large: Flags, stuck: Flags) -> None:
        columns = [column.name for column in self._extractor.layout.columns]
        peak, seconds = (
            float(np.nanmax(rows[:, columns.index(f"{name} {e}")])) for e in ("peak", "stuck")
        )
        if large.any():
            limits = self._predictor.limits[self._mobility][name]
            message = too_large(name, peak, limits, self._mobility)
        else:
            message = stuck_too_long(name, seconds, self._mobility)
        # The words stay as they first were, so that a monitor says them once.
        known = self.findings.get(name) or Distrust(*message, not large.any(), 0)
        self.findings[name] = known._replace(windows=known.windows + int((large | stuck).sum()))
