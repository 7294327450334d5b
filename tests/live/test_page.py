import json
import re
import shutil
import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

import dualtake
from dualtake.control.timeline import control_of
from dualtake.live.page.state import PageState

pytest.importorskip("uvicorn")

FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync"]
MARKUP = "<img src=x onerror=alert(1)>"


def address_of(process):
    return re.search(r"http://\S+", process.stderr.readline())[0]


def get(address, path, headers=(), method="GET"):
    with closing(HTTPConnection(urlsplit(address).netloc, timeout=30)) as connection:
        connection.request(method, path, headers=dict(headers))
        response = connection.getresponse()
        return response.status, response.read()


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=FLAGS)
        yield browser.new_page()
        browser.close()


def test_the_page_follows_a_ride(start, page, model, drive, rows, expected):
    process = start("--ui", "--mobility", "car", "--tolerance", "10")
    address, requests, errors = address_of(process), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.goto(address)
    page.wait_for_selector("#state.waiting")

    # The long tolerance keeps the pipe from turning stale while the page is being read.
    last = expected.drop_nulls().filter(expected.drop_nulls()["time"] < drive.end - 12)[-1]
    end = last["time"].item()
    sent = [row for row in rows if row["time"] <= end]
    process.send([*sent, {"time": end, "gaze_object": MARKUP, "ppg": None}, {"time": end + 10}])
    line = process.read_until(lambda line: line["time"] == end)[-1]
    page.wait_for_selector(f"#probability:text-is('{100 * line['probability']:.0f}%')")
    page.wait_for_selector(f"#sensors td:has-text('{MARKUP}')")
    assert page.inner_text("#state") == "ok"
    assert page.locator("img").count() == 0
    alarms = expected.filter(expected["time"] <= end)["alarm"].sum()
    takeovers = (control_of(drive, model.plan.settings).takeovers().time <= end).sum()
    assert page.locator("#chart circle.alarm").count() == alarms > 0
    assert page.locator("#chart line.takeover").count() == takeovers > 0
    assert page.locator("#chart line.threshold").count() == 1
    assert page.locator("#effects tr").count() == len(model.modalities)
    assert page.inner_text("#sensors tr:has-text('vx') .badge") == "ok"
    assert page.inner_text("#sensors tr:has-text('ppg') .badge") == "absent"
    assert page.get_attribute("#sensors tr:has-text('vx') path", "d").count("L") > 50
    assert not errors

    process.stdin.close()
    page.wait_for_selector("#state.disconnected")
    assert page.inner_text("#probability") == "–"
    assert all(url.startswith(address) for url in requests)


def test_the_server_answers_only_its_own_page(model):
    from dualtake.live.page.server import serve

    board = PageState(dualtake.Monitor(model))
    with serve(board, 0) as address:
        port = urlsplit(address).port
        assert urlsplit(address).hostname == "127.0.0.1"
        assert json.loads(get(address, "/state", {"Origin": address[:-1]})[1])["lines"] == []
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
        with pytest.raises(dualtake.InputError, match="cannot be opened"), serve(board, port):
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
