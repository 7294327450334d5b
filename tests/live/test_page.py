import json
import re
import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest

import dualtake
from dualtake.control.timeline import control_of
from dualtake.io.study.opening import open_study
from dualtake.live.page.saved import as_json
from dualtake.live.page.state import Heading, PageState
from dualtake.live.session import Session

pytest.importorskip("uvicorn")

MARKUP = "<img src=x onerror=alert(1)>"


def address_of(process):
    return re.search(r"http://\S+", process.stderr.readline())[0]


def get(address, path, headers=(), method="GET"):
    with closing(HTTPConnection(urlsplit(address).netloc, timeout=30)) as connection:
        connection.request(method, path, headers=dict(headers))
        response = connection.getresponse()
        return response.status, response.read()


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


def figures(page):
    names, values = (page.locator(f"#account {tag}").all_inner_texts() for tag in ("dt", "dd"))
    return dict(zip(names, values, strict=True))


def health(page, channel):
    return page.inner_text(f".sensor:has(.channel:text-is('{channel}')) .badge")


def test_the_page_follows_a_ride_to_its_end(start, page, model, drive, rows, tmp_path):
    process = start("--ui", "--mobility", "car", "--tolerance", "10", "--record", tmp_path)
    address, requests, errors = address_of(process), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.goto(address)
    page.wait_for_selector("#state.waiting")

    # The long tolerance keeps the pipe from turning stale while the page is being read.
    beats = np.arange(0, drive.end - 12, 0.01).tolist()
    ecg = [{"time": t, "ecg": np.exp(-(((t % 0.8 - 0.4) / 0.02) ** 2))} for t in beats]
    sent = sorted(
        [*ecg, *(row for row in rows if row["time"] < beats[-1])], key=lambda r: r["time"]
    )
    alarms = [line for line in dualtake.Monitor(model, "car").push(*sent) if line.alarm]
    end = alarms[-1].time
    sent = [row for row in sent if row["time"] <= end]
    odd = [{"time": end, "gaze_object": MARKUP, "ppg": None}, {"vx": 1}, {"time": end + 10}]
    process.send([*sent, *odd])
    line = process.read_until(lambda line: line["time"] == end)[-1]
    page.wait_for_selector(f"#clock:has-text('{end:.0f} s')")
    page.wait_for_selector(f"#sensors .value:has-text('{MARKUP}')")
    shown = page.inner_text("#probability")
    assert float(shown[:-1]) == pytest.approx(100 * line["probability"], abs=0.5)
    assert page.inner_text("#alarm") == f"Alarm raised at {end:.0f} s, at {shown}"
    assert page.inner_text("#state") == "ok"
    assert page.locator("img").count() == 0
    takeovers = (control_of(drive, model.plan.settings).takeovers().time <= end).sum()
    assert page.locator("#chart .alarm").count() == len(alarms)
    assert page.locator("#whole .takeover").count() == takeovers > 0
    assert page.locator("#chart .alarm.hit").count() == int(figures(page)["Hits"]) > 0
    assert page.locator("#chart .alarm.false").count() == int(figures(page)["False alarms"]) > 0
    assert page.locator("#effects tr").count() == len(model.modalities)
    assert [health(page, name) for name in ("vx", "ecg", "ppg")] == ["ok", "ok", "absent"]
    assert "Malformed messages: 1" in page.inner_text("#faults")
    for width, least in ((720, 560), (390, 280)):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator("#chart").bounding_box()["width"] > least
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not errors

    process.stdin.close()
    page.wait_for_selector("#state.ended")
    assert page.inner_text("#probability") == "–"
    assert page.locator("#sensors .badge.ok").count() == 0
    assert all(url.startswith(address) for url in requests)
    assert process.wait() == 0
    final, errors[:] = figures(page), []
    page.goto((tmp_path / "ride.html").as_uri())
    assert figures(page) == final
    assert page.locator("#events tbody tr").count() == int(final["Alarms"]) + takeovers
    assert page.locator("img").count() == len(errors) == 0
    assert len(open_study(tmp_path).recordings[0].load().channels["ecg"].time) == sum(
        "ecg" in row for row in sent
    )


