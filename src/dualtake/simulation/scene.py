"""What surrounds the vehicle: its course, the vehicle ahead, roadworks and the requests there."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from dualtake.core.arrays import Floats
from dualtake.core.drive import Series
from dualtake.simulation import shapes
from dualtake.simulation.road import APPROACH, Events, Trip
from dualtake.simulation.road import RATE as VEHICLE_RATE

EXTRA_CHANNELS = ("roadworks", "horn")
RATE = 10.0
LAP = 120.0  # s at the mobility's cruising speed
_REQUEST_AT, _ROADWORKS = 0.2, (0.24, 0.3)  # shares of a lap
_LONGEST_REQUEST = 7.0  # s


def scene(
    rng: Generator, trip: Trip, events: Events, vehicle: Mapping[str, Series]
) -> dict[str, Series]:
    time = shapes.grid(trip.seconds, RATE)
    vx, steering, brake, throttle = (
        vehicle[name].values[:: int(VEHICLE_RATE / RATE)]
        for name in ("vx", "steering", "brake", "throttle")
    )
    length = LAP * trip.mobility.cruise
    laps = np.cumsum(vx.clip(min=0)) / RATE / length
    asked = time[1:][np.diff(np.floor(laps - _REQUEST_AT)) > 0]
    request, manual = _requests(rng, trip, time, asked)
    pressed = brake + throttle > 0.05
    wander = 0.012 * trip.mobility.cruise * shapes.drift(rng, time, 4)
    signals = {
        # The automation lets go a sample after a pedal, and resumes when that is released.
        "automation": 1 - np.maximum(manual, pressed & np.append(False, pressed[:-1])),
        "request": request,
        "lead_distance": _lead_distance(rng, trip, events, time),
        "lane_offset": wander - 0.6 * steering,
        "x": length / (2 * np.pi) * np.cos(2 * np.pi * laps),
        "y": length / (2 * np.pi) * np.sin(2 * np.pi * laps),
        "roadworks": 1.0 * (np.digitize(laps % 1, _ROADWORKS) == 1),
        "horn": shapes.bumps(
            time, events.seen + 1, np.where(events.severity > 1, 1.0, 0.0), np.ones(1)
        ),
    }
    return {name: Series(time, values.round(2)) for name, values in signals.items()}


def _requests(rng: Generator, trip: Trip, time: Floats, asked: Floats) -> tuple[Floats, Floats]:
    """When a request is on, and when the person has switched the automation off in answer."""
    asked = asked[rng.random(len(asked)) < 0.7]
    delay = 0.5 + 2.5 * trip.person.reaction * rng.lognormal(0, 0.5, len(asked))
    answers = (asked + delay)[delay < _LONGEST_REQUEST]
    request = shapes.during(time, asked, delay.clip(max=_LONGEST_REQUEST))
    manual = shapes.during(time, answers, rng.uniform(2, 5, len(answers)))
    return request.astype(np.float64), manual.astype(np.float64)


def _lead_distance(rng: Generator, trip: Trip, events: Events, time: Floats) -> Floats:
    """The gap narrows with each hazard's severity. The road ahead is empty a third of the time."""
    headway = (1.6 if trip.aggressive else 2.4) * np.exp(0.15 * shapes.drift(rng, time, 12))
    narrowing = (0.25 * (1 + 0.6 * events.severity)).clip(0, 0.7)
    closing = shapes.bumps(time, events.seen, narrowing, shapes.swell(2 * APPROACH, RATE))
    ahead = shapes.drift(rng, time, 25) > -0.35
    return np.where(ahead, trip.mobility.cruise * headway * (1 - closing), np.nan)
