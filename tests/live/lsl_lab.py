"""A lab on LSL: a simulator, a wristband that drops out, an eye tracker, and the monitor.

test_lsl.py runs this in a network namespace of its own. It prints what it saw, as JSON.
Further arguments are a command that runs the eye tracker as if on another computer.
"""

import json
import re
import socket
import subprocess
import sys
import time
from threading import Thread
from urllib.request import ProxyHandler, build_opener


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


def health_on_page(channel):
    with build_opener(ProxyHandler({})).open(f"{address[1]}state", timeout=30) as answer:
        return next(s["health"] for s in json.load(answer)["sensors"] if s["channel"] == channel)


def wristband():
    return outlet("Wrist", "GSR", []), [4.0]


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "not in a namespace of its own"
    import pylsl

    if sys.argv[1] == "eyes":
        eyes = outlet("gaze_object", "", [], form="string")
        print(pylsl.local_clock(), flush=True)
        while True:
            eyes.push_sample(["road"])
            time.sleep(0.02)

    model, folder, *elsewhere = sys.argv[1:]
    tracker = subprocess.Popen(
        [*elsewhere, sys.executable, __file__, "eyes"], stdout=subprocess.PIPE
    )
    ahead = float(tracker.stdout.readline()) - pylsl.local_clock()
    outlets = {
        "sim": (outlet("Sim", "", ["vx", "gear", "Brake"], "km/h"), [18.0, 3.0, 0.0]),
        "wrist": wristband(),
    }
    command = [sys.executable, "-m", "dualtake", "monitor", model, "--lsl", "--outlet"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    monitor = subprocess.Popen([*command, "--ui", "--record", folder], **pipes)
    while not (address := re.search(r"page is at (\S+)", next(monitor.stderr))):
        pass
    Thread(target=lambda: sys.stderr.writelines(monitor.stderr)).start()
    lines, skin = [], []
    reader = Thread(target=lambda: [lines.append(json.loads(line)) for line in monitor.stdout])
    reader.start()
    try:
        run_until(having("vx", "eda", "gaze_object"))
        skin.append(health_on_page("eda"))
        inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", "DualTake", timeout=30)[0])
        inlet.open_stream(30)
        source_id = inlet.info(30).source_id()
        del outlets["wrist"]
        run_until(lambda line: having("vx")(line) and "eda" in line["missing"])
        run_until(lambda _: True)
        skin.append(health_on_page("eda"))
        outlets["wrist"] = wristband()
        run_until(having("vx", "eda"))
        skin.append(health_on_page("eda"))
        samples, stamps = inlet.pull_chunk(0.1)
        outlets.clear()
        tracker.kill()
        run_until(lambda line: line["state"] == "stale")
        monitor.terminate()
        monitor.wait(30)
    finally:
        monitor.kill()
        tracker.kill()
        reader.join()
    seen = {"status": monitor.wait(), "lines": lines, "samples": samples, "stamps": stamps}
    seen |= {"skin": skin, "ahead": ahead, "source_id": source_id}
    print(json.dumps(seen))
