"""A recorded drive, played as if it were live."""

import time
from collections.abc import Collection
from itertools import count

import numpy as np

from dualtake.control.windows import count_until
from dualtake.core.drive import Drive, Series
from dualtake.live.samples import NAMED, POLL, Block, BlockSource, SampleColumn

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
        columns = [_column(name, s, slice(sent[name], stops[name])) for name, s in series.items()]
        yield [Block(first, last, 1, [column for column in columns if column[1]])]
        if last == end:
            return
        sent, first = stops, last


def _column(channel: str, series: Series, part: slice) -> SampleColumn:
    values = series.values[part].tolist()
    if channel == NAMED:
        values = [series.names[int(code)] if code >= 0 else None for code in values]
    return channel, series.time[part].tolist(), values
