"""Time and memory of `dualtake train` as a synthetic study grows: `python benchmarks/scale.py`.

The sizes are 1 and 10 times the paper's, or the multiples given as arguments.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import dualtake
from dualtake.simulation.recordings import PAPER_PARTICIPANTS


def measured(*arguments: object, cache: Path) -> tuple[float, float]:
    """Seconds, and the highest resident memory in GB."""
    command = [sys.executable, "-m", "dualtake", *map(str, arguments)]
    environment = os.environ | {"DUALTAKE_CACHE": str(cache)}
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, env=environment, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, peak / 1e9


def main() -> None:
    print("| size | people | features | train |")
    print("| --- | --- | --- | --- |")
    for multiple in map(float, sys.argv[1:] or (1, 10)):
        people = round(multiple * PAPER_PARTICIPANTS)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            study = dualtake.simulate(folder / "study", people)
            features = measured("features", study, "-o", folder / "f.parquet", cache=folder / "a")
            train = ("train", study, "--target", "scooter", "-o", folder / "model")
            training = measured(*train, cache=folder / "b")
        cells = (f"{seconds:.0f} s, {peak:.1f} GB" for seconds, peak in (features, training))
        print(f"| {multiple:g}x | {people} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
