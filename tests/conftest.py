import os
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
]
BROWSER_FLAGS += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    if not os.environ.get("DUALTAKE_DATA"):
        pytest.skip("DUALTAKE_DATA is unset")
    return Path(os.environ["DUALTAKE_DATA"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DUALTAKE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def run(monkeypatch, capsys):
    """Run the command in this process, and give its status and its messages."""
    from dualtake.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["dualtake", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, capsys.readouterr().err

    return run


@pytest.fixture(scope="session")
def planted():
    """Makes a synthetic long table in which only the `cue` channels foretell a takeover."""

    def planted(people=6, mobilities=("car", "scooter"), cues=("steering",), seconds=150, seed=0):
        random, drives = np.random.default_rng(seed), []
        time = np.arange(0, seconds, 0.5)
        for person in range(people):
            for mobility in mobilities:
                onsets = np.cumsum(8 + random.exponential(12, seconds // 8)).round() + 0.5
                ahead = onsets[None, :] - time[:, None]
                coming = ((ahead > 0) & (ahead <= 3)).any(axis=1)
                channels = {"steering": (0, 0.1), "vx": (8, 1), "hr": (70, 3)}
                values = {
                    name: level
                    + unit * (random.normal(size=len(time)) + 1.5 * coming * (name in cues))
                    for name, (level, unit) in channels.items()
                }
                keys = {"participant": f"P{person}", "mobility": mobility, "drive": "one"}
                brake = np.isin(time, onsets) * 1.0
                drives.append(pl.DataFrame(keys | {"time": time, "brake": brake} | values))
        return pl.concat(drives)

    return planted
