import inspect
import re
import shlex
from pathlib import Path

import pytest
import typer
from matplotlib import pyplot

import dualtake
from dualtake.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def run_page(tmp_path, monkeypatch):
    """Run a page's examples in order, and give the names that they define."""
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")

    def run_page(name):
        page, names = (ROOT / "docs" / name).read_text(encoding="utf-8"), {}
        for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
            exec(example, names)
        return names

    yield run_page
    pyplot.close("all")


def test_the_tutorial_leads_from_raw_files_to_live_predictions(run_page):
    names = run_page("tutorial.md")
    simulated = dualtake.takeovers(names["simulated"], inputs=["brake", "automation"])
    assert len(names["takeovers"]) == (simulated["mobility"] == "car").sum()
    assert set(names["takeovers"]["style"]) == {"aggressive", "defensive"}
    assert Path("results/report.html").exists()
    assert sum(prediction.state == "ok" for prediction in names["predictions"]) > 60


def test_the_python_examples_run(run_page):
    names = run_page("python.md")
    assert "steering_reversals" in names["model"].features
    assert "linear" in names["result"].metrics["model"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_parse(page):
    text = page.read_text(encoding="utf-8")
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
    commands = typer.main.get_command(app).commands
    for line in re.findall(r"^ *dualtake (.*?)(?: [|<>].*)?$", text, re.MULTILINE):
        name, *arguments = shlex.split(line, comments=True)
        commands[name].make_context(name, arguments)


@pytest.mark.parametrize("name", dualtake.__all__)
def test_every_public_name_has_an_example_and_names_its_parameters(name):
    public = getattr(dualtake, name)
    assert ">>>" in public.__doc__
    if inspect.isfunction(public):
        words = set(re.findall(r"\w+", public.__doc__))
        assert inspect.signature(public).parameters.keys() <= words
