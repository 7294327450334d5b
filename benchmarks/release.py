"""Race this checkout against another: `python benchmarks/release.py OTHER/src [JOB ...]`.

The jobs are train, evaluate, channels and step. Both sides get the same inputs, and an empty cache.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from real_studies import folder, print_table

HERE = Path(__file__).resolve()
ROLES = ("--source", "car", "--target", "scooter")
STEPS = 600


def run(source, *arguments):
    """Seconds, the peak in GB, and what was printed."""
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"PYTHONPATH": str(source), "DUALTAKE_CACHE": f"{scratch}/cache"}
        start = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        with subprocess.Popen(
            command, cwd=scratch, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            printed = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6, printed


def wide_study(path, channels):
    """Ten synthetic people with so many noisy channels of their own."""
    random, clock = np.random.default_rng(0), np.arange(0, 600, 0.2)
    names = [f"own{index}" for index in range(channels)]
    for person in range(10):
        columns = {name: random.normal(size=len(clock)).astype(np.float32) for name in names}
        brake = np.roll(columns["own0"] > 2.4, 8) * 1.0
        (drive := path / f"P{person}" / "car").mkdir(parents=True)
        pl.DataFrame({"time": clock, "brake": brake} | columns).write_parquet(drive / "a.parquet")
    (path / "study.toml").write_text(f"synthetic = true\nextra_channels = {names}\n")
    return path


def step(study, model_file):
    """Print the median seconds from a second of every sensor to its prediction."""
    import dualtake

    model = dualtake.train(study, model_file, source="car", target="scooter")
    files = sorted(min(Path(study).glob("*/car/*")).glob("*.parquet"))
    tables, taken = [pl.read_parquet(file) for file in files], []
    monitor = dualtake.Monitor(model, "car")
    for second in range(min(STEPS, int(tables[0]["time"][-1]))):
        inside = pl.col("time").is_between(second - 0.5, second + 0.5, closed="left")
        chunks = [{c.name: c.to_numpy() for c in table.filter(inside)} for table in tables]
        start = time.perf_counter()
        lines = monitor.push(*chunks)
        if lines and lines[0].probability is not None:
            taken.append(time.perf_counter() - start)
    print(np.median(taken))


def races(other, scratch, jobs):
    """Each race's title, and its command."""
    train = ("-m", "dualtake", "train", "-o", "model")
    if "train" in jobs:
        yield "`train` on car-scooter", (*train, folder("car-scooter"), *ROLES)
        yield "`train` on takeovers", (*train, folder("takeovers"))
    if "evaluate" in jobs:
        yield (
            "`evaluate` on car-scooter",
            ("-m", "dualtake", "evaluate", folder("car-scooter"), *ROLES),
        )
    for count in (50, 200) if "channels" in jobs else ():
        yield (
            f"`train` with {count} extra channels",
            (*train, wide_study(scratch / str(count), count)),
        )
    if "step" in jobs:
        run(
            other,
            "-m",
            "dualtake",
            "simulate",
            scratch / "study",
            "--participants",
            3,
            "--minutes",
            60,
        )
        yield "one live step", (HERE, "--step", scratch / "study", "model")


def main(other, *jobs):
    sides, rows = (Path(other).resolve(), HERE.parents[1] / "src"), []
    with tempfile.TemporaryDirectory() as scratch:
        for title, command in races(
            sides[0], Path(scratch), jobs or ("train", "evaluate", "channels", "step")
        ):
            timings = [run(side, *command) for side in sides]
            seconds = [float(said) if "--step" in command else wall for wall, _, said in timings]
            cells = [
                f"{s:.3g} s, {peak:.2f} GB"
                for s, (_, peak, _) in zip(seconds, timings, strict=True)
            ]
            rows.append([title, *cells, f"{seconds[0] / seconds[1]:.1f}×"])
            print(rows[-1], file=sys.stderr)
    print_table(["job", "other", "this checkout", "ratio"], rows)


if __name__ == "__main__":
    step(*sys.argv[2:]) if sys.argv[1] == "--step" else main(*sys.argv[1:])
