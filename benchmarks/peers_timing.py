"""Time one contender in this process, in either environment, and write the result as JSON.

A contender takes a size and a seed, prepares, and returns the call to time. That call returns
what it found, or a function that tells.
"""

import json
import statistics
import sys
import time
import warnings
from importlib import import_module
from pathlib import Path

ENOUGH_SECONDS, MOST_CALLS = 1.0, 1000


def time_calls(call):
    """The median of the calls that fit in a second. A slower call is made only once."""
    walls, began = [], time.process_time()
    while sum(walls) < ENOUGH_SECONDS and len(walls) < MOST_CALLS:
        start = time.perf_counter()
        found = call()
        walls.append(time.perf_counter() - start)
    return statistics.median(walls), (time.process_time() - began) / len(walls), found


def peak_bytes():
    if sys.platform == "win32":
        return None
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def main(module, name, size, seed, mode, output):
    """The mode `process` calls once, `call` repeats, and `warm` first makes a call untimed."""
    warnings.simplefilter("ignore")
    call = getattr(import_module(module), name)(size, seed)
    found = call() if mode in ("process", "warm") else None
    wall, cpu, found = (None, None, found) if mode == "process" else time_calls(call)
    found = found() if callable(found) else found
    result = {"wall": wall, "cpu": cpu or time.process_time(), "found": found, "peak": peak_bytes()}
    Path(output).write_text(json.dumps(result), encoding="utf-8")


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
