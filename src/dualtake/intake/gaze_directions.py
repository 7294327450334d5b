"""A direction of gaze, turned by the head's pose and projected onto the scene's frame."""

from collections.abc import Mapping, Sequence

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.intake.maps import Gaze

# Directions are worked in (right, up, forward).
_AXES = {
    **{"right": (1, 0, 0), "up": (0, 1, 0), "forward": (0, 0, 1)},
    **{"left": (-1, 0, 0), "down": (0, -1, 0), "back": (0, 0, -1)},
}
# A Vive gives gaze in the first, while Unity gives the pose of its headset in the second.
_VIVE, _UNITY = ("left", "up", "forward"), ("right", "up", "forward")


def direction_in_scene(gaze: Gaze, columns: Mapping[str, Floats]) -> Floats:
    """Unit vectors as rows of right, up and forward."""

    def read(names: Sequence[str] | None) -> Floats:
        return np.array([columns[name] for name in names or ()], dtype=np.float64)

    direction = read(gaze.direction)
    direction[:, np.isin(direction, gaze.missing or ()).all(axis=0)] = np.nan
    direction = _basis(gaze.axes) @ _unit(direction)
    if gaze.head_quaternion:
        basis = _basis(gaze.head_axes or (_UNITY if gaze.axes == _VIVE else gaze.axes))
        direction = basis @ _rotate(basis.T @ direction, _unit(read(gaze.head_quaternion)))
    right, up, forward = direction
    if gaze.head_angles:
        signs = [[1 if turn in ("right", "up") else -1] for turn in gaze.head_turns]
        yaw, pitch, roll = read(gaze.head_angles) * signs
        up, right = _turn(up, right, roll)
        forward, up = _turn(forward, up, pitch)
        forward, right = _turn(forward, right, yaw)
    forward, right = _turn(forward, right, -gaze.heading)
    return np.array([right, up, forward])


def project(gaze: Gaze, direction: Floats) -> tuple[Floats, Floats]:
    """The place in the frame, 0..1 from the top left."""
    right, up, forward = direction
    if gaze.projection == "flat" and gaze.fov:
        width, height = 2 * np.tan(np.radians(gaze.fov) / 2)
        ahead = np.where(forward > 0, forward, np.nan)
        return 0.5 + right / ahead / width, 0.5 - up / ahead / height
    # Straight ahead is the middle of the frame, which puts the seam behind the person.
    width, height = np.radians(gaze.fov or (360, 180))
    elevation = np.arctan2(up, np.hypot(right, forward))
    return 0.5 + np.arctan2(right, forward) / width, 0.5 - elevation / height


def _basis(axes: Sequence[str]) -> Floats:
    return np.array([_AXES[axis] for axis in axes], dtype=np.float64).T


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=0))


def _rotate(direction: Floats, quaternion: Floats) -> Floats:
    twice = 2 * np.cross(quaternion[:3], direction, axis=0)
    return np.asarray(direction + quaternion[3] * twice + np.cross(quaternion[:3], twice, axis=0))


def _turn(first: Floats, second: Floats, degrees: Floats | float) -> tuple[Floats, Floats]:
    """Rotate so that the first axis moves towards the second."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return first * cos - second * sin, first * sin + second * cos
