"""The live monitor's latency, round trip, throughput, start-up and memory, on synthetic signals.

    python benchmarks/live.py [--model MODEL] [--hours 24] [--seconds 300]

Without `--model`, the default model is trained on a small simulated study first.
"""

import argparse
import gc
import json
import re
import select
import socket
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np

import dualtake
from dualtake.core.drive import Drive
from dualtake.live.monitor import DEFAULT_TOLERANCE as TOLERANCE
from dualtake.simulation.recordings import simulate_recordings

Sample = dict[str, Any]
LAP = 600  # s of signals, which longer runs go round again


def chunks(drive: Drive, seconds: int, laps: int = 1) -> Iterator[list[Sample]]:
    """All channels, cut so that each push completes a window."""
    edges = np.append(0, np.arange(seconds, LAP + 1, seconds) + 0.15).clip(max=LAP)
    for lap in range(laps):
        for index in range(len(edges) - 1):
            push = []
            for name, series in drive.channels.items():
                part = slice(*series.time.searchsorted(edges[index : index + 2]))
                values: Any = series.values[part]
                if series.names:
                    values = [series.names[int(code)] if code >= 0 else None for code in values]
                push.append({"time": series.time[part] + lap * LAP, name: values})
            yield push


def single_samples(drive: Drive) -> list[Sample]:
    samples = [
        {"time": moment, name: None if value != value else value}
        for chunk in next(chunks(drive, LAP))
        for name in chunk.keys() - {"time"}
        for moment, value in zip(
            chunk["time"].tolist(), np.asarray(chunk[name]).tolist(), strict=True
        )
    ]
    return sorted(samples, key=lambda sample: sample["time"])


def latency(model: Path, drive: Drive, samples: list[Sample]) -> None:
    taken: dict[str, list[float]] = {"sample": [], "chunk": [], "rested": []}

    def timed(kind: str, call: Callable[..., Any], *arguments: Sample) -> None:
        began = time.perf_counter()
        result = call(*arguments)
        spent = time.perf_counter() - began
        if any(line.probability is not None for line in result):
            taken[kind].append(1000 * spent)

    monitor = dualtake.Monitor(model)
    for lap in range(3):
        for sample in samples:
            timed("sample", monitor.push, sample | {"time": sample["time"] + lap * LAP})
    monitor = dualtake.Monitor(model)
    for push in chunks(drive, 1, laps=3):
        timed("chunk", monitor.push, *push)
    monitor = dualtake.Monitor(model)
    for push in islice(chunks(drive, 1), 250):
        time.sleep(0.05)
        timed("rested", monitor.push, *push)
    names = {
        "sample": "step, from the sample that completes a window",
        "chunk": "step, with a whole second of samples taken in",
        "rested": "the same, after 50 ms of sleep each time",
    }
    for kind, times in taken.items():
        median, worst = np.percentile(times, [50, 99])
        print(f"{names[kind]}: median {median:.2f} ms, p99 {worst:.2f} ms, n = {len(times)}")


def command(model: Path, samples: list[Sample]) -> None:
    text = "".join(json.dumps(sample) + "\n" for sample in samples).encode()
    run = [sys.executable, "-m", "dualtake", "monitor", str(model)]
    ready, rates = [], []
    for _ in range(3):
        began = time.perf_counter()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(run, **pipes) as process:
            assert process.stderr.readline().startswith(b"Ready")
            ready.append(time.perf_counter() - began)
            output, _ = process.communicate(text)
        rates.append(len(samples) / (time.perf_counter() - began - ready[-1]))
        assert len(output.splitlines()) == LAP - 1
    print(f"ready after: median {np.median(ready):.2f} s of 3 runs")
    print(f"standard input, one sample a line: median {np.median(rates):,.0f} samples a second")


def round_trip(model: Path, samples: list[Sample], seconds: int, *options: str) -> None:
    """At a real ride's pace, from sending the sample that ends the tolerance to its prediction."""
    run = [sys.executable, "-m", "dualtake", "monitor", str(model), "--udp", "0", *options]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    sent: dict[int, float] = {}
    taken = []
    with subprocess.Popen(run, **pipes) as process, socket.socket(type=socket.SOCK_DGRAM) as link:
        try:
            while not (found := re.search(r"on 127.0.0.1:(\d+)", next(process.stderr))):
                pass
            link.connect(("127.0.0.1", int(found[1])))
            began = time.perf_counter()
            for sample in takewhile(lambda sample: sample["time"] < seconds, samples):
                data, due = json.dumps(sample).encode(), began + sample["time"]
                while select.select([link], [], [], max(due - time.perf_counter(), 0))[0]:
                    came, line = time.perf_counter(), json.loads(link.recv(2**16))
                    if line["probability"] is not None:
                        taken.append(1000 * (came - sent[round(line["time"])]))
                sent.setdefault(int(sample["time"] - TOLERANCE + 1e-6), time.perf_counter())
                link.send(data)
        finally:
            process.terminate()
    median, worst = np.percentile(taken, [50, 99])
    name = " ".join(["round trip over UDP", *options[:2]])
    print(f"{name}: median {median:.2f} ms, p99 {worst:.2f} ms, n = {len(taken)}")


def memory(model: Path, drive: Drive, hours: int) -> None:
    monitor, held = dualtake.Monitor(model), []
    tracemalloc.start()
    for index, push in enumerate(chunks(drive, 10, laps=hours * 3600 // LAP), start=1):
        monitor.push(*push)
        if index % 360 == 0:
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0] / 1024)
    tracemalloc.stop()
    print(
        f"memory held: {held[0]:,.0f} KiB after 1 h, {held[-1]:,.0f} KiB after {hours} h, "
        f"at most {max(held):,.0f} KiB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--hours", type=int, default=24, help="of the memory run; 0 skips it")
    parser.add_argument("--seconds", type=int, default=300, help="of each round-trip run, or 0")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model = options.model or Path(folder, "default.model")
        if not options.model:
            study = dualtake.simulate(Path(folder, "study"), participants=6, minutes=30)
            dualtake.train(study, model, source="car", target="scooter")
        print(dualtake.load_model(model))
        drive = simulate_recordings(participants=1, seed=1, minutes=120)[-1].load()
        known = dualtake.Monitor(model).channels
        drive = Drive({name: series for name, series in drive.channels.items() if name in known})
        samples = single_samples(drive)
        print(f"{len(drive.channels)} channels, {len(samples) / LAP:.0f} samples a second")
        command(model, samples)
        latency(model, drive, samples)
        if options.seconds:
            round_trip(model, samples, options.seconds)
            round_trip(model, samples, options.seconds, "--ui", "--record", f"{folder}/ride")
        if options.hours:
            memory(model, drive, options.hours)


if __name__ == "__main__":
    main()
