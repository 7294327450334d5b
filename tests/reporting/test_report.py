import base64
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
from matplotlib.figure import Figure

import dualtake
from dualtake.evaluation.results import saved_results
from dualtake.reporting.evaluated import Evaluated
from dualtake.reporting.sections import FIGURE_NAMES
from dualtake.reporting.shapes import short

STORED = Path(__file__).parents[1] / "stored"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html if isinstance(html, str) else html.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += "" if self.lasttag == "style" else data


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def stored(number, folder):
    shutil.copy(STORED / f"results-{number}.dualtake", folder / "results.dualtake")
    with saved_results(folder) as results:
        return Evaluated(results.facts, results.tables, pl.DataFrame(), None)


def test_the_page_is_one_file_that_is_marked_at_the_top(crowd):
    page = Page(crowd.report)
    assert all(link.startswith(("#", "data:image/svg+xml")) for link in page.links)
    assert page.text.index("Synthetic") < page.text.index("--as-published") < page.text.index("AUC")


def test_absent_parts_are_explained(crowd):
    text = Page(crowd.report).text
    for reason in ("There is one mobility", "no takeover request", "--routes", "--no-experiments"):
        assert reason in text


def test_names_stay_text(full, names):
    page, folder = Page(full.report), full.report.parent
    for shown in (page, Page(full._repr_html_())):
        assert "script" not in shown.tags
        assert "@<b>car" in shown.text
    images = [base64.b64decode(link.split(",")[1]) for link in page.links if link[0] == "d"]
    drawn = {text for image in images for text in ElementTree.fromstring(image).itertext()}
    assert drawn >= {short(name, 14) for name in names.values()}
    for path in folder.rglob("*.csv"):
        assert not re.search(r'(^|,)"?[=@]', path.read_text(encoding="utf-8"), re.MULTILINE)
    assert "=1+1" in pl.read_parquet(folder / "predictions.parquet")["participant"]


def test_figures_and_tables_are_numbered_and_each_figure_is_saved_three_ways(full):
    page = Page(full.report)
    for kind, tag in (("Figure", "figure"), ("Table", "table")):
        numbers = re.findall(rf"<b>{kind} (\d+)\.</b> \w", full.report.read_text(encoding="utf-8"))
        assert list(map(int, numbers)) == list(range(1, page.tags.count(tag) + 1))
    assert {"hot_spots", "takeover_times", "courses", "sweep"} < {*full.figures} < {*FIGURE_NAMES}
    assert {p.name for p in (full.report.parent / "figures").iterdir()} == {
        f"{name}.{kind}" for name in full.figures for kind in ("svg", "pdf", "csv")
    }
    assert not re.search(r"[−+-]0\.0+\b|\bnan\b|None", page.text)


@pytest.mark.parametrize(
    "term", ["average precision", "window", "eligible", "pooled", "the paper", "fold", "Holm"]
)
def test_a_term_is_defined_by_the_next_list_after_its_first_use(full, term):
    html = re.sub(r'src="[^"]*"', "", full.report.read_text(encoding="utf-8").split("<main>")[1])
    used = re.search(rf"\b{term}", html, re.IGNORECASE).start()
    between, definitions = re.match(r"(?s)(.*?)<dl(.*?)</dl>", html[used:]).groups()
    assert "<h2" not in between
    assert term.lower() in definitions.lower()


def test_each_figure_is_one_call_that_draws_on_the_given_axes(full):
    for name in full.figures:
        figure = Figure()
        other, ax = figure.subplots(1, 2)
        assert full.plot(name, ax=ax) is ax
        assert any(axes.has_data() for axes in figure.axes)
        assert not other.has_data()
    with pytest.raises(dualtake.InputError, match="calibration"):
        full.plot("calibrations")


def test_the_examples_show_the_threshold_of_the_run_that_the_findings_name(full):
    main, examples = full.metrics.row(0, named=True), full.tables["timelines"]
    assert examples.select("model", "regime").unique().rows() == [(main["model"], main["regime"])]
    assert f"{main['model']} (pooled) caught {main['caught']:.0%}" in " ".join(full.findings)
    passed = examples["probability"] > examples["threshold"]
    assert not (examples["alarm"] & ~passed).any()
    figure = Figure()
    full.plot("timelines", figure.subplots())
    assert "threshold" in figure.axes[-1].get_legend_handles_labels()[1]


def test_report_redraws_the_same_files_from_the_results_alone(crowd, tmp_path, run):
    for name in ("results.dualtake", "predictions.parquet"):
        shutil.copy(crowd.report.parent / name, tmp_path)
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/ablation.svg").write_text("from an earlier run")
    assert run("report", tmp_path)[0] == 0
    assert files(tmp_path) == files(crowd.report.parent)


def test_saving_changes_no_finding_and_no_table(full):
    with saved_results(full.report.parent) as results:
        again = Evaluated(results.facts, results.tables, pl.DataFrame(), None)
    assert again._repr_html_() == full._repr_html_()
    assert {n: t.shape for n, t in again.tables.items()} == {
        n: t.shape for n, t in full.tables.items()
    }


def test_results_of_format_1_open_whole_and_claim_nothing_new(tmp_path):
    result = stored(1, tmp_path)
    assert result.tables["script_baselines"]["auc"].item() == pytest.approx(0.41966, abs=1e-5)
    levels = result.tables["conditions"].filter(mobility="car").select("condition", "level")
    assert levels.rows() == [(n, level) for n in ("aggressive", "proactive") for level in "01"]
    earlier = "conditions roc precision_recall calibration people trade_off lead_times timelines"
    earlier += " regimes rounds ablation importance sweep differences"
    assert set(earlier.split()) <= set(result.figures)
    text = Page(dualtake.report(tmp_path)).text
    assert "the best model was adaptive" in text
    assert "followed the person's outcomes" not in text
    assert "at the same point" not in text


def test_results_of_format_2_open(tmp_path):
    result = stored(2, tmp_path)
    assert "skill beyond the script" in " ".join(result.findings)
    assert {"script", "first_minutes", "hot_spots", "courses"} <= set(result.figures)
    for name in result.figures:
        result.plot(name, Figure().subplots())


def test_a_report_may_lie_in_its_study(planted, tmp_path):
    for (name,), drive in planted(3, ["car"]).partition_by("participant", as_dict=True).items():
        (tmp_path / name / "car").mkdir(parents=True)
        drive.select("time", "steering", "brake").write_csv(tmp_path / name / "car/one.csv")
    before = dualtake.features(tmp_path)
    choices = {"models": "trees", "folds": 3, "routes": True, "experiments": False}
    text = Page(dualtake.evaluate(tmp_path, tmp_path / "out", **choices).report).text
    assert "no speed channel" in text
    assert "`route`" in text
    line = '{"time": 1.0, "probability": null, "alarm": false, "state": "warming_up"}\n'
    (tmp_path / "live.jsonl").write_text(line)
    assert dualtake.features(tmp_path).equals(before)
