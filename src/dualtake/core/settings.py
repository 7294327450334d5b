"""The method's settings: the top-level keys of study.toml, stored in every model file."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from dualtake.core.channels import CHANNELS, GAZE_CLASSES, INPUTS, SCENE

MAX_DRIVE_SECONDS = 48 * 3600.0
MAX_SAMPLE_RATE = 20_000.0
MAX_LINE_BYTES = 2**20
MAX_TABLE_ROWS = 100_000_000
MAX_EXPANSION = 200  # times its packed size, once a file has unpacked to more than FREE_EXPANSION
FREE_EXPANSION = 64 * 2**20

RESULTS_FILE = "results.dualtake"  # marks a folder as the output of `evaluate`

Seconds = Annotated[float, Field(ge=0.01, le=600)]
Name = Annotated[str, Field(min_length=1, max_length=100)]


class Settings(BaseModel):
    """The method's settings. Each is a key of study.toml, and a keyword of the calls.

    Args:
        window: Seconds of the past that the paper's features cover, and before the first window.
        gaze_window: The same for gaze.
        stride: Seconds between windows.
        horizon: A window is positive if a takeover follows within so many seconds.
        inputs: The channels that count as intervening.
        brake_threshold: Above this share of its travel, the brake is pressed.
        throttle_threshold: The same for the throttle.
        automation_flicker: Seconds for which the automation must be off to count.
        request_window: Seconds after a request's start within which a takeover answers it.
        steering_threshold: The share of full lock by which the wheel must move after a request.
        scr_threshold: µS from trough to peak that make a skin response.
        max_gap: Seconds for which a lost signal holds its last value.
        gaze_classes: The objects that get a share of gaze.
        extra_channels: Numeric or on/off columns of your own.
        false_alarms_per_hour: The budget that the alarm threshold keeps.
        seed: Fixes the folds and the models.
        synthetic: Marks a simulated study.

    Raises:
        ValueError: A value is out of range, or a name is unknown.

    Example:
        >>> Settings(stride=10).horizon
        3.0
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    window: Seconds = 10.0
    gaze_window: Seconds = 1.0
    stride: Seconds = 1.0
    horizon: Seconds = 3.0
    inputs: tuple[Name, ...] = Field(INPUTS, min_length=1)
    brake_threshold: float = Field(0.05, ge=0)
    throttle_threshold: float = Field(0.05, ge=0)
    automation_flicker: float = Field(0.0, ge=0, le=10)
    request_window: Seconds = 15.0
    steering_threshold: float = Field(0.0044, gt=0, le=1)
    scr_threshold: float = Field(0.03, gt=0)
    max_gap: float = Field(0.5, ge=0, le=60)
    gaze_classes: tuple[Name, ...] = Field(GAZE_CLASSES, min_length=1, max_length=256)
    extra_channels: tuple[Name, ...] = Field((), max_length=256)
    false_alarms_per_hour: float = Field(30.0, gt=0)
    seed: int = Field(0, ge=0, lt=2**31)
    synthetic: bool = False

    @field_validator("gaze_classes", "extra_channels")
    @classmethod
    def _distinct(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if len({name.casefold() for name in names}) < len(names):
            raise ValueError("a name appears twice")
        return names

    @field_validator("extra_channels")
    @classmethod
    def _not_ours(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        # Stored studies and models may list the scene's channels as their own.
        taken = {"time", "participant", "mobility", "drive", *CHANNELS} - {*SCENE}
        if clash := taken.intersection(names):
            raise ValueError(f"{min(clash)!r} is a built-in column")
        return names

    @model_validator(mode="after")
    def _known_inputs(self) -> Self:
        for name in self.inputs:
            if name not in (*INPUTS, *self.extra_channels):
                raise ValueError(
                    f"has the unknown input {name!r}. Use {', '.join(INPUTS)}, or an on/off "
                    "channel of your own that `extra_channels` lists."
                )
        return self
