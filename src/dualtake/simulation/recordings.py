"""A whole synthetic study: each person, on each mobility, under each condition."""

from functools import partial
from itertools import product

import numpy as np

from dualtake.core.drive import Drive, Recording
from dualtake.simulation.body import eyes, heart, skin
from dualtake.simulation.road import Trip, road_events, vehicle
from dualtake.simulation.scene import scene
from dualtake.simulation.traits import MOBILITIES, Person

PAPER_PARTICIPANTS = 42
PAPER_MINUTES = 63.0

_STYLES = {"defensive": False, "aggressive": True}
_AUDIO = {"silent": False, "proactive": True}


def simulate_drive(trip: Trip, seed: tuple[int, ...]) -> Drive:
    rng = np.random.default_rng(seed)
    events = road_events(rng, trip)
    parts = [sensor(rng, trip, events) for sensor in (skin, heart, eyes, vehicle)]
    channels = {name: series for part in parts for name, series in part.items()}
    return Drive(channels | scene(rng, trip, events, channels))


def simulate_recordings(participants: int, seed: int, minutes: float) -> list[Recording]:
    """Each person is recorded for `minutes` in all, and is the same in a study of any size.

    >>> first = simulate_recordings(participants=1, seed=0, minutes=5)[0]
    >>> first.participant, first.mobility, first.name, round(first.load().end)
    ('P01', 'car', 'defensive_silent', 45)
    """
    drives = list(product(MOBILITIES, _STYLES, _AUDIO))
    recordings = []
    for number in range(1, participants + 1):
        person = Person.draw(np.random.default_rng((seed, number, 0)))
        for index, (mobility, style, audio) in enumerate(drives, start=1):
            seconds = 60 * minutes * mobility.share_of_time / (len(_STYLES) * len(_AUDIO))
            trip = Trip(person, mobility, _STYLES[style], _AUDIO[audio], seconds)
            load = partial(simulate_drive, trip, (seed, number, index))
            recordings.append(Recording(f"P{number:02}", mobility.name, f"{style}_{audio}", load))
    return recordings
