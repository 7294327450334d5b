"""Every datagram here goes to a monitor that the test itself started on 127.0.0.1."""

import json
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from queue import Queue
from threading import Event

import pytest

import dualtake
from dualtake.live import clock_jump
from dualtake.live.sources import udp

DOCS = (Path(__file__).parents[2] / "docs" / "live.md").read_text(encoding="utf-8")


@contextmanager
def listening(model, **options):
    """Yields the monitor's port, and the future of its summary."""
    said, stop = Queue(), Event()
    quiet = {"on_prediction": lambda _: None, "on_message": said.put, "stop": stop}
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(dualtake.monitor, model, udp=0, **quiet, **options)
        try:
            while not (
                found := re.search(r"datagrams on 127\.0\.0\.1:(\d+)", said.get(timeout=60))
            ):
                pass
            yield int(found[1]), run
        finally:
            stop.set()


@pytest.fixture
def sender():
    with ExitStack() as stack:

        def connect(port):
            link = stack.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
            link.connect(("127.0.0.1", port))
            link.settimeout(30)
            return link

        yield connect


def send(link, **sample):
    link.send(json.dumps(sample).encode())


def waiting(link):
    link.setblocking(False)
    found = []
    with pytest.raises(BlockingIOError):  # noqa: PT012
        while True:
            found.append(json.loads(link.recv(2**16)))
    return found


def test_two_senders_feed_one_ride_and_only_they_get_each_prediction(model, sender):
    vehicle = [{"time": t / 4, "vx": 5 + t % 5, "brake": 0} for t in range(1, 65)]
    skin = [{"time": t / 4, "eda": 3 + t / 100} for t in range(1, 65)]
    reference = dualtake.Monitor(model, tolerance=1)
    expected = [line.to_dict() for line in reference.push(*vehicle, *skin)]
    vehicle[20], vehicle[21] = vehicle[21], vehicle[20]
    with listening(model, tolerance=1) as (port, run):
        simulator, wristband, stranger = sender(port), sender(port), sender(port)
        for junk in (b"hello", b"{}", b'{"time": 0.25, "gear": 1}'):
            stranger.send(junk)
        for one, other in zip(vehicle, skin, strict=True):
            simulator.send(json.dumps(one).encode() + b"\0\0")
            for _ in range(1 + (other["time"] <= 10)):
                send(wristband, **other)
        for link in (simulator, wristband):
            assert [json.loads(link.recv(2**16)) for _ in expected] == expected
    assert not waiting(stranger)
    assert run.result().faults == {"repeated": 40, "malformed": 2}


def test_replies_and_senders_are_bounded(model, sender, monkeypatch):
    monkeypatch.setattr(udp, "MOST_SENDERS", 2)
    monkeypatch.setattr(udp, "MOST_REPLIES", 5)
    with listening(model, tolerance=1) as (port, _):
        first, second, third = (sender(port) for _ in range(3))
        for link in (first, second, third):
            send(link, time=0, vx=5)
        send(third, time=list(range(1, 101)), vx=[5, 6] * 50)
        assert [json.loads(first.recv(2**16))["time"] for _ in range(5)] == [95, 96, 97, 98, 99]
    assert not waiting(third)


def test_samples_far_from_the_clock_are_not_held_without_bound(model, monkeypatch):
    monkeypatch.setattr(clock_jump, "_MOST_SAMPLES", 5000)
    monitor = dualtake.Monitor(model)
    monitor.push(time=0, vx=5)
    for _ in range(50):
        monitor.push(time=[1e6] * 1000, vx=[5] * 1000)
    assert monitor.counts["stray"] >= 44_000


def test_a_port_in_use_is_refused(model):
    with listening(model) as (port, _), pytest.raises(dualtake.InputError, match="free port"):
        dualtake.monitor(model, udp=port)


def test_the_python_client_in_the_docs(model, monkeypatch, capsys):
    (client,) = (b for b in re.findall(r"```python\n(.*?)```", DOCS, re.DOTALL) if "socket" in b)
    pause = time.sleep
    monkeypatch.setattr(time, "sleep", lambda seconds: pause(seconds / 20))
    with listening(model) as (port, _):
        assert client.count("9000") == 1
        exec(client.replace("9000", str(port)), {})
    assert "degraded" in capsys.readouterr().out
