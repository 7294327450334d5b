import numpy as np
import pandas as pd
import polars as pl
import pytest

import dualtake

LONG = "<img src=x onerror=alert(1)>" + "n" * 60


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """25 drives lack EDA, the last brakes throughout, and two files are cut short."""
    folder, time = tmp_path_factory.mktemp("study"), np.arange(161) / 4
    for number in range(40):
        wave = np.sin(time + number)
        brake = time < 39 if number == 39 else abs(time - 20) < 1
        eda = 5 + wave + (np.nan if number < 25 else 0)
        path = folder / f"P{number:02}/car/{LONG if number == 0 else 'city'}.parquet"
        path.parent.mkdir(parents=True)
        frame = pl.DataFrame({"time": time, "vx": 9 + wave, "eda": eda, "brake": 1.0 * brake})
        frame.write_parquet(path)
        if number in (30, 31):
            path.write_bytes(path.read_bytes()[:200])
    return folder


@pytest.fixture(scope="module")
def checked(study):
    return dualtake.check(study, study.parent / "check.html")


def test_the_terminal_says_each_cause_once_with_the_worst_first(checked):
    text = str(checked)
    assert [p.stops for p in checked.problems[:3]] == [True, True, False]
    order = ["Stops a run", "P30/car/city", "P31/car/city", "P39/car/city", "Harmless"]
    assert sorted(order, key=text.index) == order
    assert text.count("no usable sample") == 1
    assert "eda: no usable sample (25 drives of 25 people)" in text


def test_a_frame_shows_in_a_notebook_and_its_advice_is_about_frames():
    frame = pd.DataFrame({"drive": LONG, "time": range(30), "hr": 70})
    result = dualtake.check(frame)
    html = result._repr_html_()
    assert "hr is a flat line at 70" in html
    assert "drop its column" in result.problems[0].fix
    assert not any(part in html for part in ("<img", "<script", "<style", "href", "study.toml"))


def test_the_page_replaces_only_its_like(tmp_path):
    frame, path = pl.DataFrame({"time": [0, 1], "vx": [1, 2]}), tmp_path / "page.html"
    dualtake.check(frame, path)
    dualtake.check(frame, path)
    path.write_text("<title>My notes</title>")
    with pytest.raises(dualtake.InputError):
        dualtake.check(frame, path)
    assert path.read_text() == "<title>My notes</title>"


def test_in_a_browser(study, checked, browser):
    page, errors = browser.new_page(viewport={"width": 640, "height": 900}), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.goto((study.parent / "check.html").as_uri())
    listed = page.locator(".drive:visible b")

    assert listed.count() == 20
    assert [title[:3] for title in listed.all_inner_texts()[:3]] == ["P30", "P31", "P39"]
    page.click("#more")
    assert listed.count() == 40
    page.fill("#name", "p35 CITY")
    assert listed.all_inner_texts() == ["P35/car/city"]
    page.click("text=25 drives of 25 people")
    assert page.inner_text("#shown") == "Showing 20 of 25 that fit the filter."
    page.click(".cause a:text('P39/car/city')")
    assert page.locator(".drive:target .trace:visible").count() == 3
    assert page.locator(".drive:target .axis").inner_text().split() == ["0", "10", "20", "30"]

    page.fill("#name", "")
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 640
    # The text of an A4 page with margins of 2.5 cm is this wide.
    page.set_viewport_size({"width": 604, "height": 900})
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") == 604
    assert (page.locator("img").count(), errors) == (0, [])
