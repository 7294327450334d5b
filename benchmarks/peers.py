"""Time each job beside its peers, which get an environment of their own.

python benchmarks/peers.py [JOB ...]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from typing import NamedTuple

from peers_jobs import jobs

HERE = Path(__file__).resolve().parent
PEERS = (
    *("adapt==0.4.5", "keras==3.16.0", "tensorflow==2.22.1", "scikit-learn==1.9.1"),
    *("neurokit2==0.3.0", "pandas==3.1.2", "polars==2.2.0", "tsflex==0.4.1"),
)
HEADER = ("job", "input", "contender", "time", "CPU time", "found", "ratio", "CPU ratio")


class Timing(NamedTuple):
    wall: float
    cpu: float
    found: str
    peak: int | None


def peers_python(folder):
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-q", *PEERS], check=True, stdout=sys.stderr)
    return python


class Stopwatch(NamedTuple):
    """Runs each contender in a new process, in a folder where simulated studies are kept."""

    folder: Path
    seed: int

    def time(self, python, contender, size, mode):
        output = self.folder / "timing.json"
        order = [contender.__module__, contender.__name__, size, self.seed, mode, str(output)]
        # Installed libraries have their bytecode, so neither side should compile it on each run.
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
        start = time.perf_counter()
        ended = subprocess.run(
            [python, HERE / "peers_timing.py", json.dumps(order)],
            cwd=self.folder,
            env=environment | {"DUALTAKE_CACHE": str(self.folder / "cache")},
            capture_output=True,
        )
        wall = time.perf_counter() - start
        if ended.returncode:
            sys.exit(f"{contender.__name__} failed:\n{ended.stderr.decode(errors='replace')}")
        timing = Timing(**json.loads(output.read_text(encoding="utf-8")))
        return timing._replace(wall=wall) if mode == "process" else timing

    def ours(self, race):
        if not race.whole:
            return self.time(sys.executable, race.ours, race.size, "warm")
        # The first run makes the inputs, and compiles kernels that are then kept on disk.
        self.time(sys.executable, race.ours, race.size, "process")
        return self.time(sys.executable, race.ours, race.size, "process")

    def theirs(self, python, peer, race):
        # A second's repeats outweigh a first call, and the slow peers compile as they prepare.
        mode = "process" if race.whole else "call"
        return min(self.time(python, way, race.size, mode) for way in peer.ways)


def duration(seconds):
    for unit, length in (("s", 1), ("ms", 1e-3)):
        if seconds >= 0.9995 * length:
            return f"{seconds / length:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def cells(name, timing):
    return name, duration(timing.wall), duration(timing.cpu), timing.found


def our_row(race, timing):
    if race.whole and timing.peak:
        timing = timing._replace(found=f"{timing.found}, {timing.peak / 1e9:.2f} GB")
    return (*cells("DualTake", timing), "", "")


def peer_row(peer, timing, ours):
    """Threads lower the elapsed time and a busy machine raises it, so both ratios are given."""
    ratios = timing.wall / ours.wall, timing.cpu / ours.cpu
    return (*cells(peer.name, timing), *(f"{ratio:.1f}×" for ratio in ratios))


def show(*row):
    print("|", " | ".join(row), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of: {', '.join(jobs(False))}")
    parser.add_argument("--full", action="store_true", help="race ADAPT on the paper's 11,860 rows")
    parser.add_argument("--seed", type=int, default=0, help="makes other inputs")
    parser.add_argument("--environment", type=Path, default=HERE.parent / ".venv-peers")
    options = parser.parse_args()
    known = jobs(options.full)
    if unknown := set(options.jobs) - set(known):
        parser.error(f"{min(unknown)!r} is no job. Use any of: {', '.join(known)}.")
    races = [(job, race) for job in options.jobs or known for race in known[job]]
    needed = any(race.peers for _, race in races)
    python = peers_python(options.environment.resolve()) if needed else None
    show(*HEADER)
    show(*["---"] * len(HEADER))
    with tempfile.TemporaryDirectory() as folder:
        stopwatch = Stopwatch(Path(folder), options.seed)
        for job, race in races:
            ours = stopwatch.ours(race)
            show(job, race.title, *our_row(race, ours))
            for peer in race.peers:
                show("", "", *peer_row(peer, stopwatch.theirs(python, peer, race), ours))


if __name__ == "__main__":
    main()
