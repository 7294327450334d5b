"""A CAN log's data frames, as arrays."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from dualtake.core.arrays import Array, Floats, Ints

EXTENDED = 1 << 31  # marks an id of 29 bits, as in a DBC
UNNAMED = -1  # the id of a frame that the log calls by an unknown name
NO_DATA = "error or remote frames"
Payload = Callable[[Ints, int], tuple[Array, Ints]]


@dataclass(frozen=True)
class Frames:
    """`bus` indexes `buses`, which are named as the file names them.

    `payload(rows, size)` gives at most the first `size` bytes of those frames, and their lengths.
    Most frames are never asked for. `skipped` counts what else the log holds, by its kind.
    """

    time: Floats
    ids: Ints
    bus: Ints
    buses: tuple[str, ...]
    payload: Payload
    skipped: Mapping[str, int] = field(default_factory=dict)