def test_a_killed_monitor_is_disconnected_and_a_replay_names_its_drive(start, page, drive_path):
    process = start("--ui", "--replay", drive_path)
    page.goto(address_of(process))
    page.wait_for_selector("#sensors .badge.ok")
    assert page.inner_text("#name") == "P01/car/aggressive_silent"
    assert page.inner_text("#source") == "replay"
    process.kill()
    page.wait_for_selector("#state.disconnected")
    assert page.locator("#sensors .badge.ok").count() == 0


def watch(model, *steps):
    """The page's state after each step, which is some samples or seconds of silence."""
    settled = []
    monitor = dualtake.Monitor(model, "car", on_samples=lambda *samples: settled.append(samples))
    session, snapshots = Session(monitor, settled, len), []
    state = PageState(session, Heading("", "", False), served=True)
    session.observers.append(state)

    def source():
        for step in steps:
            if isinstance(step, int):
                session._publish(monitor.idle(step))
            else:
                yield from (monitor.reader.read([sample]) for sample in step)
            snapshots.append(json.loads(as_json(state.snapshot())))

    session.run(source(), lambda: False, real_time=False)
    return snapshots


def test_a_long_pause_loses_nothing(model, rows):
    before, paused, after = watch(
        model, [r for r in rows if r["time"] < 60.5], 125, [r for r in rows if r["time"] >= 60.5]
    )
    assert paused["line"]["state"] == "stale"
    assert {row["health"] for row in paused["sensors"]} == {"silent"}
    assert paused["recent"] == before["recent"]
    assert before["alarms"]
    assert after == watch(model, rows)[0]


def test_a_restart_is_named_with_the_account_before_it(model, rows):
    first, second = watch(model, rows, [row for row in rows if row["time"] < 15])
    assert (second["drive"], second["faults"]) == (2, {"restarts": 1})
    assert f"Alarms: {first['account']['alarms']} " in second["earlier"]
    assert second["now"] < 15


def test_a_lost_pedal_is_shown_and_one_that_is_sent_on_change_is_not(model, rows):
    lost = [row for row in rows if row["time"] < (20 if "throttle" in row else 40)]
    on_change = [row for row in lost if "throttle" not in row]
    on_change.insert(0, {"time": 0, "throttle": 0})
    for samples, health in ((lost, "silent"), (on_change, "ok")):
        (ride,) = watch(model, samples)
        assert {row["channel"]: row["health"] for row in ride["sensors"]}["throttle"] == health


def test_the_server_answers_only_its_own_page(model):
    from dualtake.live.page.server import serve

    state = PageState(
        Session(dualtake.Monitor(model), [], len), Heading("", "", False), served=True
    )
    with serve(state, 0) as address:
        port = urlsplit(address).port
        assert urlsplit(address).hostname == "127.0.0.1"
        assert json.loads(get(address, "/state", {"Origin": address[:-1]})[1])["line"] is None
        assert get(address, "/", {"Host": f"localhost:{port}"})[0] == 200
        for headers in (
            {"Host": f"elsewhere.example:{port}"},
            {"Host": "localhost.elsewhere.example"},
            {"Origin": "http://elsewhere.example"},
            {"Origin": f"http://127.0.0.1:{port + 1}"},
            {"Origin": "null"},
        ):
            assert get(address, "/state", headers)[0] == 403
        assert get(address, "/../server.py")[0] == 404
        assert get(address, "/state", method="POST")[0] == 405
        with pytest.raises(dualtake.InputError, match="cannot be opened"), serve(state, port):
            pass


def test_a_browser_that_never_reads_holds_up_nothing(start, rows, expected, assert_same):
    process = start("--ui", "--mobility", "car")
    port = urlsplit(address_of(process)).port
    with socket.create_connection(("127.0.0.1", port)) as stuck:
        stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stuck.sendall(b"GET /page.js HTTP/1.1\r\nHost: localhost\r\n\r\n" * 1000)
        output, messages = process.communicate("".join(json.dumps(row) + "\n" for row in rows))
    assert process.returncode == 0, messages
    assert_same(map(json.loads, output.splitlines()), expected)
