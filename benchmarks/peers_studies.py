"""Our contenders that need a simulated study or a trained model, kept in the working folder."""

import contextlib
import io
import os
import sys
import tempfile
from pathlib import Path

STEPS = 1200  # more than one timing takes


def study(participants, minutes, seed):
    import dualtake

    folder = Path(f"study-{participants}-{minutes}")
    return folder if folder.exists() else dualtake.simulate(folder, participants, seed, minutes)


def drive(minutes, seed):
    """Of a person whom no model has seen. A drive is about an eighth of their time."""
    return min(study(1, 8 * minutes, seed + 1).glob("*/car/*"))


def model(name, seed):
    import dualtake

    path = Path(f"{name}.dualtake")
    if not path.exists():
        dualtake.train(study(6, 40, seed), path, source="car", target="scooter", model=name)
    return path


def model_and_drive(size, seed):
    minutes, name = size
    return model(name, seed), drive(minutes, seed)


def uncached(compute):
    with tempfile.TemporaryDirectory() as os.environ["DUALTAKE_CACHE"]:
        return compute()


def command(*arguments):
    """It gives the command's last message."""
    from dualtake.cli import main

    def run():
        sys.argv[1:] = map(str, arguments)
        with contextlib.redirect_stderr(io.StringIO()) as said, contextlib.suppress(SystemExit):
            main()
        message = said.getvalue().splitlines()[-1]
        if not message.startswith("Wrote "):
            raise RuntimeError(message)
        return message.removeprefix("Wrote ").partition(", ")[0]

    return lambda: uncached(run)


def predict_command(size, seed):
    return command("predict", *model_and_drive(size, seed), "-o", "out.csv")


def predict_call(size, seed):
    import dualtake

    inputs = model_and_drive(size, seed)
    return lambda: f"{len(dualtake.predict(*inputs)):,} windows"


def features_command(participants, seed):
    return command("features", study(participants, 63, seed), "-o", "out.parquet")


def features_call(participants, seed):
    import dualtake

    folder = study(participants, 63, seed)
    return lambda: f"{len(uncached(lambda: dualtake.features(folder))):,} windows"


def step_dualtake(name, seed):
    """One second of every sensor goes in, and one prediction comes out."""
    import numpy as np

    import dualtake
    from dualtake.io.study.opening import open_study

    (recording,) = open_study(drive(STEPS // 60 + 5, seed)).recordings
    seconds = [{} for _ in range(STEPS)]
    for channel, (time, values, names, *_) in recording.load().channels.items():
        if names:
            values = np.array([*names, None])[np.nan_to_num(values, nan=-1).astype(int)]
        edges = time.searchsorted(np.arange(STEPS + 1) + 0.5)
        for chunks, first, stop in zip(seconds, edges, edges[1:], strict=False):
            chunk = chunks.setdefault(time[first:stop].tobytes(), {"time": time[first:stop]})
            chunk[channel] = values[first:stop]
    monitor = dualtake.Monitor(model(name, seed), "car")
    steps = (monitor.push(*chunks.values()) for chunks in seconds)
    for _ in range(60):  # fills the longest window
        next(steps)
    return lambda: f"{len(next(steps))} prediction"
