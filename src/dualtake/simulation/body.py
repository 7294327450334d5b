"""How the skin, the heart and the eyes answer to road events."""

import numpy as np
from numpy.random import Generator

from dualtake.core.arrays import Floats
from dualtake.core.channels import GAZE_CLASSES
from dualtake.core.drive import Series
from dualtake.simulation import shapes
from dualtake.simulation.road import APPROACH, Events, Trip

SKIN_RATE = 8.0
HEART_RATE_GRID = 4.0
GAZE_RATE = 60.0

# Where each class tends to lie: its distance below the horizon, and its spread to the sides.
_PLACES = {
    "road": (0.10, 0.05),
    "sidewalk": (0.12, 0.10),
    "building": (-0.14, 0.18),
    "barrier": (0.05, 0.16),
    "pole": (-0.08, 0.14),
    "traffic_light": (-0.22, 0.06),
    "traffic_sign": (-0.14, 0.12),
    "vegetation": (-0.10, 0.18),
    "sky": (-0.32, 0.14),
    "person": (0.02, 0.10),
    "car": (0.01, 0.08),
    "two_wheeler": (0.03, 0.10),
    "ego_vehicle": (0.33, 0.06),
    "other": (0.0, 0.20),
}


def skin(rng: Generator, trip: Trip, events: Events) -> dict[str, Series]:
    time = shapes.grid(trip.seconds, SKIN_RATE)
    stirred = events.seen[shapes.happens(rng, events.concern - 0.5)]
    spontaneous = shapes.moments(rng, trip.seconds, shortest=3.0, mean=30.0)
    onsets = np.concatenate([stirred + rng.uniform(1, 2, len(stirred)), spontaneous])
    sizes = trip.person.skin_response * rng.lognormal(0, 0.5, len(onsets))
    level = trip.person.skin_level * trip.mobility.extra_sweat * rng.lognormal(0, 0.25)
    eda = (
        level * np.exp(0.04 * shapes.drift(rng, time, 90))
        + shapes.bumps(time, onsets, sizes, shapes.response(0.75, 3.0, SKIN_RATE))
        + rng.normal(0, 0.002, len(time))
    )
    eda[shapes.dropouts(rng, time, every=600, length=4)] = np.nan
    return {"eda": Series(time, eda.round(4))}


def heart(rng: Generator, trip: Trip, events: Events) -> dict[str, Series]:
    time = shapes.grid(trip.seconds, HEART_RATE_GRID)
    breath = np.sin(2 * np.pi * 0.25 * time + shapes.drift(rng, time, 10))
    startle = shapes.response(1.5, 4.0, HEART_RATE_GRID)
    pulse = (
        trip.person.pulse
        + trip.mobility.extra_pulse
        + rng.normal(0, 2.5)
        + 2.5 * shapes.drift(rng, time, 20)
        + trip.person.pulse_swing * breath
        + shapes.bumps(time, events.seen + 0.5, 2 * events.concern.clip(min=0), startle)
    )
    count = np.cumsum(pulse) / 60 / HEART_RATE_GRID
    beats = np.interp(np.arange(1, count[-1]), count, time)
    beats = (beats + rng.normal(0, 0.004, len(beats))).round(3)
    ends, intervals = beats[1:], np.diff(beats).round(3)

    # Like a wristband: a smoothed rate each second, and no intervals while the wrist moves.
    seconds = np.arange(np.ceil(ends[0]), trip.seconds)
    latest = np.searchsorted(beats, seconds, side="right") - 1
    earlier = (latest - 5).clip(min=0)
    rate = 60 * (latest - earlier) / (beats[latest] - beats[earlier])
    rate[shapes.dropouts(rng, seconds, every=600, length=4)] = np.nan
    kept = ~shapes.dropouts(rng, ends, every=90, length=3)
    return {"hr": Series(seconds, rate.round(2)), "ibi": Series(ends[kept], intervals[kept])}


def eyes(rng: Generator, trip: Trip, events: Events) -> dict[str, Series]:
    """Fixations wander over the scene, and stay on a hazard the more it worries the person."""
    starts = np.append(0.0, shapes.moments(rng, trip.seconds, shortest=0.1, mean=0.35))
    habits = {name: w * rng.lognormal(0, 0.3) for name, w in trip.mobility.sights.items()}
    target = shapes.classes(rng, habits, len(starts))
    below, spread = np.array([_PLACES[name] for name in GAZE_CLASSES]).T
    across = spread[target] * rng.normal(size=len(starts))

    near = np.flatnonzero(shapes.during(starts, events.seen, np.full(len(events.seen), APPROACH)))
    event = np.searchsorted(events.seen, starts[near], side="right") - 1
    drawn = shapes.happens(rng, events.concern[event] + trip.person.vigilance - 0.5)
    target[near[drawn]] = events.kind[event[drawn]]
    across[near[drawn]] = rng.normal(0, 0.08, len(events.seen))[event[drawn]]
    down = trip.mobility.gaze_spread * (below[target] + rng.normal(0, 0.04, len(starts)))

    time = shapes.grid(trip.seconds, GAZE_RATE)
    fixation = np.searchsorted(starts, time, side="right") - 1
    blinks = shapes.moments(rng, trip.seconds, shortest=0.6, mean=4.0)
    lost = shapes.during(time, blinks, rng.uniform(0.1, 0.3, len(blinks)))
    lost |= shapes.dropouts(rng, time, every=200, length=2)

    def tracked(centre: float, offsets: Floats) -> Series:
        place = centre + offsets[fixation] + rng.normal(0, 0.003, len(time))
        return Series(time, np.where(lost, np.nan, place.clip(0, 1).round(3)))

    return {
        "gaze_x": tracked(0.5, across),
        "gaze_y": tracked(trip.person.eye_level, down),
        "gaze_object": Series(time, np.where(lost, np.nan, target[fixation]), GAZE_CLASSES),
    }
