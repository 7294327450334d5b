"""A recorded drive, played as if it were live."""

import time
from collections.abc import Collection
from itertools import count

import numpy as np

from dualtake.control.windows import count_until
from dualtake.core.drive import Drive
from dualtake.live.reading.samples import POLL, Block, BlockSource, cells_of

_LONGEST_SLICE = 60.0  # s


def replay(drive: Drive, speed: float, channels: Collection[str]) -> BlockSource:
    """Blocks cover the gaps too, so the monitor's clock runs through them."""
    length, began = min(POLL * speed, _LONGEST_SLICE), time.monotonic()
    series = {name: s for name, s in drive.channels.items() if name in channels}
    start, end = drive.start, drive.end
    sent, first = dict.fromkeys(series, 0), start
    for index in count(1):
        last = min(start + index * length, end)
        time.sleep(max(began + (last - start) / speed - time.monotonic(), 0))
        stops = {name: count_until(s.time, np.array([last])).item() for name, s in series.items()}
        parts = {n: slice(sent[n], stop) for n, stop in stops.items() if stop > sent[n]}
        columns = [
            (name, series[name].time[part].tolist(), cells_of(name, series[name], part))
            for name, part in parts.items()
        ]
        yield [Block(first, last, 1, columns)]
        if last == end:
            return
        sent, first = stops, last
