"""Road events, the takeovers that they provoke, and the vehicle's motion."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from dualtake.core.arrays import Flags, Floats, Ints
from dualtake.core.drive import Series
from dualtake.simulation import shapes
from dualtake.simulation.traits import Mobility, Person

RATE = 20.0
APPROACH = 4.0  # seconds from first seeing a hazard to passing it


@dataclass(frozen=True)
class Trip:
    person: Person
    mobility: Mobility
    aggressive: bool
    proactive: bool
    seconds: float


class Events(NamedTuple):
    """One entry a hazard. `concern` is the hidden state that the body gives away."""

    seen: Floats
    kind: Ints
    severity: Floats
    concern: Floats
    taken_over: Flags


def road_events(rng: Generator, trip: Trip) -> Events:
    seen = shapes.moments(rng, trip.seconds, shortest=6.0, mean=10.0)
    severity = rng.normal(size=len(seen))
    concern = (
        severity
        + rng.normal(0, 0.8, len(seen))
        + trip.person.distrust
        + 0.55 * (trip.aggressive - 0.5)
        - 0.7 * (trip.proactive - 0.5)
    )
    kind = shapes.classes(rng, trip.mobility.hazards, len(seen))
    return Events(seen, kind, severity, concern, shapes.happens(rng, 1.5 * (concern - 0.9)))


def vehicle(rng: Generator, trip: Trip, events: Events) -> dict[str, Series]:
    time = shapes.grid(trip.seconds, RATE)
    brake, throttle = _pedals(rng, trip, events, time)
    turn = _turns(rng, time)
    vx = _speed(rng, trip, events, time, throttle - brake) * (1 - np.abs(turn).clip(max=0.7))
    yaw_rate = vx * turn / trip.mobility.tightest_turn
    # Worried hands fidget on the wheel or the handlebar.
    grip = shapes.bumps(time, events.seen, events.concern.clip(min=0), shapes.swell(5, RATE))
    fidget = 0.008 * (1 + grip) * shapes.drift(rng, time, 0.4)
    signals = {
        "steering": (turn + fidget).clip(-1, 1),
        "vx": vx + rng.normal(0, 0.01, len(time)),
        "vy": 0.2 * trip.mobility.tightest_turn * yaw_rate + rng.normal(0, 0.01, len(time)),
        "yaw_rate": yaw_rate + rng.normal(0, 0.003, len(time)),
        "aggressive": np.full(len(time), float(trip.aggressive)),
        "proactive": np.full(len(time), float(trip.proactive)),
        "brake": brake,
        "throttle": throttle,
    }
    return {name: Series(time, values.round(3)) for name, values in signals.items()}


def _pedals(rng: Generator, trip: Trip, events: Events, time: Floats) -> tuple[Floats, Floats]:
    seen = events.seen[events.taken_over]
    onsets = seen + 1.5 + trip.person.reaction * rng.lognormal(0, 0.4, len(seen))
    held = shapes.during(time, onsets, rng.uniform(0.8, 2.2, len(seen)))
    press = np.searchsorted(onsets, time, side="right")
    depth = rng.uniform(0.3, 0.9, len(seen) + 1)[press] * held
    hurried = (rng.random(len(seen) + 1) < trip.person.impatience)[press]
    return _lagged(depth * ~hurried, 0.2), _lagged(depth * hurried, 0.2)


def _turns(rng: Generator, time: Floats) -> Floats:
    corners = shapes.moments(rng, time[-1], shortest=12.0, mean=40.0)
    lock = rng.choice([-1, 1], len(corners)) * rng.uniform(0.15, 0.55, len(corners))
    bends = shapes.bumps(time, corners, lock, shapes.swell(7, RATE))
    return bends + 0.006 * shapes.drift(rng, time, 3)


def _speed(rng: Generator, trip: Trip, events: Events, time: Floats, push: Floats) -> Floats:
    """A defensive vehicle is slower, and yields more to each hazard."""
    pace, yields = (1.15, 0.25) if trip.aggressive else (0.9, 0.5)
    slowing = (yields * (1 + 0.4 * events.severity)).clip(0, 1)
    planned = 1 - shapes.bumps(time, events.seen, slowing, shapes.swell(2 * APPROACH, RATE))
    wanted = planned + 0.05 * shapes.drift(rng, time, 15)
    return np.maximum(trip.mobility.cruise * pace * (wanted + 0.7 * _lagged(push, 3)), 0)


def _lagged(values: Floats, seconds: float) -> Floats:
    width = int(seconds * RATE)
    return np.convolve(values, np.full(width, 1 / width))[: len(values)]
