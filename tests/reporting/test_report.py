import base64
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest

import dualtake

HOSTILE = {"P0": "<script>alert(1)</script>", "P1": "=1+1", "P2": r"$\frac$", "P3": "007"}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def folder(planted, tmp_path_factory):
    study = planted(seconds=80).with_columns(
        pl.col("participant").replace(HOSTILE),
        pl.col("mobility").replace("car", "@<b>car"),
        aggressive=pl.col("time") > 40,
    )
    folder = tmp_path_factory.mktemp("report")
    choices = {"models": "speed,tradaboost", "folds": 2, "synthetic": True, "as_published": True}
    dualtake.evaluate(study, folder, target="scooter", horizons=[2], **choices)
    return folder


def test_the_page_is_one_file_that_is_marked_at_the_top(folder):
    page = Page(folder / "report.html")
    assert all(link.startswith(("#", "data:image/svg+xml")) for link in page.links)
    assert (
        page.text.index("Synthetic") < page.text.index("--as-published") < page.text.index("best")
    )
    assert "The model uses only one modality" in page.text


def test_names_stay_text(folder):
    page = Page(folder / "report.html")
    assert "script" not in page.tags
    assert "@<b>car" in page.text
    images = [base64.b64decode(link.split(",")[1]) for link in page.links if link[0] == "d"]
    drawn = {text for image in images for text in ElementTree.fromstring(image).itertext()}
    assert drawn >= set(HOSTILE.values())
    for path in folder.rglob("*.csv"):
        assert not re.search(r'(^|,)"?[=@]', path.read_text(encoding="utf-8"), re.MULTILINE)
    assert "=1+1" in pl.read_parquet(folder / "predictions.parquet")["participant"]


def test_each_figure_is_saved_three_ways(folder):
    names = {path.stem for path in (folder / "figures").iterdir()}
    assert len(names) == Page(folder / "report.html").text.count("Figure ") - 3  # the paper's
    assert {"conditions", "differences", "rounds", "roc", "sweep"} <= names
    assert {p.name for p in (folder / "figures").iterdir()} == {
        f"{name}.{kind}" for name in names for kind in ("svg", "pdf", "csv")
    }


def test_report_redraws_the_same_files_from_the_results_alone(folder, tmp_path, run):
    for name in ("results.dualtake", "predictions.parquet"):
        shutil.copy(folder / name, tmp_path)
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/ablation.svg").write_text("from an earlier run")
    assert run("report", tmp_path)[0] == 0
    assert files(tmp_path) == files(folder)


def test_results_of_format_1_still_open(tmp_path):
    shutil.copy(
        Path(__file__).parents[1] / "stored/results-1.dualtake", tmp_path / "results.dualtake"
    )
    assert "the best model was adaptive" in Page(dualtake.report(tmp_path)).text


def test_one_mobility_says_why_sections_are_absent_and_its_report_may_lie_in_the_study(
    planted, tmp_path
):
    for (name,), drive in planted(3, ["car"]).partition_by("participant", as_dict=True).items():
        (tmp_path / name / "car").mkdir(parents=True)
        drive.select("time", "steering", "brake").write_csv(tmp_path / name / "car/one.csv")
    before = dualtake.features(tmp_path)
    result = dualtake.evaluate(tmp_path, tmp_path / "out", models="trees", folds=3, routes=True)
    text = Page(result.report).text
    for reason in ("There is one mobility", "no speed channel", "no driving style", "`route`"):
        assert reason in text
    line = '{"time": 1.0, "probability": null, "alarm": false, "state": "warming_up"}\n'
    (tmp_path / "live.jsonl").write_text(line)
    assert dualtake.features(tmp_path).equals(before)
