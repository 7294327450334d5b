"""A model running on streaming samples. It reads nothing, writes nothing and has no timer."""

from collections import Counter
from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

from dualtake.core.drive import Drive
from dualtake.core.errors import InputError
from dualtake.extraction.profile import Profile
from dualtake.live.clock_jump import ClockJump
from dualtake.live.faults import Faults
from dualtake.live.live_drive import Chunk, LiveDrive, Setup
from dualtake.live.prediction import Prediction
from dualtake.live.reading.reader import SampleReader
from dualtake.live.reading.samples import LEAP, Block
from dualtake.live.warm_up import warm_up
from dualtake.prediction.model_file import as_predictor
from dualtake.prediction.predictor import Predictor

DEFAULT_TOLERANCE = 0.1
LONGEST_TOLERANCE = 10.0


class Monitor:
    """Push samples, and get a prediction for each stride that they complete.

    A window is predicted once a sample is `tolerance` seconds past its end. Until then, samples
    may come in any order.

    Args:
        model: A trained model, or its file.
        mobility: What is ridden. By default, the mobility that the model is for.
        profile: The rider's past.
        study: A study's folder or its study.toml, whose columns and units the samples have.
        tolerance: How long a window waits for delayed samples, from 0 to 10 seconds.
        replayed: The recorded drive that is being played, whose samples are used as they are.
        on_samples: Called with the drive's number and the samples, once they are in order.

    Raises:
        InputError: If the model or the study cannot be read, or the tolerance is out of range.

    Example:
        >>> monitor = Monitor("scooter.model")  # doctest: +SKIP
        >>> lines = monitor.push(time=range(12), vx=[5.0] * 12, brake=[0] * 12)  # doctest: +SKIP
        >>> [(line.time, line.state) for line in lines[-2:]]  # doctest: +SKIP
        [(9.0, 'warming_up'), (10.0, 'degraded')]
    """

    def __init__(
        self,
        model: Predictor | str | PathLike[str],
        mobility: str | None = None,
        profile: Profile | None = None,
        *,
        study: str | PathLike[str] | None = None,
        tolerance: float = DEFAULT_TOLERANCE,
        replayed: Drive | None = None,
        on_samples: Callable[[int, Chunk], None] | None = None,
    ) -> None:
        if not 0 <= tolerance <= LONGEST_TOLERANCE:
            fix = f"Choose 0 to {LONGEST_TOLERANCE:g} seconds."
            raise InputError("tolerance", f"{tolerance} is out of range", fix)
        self.predictor = predictor = as_predictor(model)
        self.mobility = predictor.spelled(mobility or predictor.assumed())
        self.tolerance = tolerance
        self.threshold = predictor.threshold(self.mobility)
        self.faults: Faults = Counter()
        self.reader = SampleReader(predictor.plan.settings.extra_channels, study, self.faults)
        self.channels = frozenset(self.reader.channels)
        origins = self.reader.origins
        self._setup = Setup(
            predictor, self.mobility, tolerance, replayed, origins, self.faults, on_samples
        )
        self._drive = LiveDrive(self._setup, profile or Profile(), 1)
        self._jump: ClockJump | None = None
        self._distrusted: Mapping[str, str] = {}
        warm_up(predictor, self.mobility, self._drive.past)

    @property
    def drive(self) -> LiveDrive:
        """The present drive. A new one begins at each restart of the clock."""
        return self._drive

    @property
    def distrusted(self) -> dict[str, str]:
        """For each channel that is sent but not used, the cause and its fix."""
        heard = self._drive.screen.channels
        refused = {n: why for n, why in dict(self.reader.refused).items() if n not in heard}
        return refused | dict(self._distrusted)

    @property
    def clock(self) -> float:
        """The time of the newest sample that is believed, or −inf before the first."""
        return self._drive.clock

    @property
    def counts(self) -> Counter[str]:
        """`faults` by kind, over all channels."""
        counts: Counter[str] = Counter()
        for (kind, _), count in self.faults.items():
            counts[kind] += count
        return counts

    def push(self, /, *samples: Mapping[str, Any], **sample: Any) -> list[Prediction]:
        """Take `time=12.3, vx=5.1`, or sequences in their place, or mappings like that.

        Chunks of several sensors that cover the same time belong in one call. If anything is
        malformed, the call raises `InputError` and takes nothing.
        """
        blocks = self.reader.read((*samples, sample) if sample else samples)
        return [line for block in blocks for line in self.take(block)]

    def take(self, block: Block) -> list[Prediction]:
        """As `push`, for samples that have been read."""
        drive = self._drive
        lines = (
            drive.accept(block)
            if not self._jump and drive.reaches(block)
            else self._weigh_jump(block)
        )
        return lines and self._noted(lines)

    def idle(self, seconds: float) -> list[Prediction]:
        """Say that `clock` has stood still for so long, in all, while the wall clock ran.

        That completes a waiting window, and later gives a `stale` prediction for each stride.
        """
        return self._noted(self._drive.idle(seconds))

    def flush(self) -> list[Prediction]:
        """At the end of the input: predict the windows that still wait for the tolerance."""
        lines = self._follow(self._jump, "gaps") if self._jump and self._jump.is_gap else []
        self._dismiss_jump()
        return self._noted(lines + self._drive.flush())

    def profile(self) -> Profile:
        """The rider's profile, with this ride added up to its latest window."""
        return self._drive.profile()

    def explain(self, prediction: Prediction) -> dict[str, float]:
        """By how much each modality raises the log-odds, against the same window without it.

        It changes no state, so another thread may call it.
        """
        if prediction.features is None:
            return {}
        return self.predictor.explain(prediction.features, self.mobility)

    def _weigh_jump(self, block: Block) -> list[Prediction]:
        """Samples that are far from the clock, or that come while such are held."""
        drive = self._drive
        if drive.reaches(block):
            self._dismiss_jump()
            return drive.accept(block)
        jump = self._jump
        if not (jump and jump.extend(block)):
            self._dismiss_jump()
            jump = self._jump = ClockJump(block, drive.clock, drive.slack)
        if jump.is_gap:
            return self._follow(jump, "gaps") if jump.has_run(LEAP) else []
        # A new drive needs a window to warm up anyway, so waiting that long costs nothing.
        patience = max(self.predictor.plan.settings.window, LEAP)
        if not (jump.has_run(patience) and (jump.ahead or drive.is_rewound_by(block))):
            return []
        lines = drive.flush() if drive.clock > drive.start else []
        self._drive = LiveDrive(self._setup, drive.profile(), drive.number + 1)
        return lines + self._follow(jump, "restarts")

    def _noted(self, lines: list[Prediction]) -> list[Prediction]:
        for line in lines:
            if line.threshold is not None:
                self.threshold = line.threshold
            if line.time <= self.clock or line.distrusted:  # not called stale by the wall clock
                self._distrusted = line.distrusted
        return lines

    def _follow(self, jump: ClockJump, kind: str) -> list[Prediction]:
        self._jump = None
        self.faults[kind, ""] += 1
        return [line for block in jump.blocks for line in self._drive.accept(block)]

    def _dismiss_jump(self) -> None:
        for block in self._jump.blocks if self._jump else ():
            self._drive.accept_aside(block)
        self._jump = None
