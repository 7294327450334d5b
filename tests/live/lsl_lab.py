"""A lab on LSL: a simulator, a wristband that drops out, and the monitor between them.

test_lsl.py runs this in a network namespace of its own. It prints what it saw, as JSON.
"""

import json
import socket
import subprocess
import sys
import time
from threading import Thread


def outlet(name, kind, labels, unit="", form="float32"):
    info = pylsl.StreamInfo(name, kind, max(len(labels), 1), 0, form, "")
    if labels:
        info.set_channel_labels(labels)
        info.set_channel_units([unit, *["none"] * (len(labels) - 1)])
    return pylsl.StreamOutlet(info)


def run_until(wanted):
    """Keep all outlets sending until the monitor writes a line like that."""
    seen, deadline = len(lines), time.monotonic() + 60
    while not any(map(wanted, lines[seen:])):
        if time.monotonic() > deadline:
            raise TimeoutError(lines[-5:])
        for stream, sample in outlets.values():
            stream.push_sample(sample)
        time.sleep(0.02)


def having(*sensors):
    return lambda line: line["probability"] and not set(sensors) & set(line["missing"])


def wristband():
    return outlet("Wrist", "GSR", []), [4.0]


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "not in a namespace of its own"
    import pylsl

    model, folder = sys.argv[1:]
    outlets = {
        "sim": (outlet("Sim", "", ["vx", "gear", "Brake"], "km/h"), [18.0, 3.0, 0.0]),
        "eyes": (outlet("gaze_object", "", [], form="string"), ["road"]),
        "wrist": wristband(),
    }
    command = [sys.executable, "-m", "dualtake", "monitor", model, "--lsl", "--outlet"]
    monitor = subprocess.Popen([*command, "--record", folder], stdout=subprocess.PIPE)
    lines = []
    reader = Thread(target=lambda: [lines.append(json.loads(line)) for line in monitor.stdout])
    reader.start()
    try:
        run_until(having("vx", "eda", "gaze_object"))
        inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", "DualTake", timeout=30)[0])
        inlet.open_stream(30)
        del outlets["wrist"]
        run_until(lambda line: having("vx")(line) and "eda" in line["missing"])
        outlets["wrist"] = wristband()
        run_until(having("vx", "eda"))
        samples, stamps = inlet.pull_chunk(0.1)
        outlets.clear()
        run_until(lambda line: line["state"] == "stale")
        monitor.terminate()
        monitor.wait(30)
    finally:
        monitor.kill()
        reader.join()
    seen = {"status": monitor.wait(), "lines": lines, "samples": samples, "stamps": stamps}
    print(json.dumps(seen))
