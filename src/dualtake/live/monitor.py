"""A model running on streaming samples. It reads nothing, writes nothing and has no timer."""

from collections import Counter
from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

from dualtake.core.channels import CHANNELS
from dualtake.core.errors import InputError
from dualtake.extraction.profile import Profile
from dualtake.live.clock_jump import ClockJump
from dualtake.live.faults import Faults
from dualtake.live.live_drive import Chunk, LiveDrive, Setup
from dualtake.live.prediction import Prediction
from dualtake.live.samples import LEAP, Block, read_blocks
from dualtake.live.warm_up import warm_up
from dualtake.prediction.model_file import as_predictor
from dualtake.prediction.predictor import Predictor

DEFAULT_TOLERANCE = 0.1
LONGEST_TOLERANCE = 10.0


class Monitor:
    """Push samples, and get a prediction for each stride that they complete.

    A window is predicted once a sample is `tolerance` seconds past its end. Until then, samples
    may come in any order. `mobility` defaults to the one that the model is for. `keep_repeats`
    uses a sample again that repeats another's time and value, as `predict` does in a file.
    `on_samples` gets the drive's number and the samples that are used, in order.
    """

    def __init__(
        self,
        model: Predictor | str | PathLike[str],
        mobility: str | None = None,
        profile: Profile | None = None,
        *,
        tolerance: float = DEFAULT_TOLERANCE,
        keep_repeats: bool = False,
        events: bool | None = None,
        on_samples: Callable[[int, Chunk], None] | None = None,
    ) -> None:
        if not 0 <= tolerance <= LONGEST_TOLERANCE:
            fix = f"Choose 0 to {LONGEST_TOLERANCE:g} seconds."
            raise InputError("tolerance", f"{tolerance} is out of range", fix)
        self.predictor = as_predictor(model)
        self.mobility = self.predictor.spelled(mobility or _intended_mobility(self.predictor))
        self.tolerance = tolerance
        self.threshold = self.predictor.threshold(self.mobility)
        self.channels = frozenset((*CHANNELS, *self.predictor.plan.settings.extra_channels))
        self.faults: Faults = Counter()
        self._setup = Setup(
            self.predictor, self.mobility, tolerance, keep_repeats, events, self.faults, on_samples
        )
        self._drive = LiveDrive(self._setup, profile or Profile(), 1)
        self._jump: ClockJump | None = None
        warm_up(self.predictor, self.mobility, self._drive.past)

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
        blocks = read_blocks((*samples, sample) if sample else samples, self.channels)
        return [line for block in blocks for line in self.take(block)]

    def take(self, block: Block) -> list[Prediction]:
        """As `push`, for samples that have been checked."""
        drive = self._drive
        if drive.reaches(block):
            if self._jump:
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

    def idle(self, seconds: float) -> list[Prediction]:
        """Say that `clock` has stood still for so long, in all, while the wall clock ran.

        That completes a waiting window, and later gives a `stale` prediction for each stride.
        """
        return self._drive.idle(seconds)

    def flush(self) -> list[Prediction]:
        """At the end of the input: predict the windows that still wait for the tolerance."""
        lines = self._follow(self._jump, "gaps") if self._jump and self._jump.is_gap else []
        self._dismiss_jump()
        return lines + self._drive.flush()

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

    def _follow(self, jump: ClockJump, kind: str) -> list[Prediction]:
        self._jump = None
        self.faults[kind, ""] += 1
        return [line for block in jump.blocks for line in self._drive.accept(block)]

    def _dismiss_jump(self) -> None:
        for block in self._jump.blocks if self._jump else ():
            self._drive.accept_aside(block)
        self._jump = None


def _intended_mobility(predictor: Predictor) -> str:
    sources, target = predictor.roles
    return target or (sources[0] if len(sources) == 1 else "unnamed")
