"""The channels that a drive can hold."""

from math import inf
from typing import NamedTuple


class Channel(NamedTuple):
    """A sample outside `low`..`high` is no measurement, and counts as missing."""

    unit: str
    modality: str
    low: float = -inf
    high: float = inf


CHANNELS = {
    "eda": Channel("µS", "skin", 0.0, 150.0),
    "hr": Channel("beats per minute", "heart", 25.0, 250.0),
    "ibi": Channel("s", "heart", 0.24, 2.4),
    "ecg": Channel("any", "heart"),
    "ppg": Channel("any", "heart"),
    "gaze_x": Channel("0..1 of the frame", "gaze", -3.0, 4.0),
    "gaze_y": Channel("0..1 of the frame", "gaze", -3.0, 4.0),
    "gaze_object": Channel("class name", "gaze_semantics"),
    "steering": Channel("−1..1 of full lock", "manoeuvre", -1.5, 1.5),
    "vx": Channel("m/s", "can", -50.0, 150.0),
    "vy": Channel("m/s", "can", -50.0, 50.0),
    "yaw_rate": Channel("rad/s", "can", -10.0, 10.0),
    "aggressive": Channel("0 or 1", "condition", 0.0, 1.0),
    "proactive": Channel("0 or 1", "condition", 0.0, 1.0),
    "brake": Channel("0..1", "history"),
    "throttle": Channel("0..1", "history"),
    "automation": Channel("1 while engaged", "history"),
    # Events: only the moments of a takeover have samples, and silence means none.
    "takeover": Channel("1 at a takeover", "history"),
}

INPUTS = ("brake", "throttle", "automation", "takeover")
CONDITIONS = ("aggressive", "proactive")

GAZE_CLASSES = (
    "road",
    "sidewalk",
    "building",
    "barrier",
    "pole",
    "traffic_light",
    "traffic_sign",
    "vegetation",
    "sky",
    "person",
    "car",
    "two_wheeler",
    "ego_vehicle",
    "other",
)


def describe(channel: str) -> Channel:
    """A user's own channel is a modality of its own, with no range."""
    return CHANNELS.get(channel) or Channel("any", channel)
