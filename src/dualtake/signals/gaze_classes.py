"""Where gaze falls: on which class of object, and in which ninth of the frame."""

from functools import lru_cache

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.core.drive import Series
from dualtake.intake.names import class_key
from dualtake.support.kernels import kernel

REGIONS = 9


def class_indices(objects: Series, classes: tuple[str, ...]) -> Floats:
    """Each sample's position in `classes`. An unlisted name is `other`, if that is listed."""
    lookup = _lookup(objects.names, classes)
    index = np.where(np.isnan(objects.values), len(objects.names), objects.values)
    return lookup[index.astype(np.int64)]


def unseen_classes(objects: Series, classes: tuple[str, ...]) -> list[int]:
    """The positions in `classes` of those that the source cannot see."""
    if not objects.names_complete:
        return []
    seen = _lookup(objects.names, classes)
    return [i for i in range(len(classes)) if i not in seen]


@lru_cache(maxsize=64)
def _lookup(names: tuple[str, ...], classes: tuple[str, ...]) -> Floats:
    position = {class_key(name): float(index) for index, name in enumerate(classes)}
    other = position.get("other", np.nan)
    return np.array([*(position.get(class_key(name), other) for name in names), np.nan])


@kernel
def region_indices(x_time: Floats, x: Floats, y_time: Floats, y: Floats) -> Floats:
    """The cell of a 3 × 3 grid for each x and the latest y. Gaze off the frame takes its edge."""
    region = np.full(len(x), np.nan)
    j = -1
    for i in range(len(x)):
        while j + 1 < len(y) and y_time[j + 1] <= x_time[i]:
            j += 1
        if j >= 0 and not (np.isnan(x[i]) or np.isnan(y[j])):
            region[i] = 3 * min(max(int(3 * y[j]), 0), 2) + min(max(int(3 * x[i]), 0), 2)
    return region
