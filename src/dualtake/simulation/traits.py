"""The simulated mobilities and people."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from numpy.random import Generator


@dataclass(frozen=True)
class Mobility:
    """`hazards` and `sights` give the relative weight of each gaze class."""

    name: str
    share_of_time: float
    cruise: float  # m/s
    tightest_turn: float  # radius at full lock, m
    extra_pulse: float  # beats per minute
    extra_sweat: float  # a factor on the skin's level
    gaze_spread: float  # a factor on the vertical distance from the horizon
    hazards: Mapping[str, float]
    sights: Mapping[str, float]


CAR = Mobility(
    name="car",
    share_of_time=0.605,
    cruise=11.0,
    tightest_turn=6.0,
    extra_pulse=0.0,
    extra_sweat=1.0,
    gaze_spread=1.0,
    hazards={"car": 8, "traffic_light": 5, "person": 3, "traffic_sign": 3, "two_wheeler": 1},
    sights={
        "road": 32, "sidewalk": 3, "building": 12, "barrier": 2, "pole": 2, "traffic_light": 4,
        "traffic_sign": 3, "vegetation": 7, "sky": 5, "person": 2, "car": 13, "two_wheeler": 1,
        "ego_vehicle": 12, "other": 2,
    },
)  # fmt: skip

# Riders stand, travel on the sidewalk among people, and have no cabin around them.
SCOOTER = Mobility(
    name="scooter",
    share_of_time=0.395,
    cruise=4.0,
    tightest_turn=2.0,
    extra_pulse=8.0,
    extra_sweat=1.15,
    gaze_spread=0.55,
    hazards={"person": 13, "two_wheeler": 3, "car": 2, "traffic_light": 1, "traffic_sign": 1},
    sights={
        "road": 9, "sidewalk": 33, "building": 14, "barrier": 3, "pole": 3, "traffic_light": 1,
        "traffic_sign": 2, "vegetation": 8, "sky": 2, "person": 16, "car": 3, "two_wheeler": 2,
        "ego_vehicle": 2, "other": 2,
    },
)  # fmt: skip

MOBILITIES = (CAR, SCOOTER)


@dataclass(frozen=True)
class Person:
    """Traits that a person brings to every mobility."""

    distrust: float  # added to the log odds of a takeover
    impatience: float  # how often a takeover is the throttle rather than the brake
    reaction: float  # s
    vigilance: float  # added to the log odds of looking at a hazard
    pulse: float  # beats per minute
    pulse_swing: float  # with each breath, beats per minute
    skin_level: float  # µS
    skin_response: float  # µS
    eye_level: float  # the horizon's place in the frame

    @classmethod
    def draw(cls, rng: Generator) -> Self:
        return cls(
            distrust=rng.normal(0, 0.7),
            impatience=rng.beta(2, 6),
            reaction=rng.uniform(0.5, 1.2),
            vigilance=rng.normal(0, 0.4),
            pulse=rng.uniform(58, 86),
            pulse_swing=rng.uniform(1.5, 5),
            skin_level=rng.lognormal(1.4, 0.5),
            skin_response=rng.lognormal(-1.8, 0.4),
            eye_level=rng.normal(0.5, 0.02),
        )
