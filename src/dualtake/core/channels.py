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
    "lead_distance": Channel("m", "scene", 0.0, 2000.0),
    "lead_range_rate": Channel("m/s", "scene", -150.0, 150.0),
    "lane_offset": Channel("m", "scene", -50.0, 50.0),
    "x": Channel("m", "place"),
    "y": Channel("m", "place"),
    "latitude": Channel("degrees", "place", -90.0, 90.0),
    "longitude": Channel("degrees", "place", -180.0, 180.0),
    "request": Channel("1 during a request", "request", 0.0, 1.0),
    "aggressive": Channel("0 or 1", "condition", 0.0, 1.0),
    "proactive": Channel("0 or 1", "condition", 0.0, 1.0),
    "brake": Channel("0..1", "history", -0.5, 10.0),
    "throttle": Channel("0..1", "history", -0.5, 10.0),
    "automation": Channel("1 while engaged", "history", 0.0, 1.0),
    # Events: only the moments of a takeover have samples, and silence means none.
    "takeover": Channel("1 at a takeover", "history", 0.0, 100.0),
}

INPUTS = ("brake", "throttle", "automation", "takeover")
PEDALS = ("brake", "throttle")
LEAD = ("lead_distance", "lead_range_rate")  # empty where no vehicle is ahead
POSITION = ("x", "y", "latitude", "longitude")
SCENE = (*LEAD, "lane_offset", "request", *POSITION)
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
