"""The report of an evaluation: one page that needs no network, with its figures beside it."""

from base64 import b64encode
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from dualtake.evaluation.results import Results
from dualtake.reporting import prose
from dualtake.reporting.blocks import Block
from dualtake.reporting.charts import HALF, Chart
from dualtake.reporting.pages import render
from dualtake.reporting.sections import SECTIONS
from dualtake.support.outputs import csv_bytes, write_bytes

PAGE, METRICS, FIGURES = "report.html", "metrics.csv", "figures"
_OPTIONAL = (
    "conditions",
    "lead_times",
    "regimes",
    "riders",
    "rounds",
    "ablation",
    "importance",
    "sweep",
    "differences",
)


def draw_report(results: Results) -> dict[str, bytes]:
    """Every file by its path, the page last. Nothing is written until all of it is drawn."""
    sections = {title: list(section(results)) for title, section in SECTIONS.items()}
    files = {METRICS: csv_bytes(results.tables["metrics"])}
    charts = [block for blocks in sections.values() for block in blocks if isinstance(block, Chart)]
    for chart in charts:
        for kind, content in (chart.images() | {"csv": csv_bytes(chart.numbers)}).items():
            files[f"{FIGURES}/{chart.name}.{kind}"] = content
    page = render(
        "report.html",
        facts=results.facts,
        scope=prose.scope(results.facts),
        warnings=list(prose.warnings(results)),
        findings=list(prose.findings(results)),
        sections={title: list(_runs_of_kind(blocks)) for title, blocks in sections.items()},
        # As images, figures can run no script, and their ids cannot clash.
        images={c.name: b64encode(files[f"{FIGURES}/{c.name}.svg"]).decode() for c in charts},
        numbers={chart.name: number for number, chart in enumerate(charts, 1)},
        half=HALF,
    )
    return files | {PAGE: page.encode(errors="replace")}


def write_report(files: dict[str, bytes], folder: Path) -> Path:
    for name, content in files.items():
        write_bytes(folder / name, content)
    # An earlier run's figures must not pass for this one's.
    for name in _OPTIONAL:
        for path in (f"{FIGURES}/{name}.{kind}" for kind in ("svg", "pdf", "csv")):
            if path not in files:
                (folder / path).unlink(missing_ok=True)
    return folder / PAGE


def _runs_of_kind(blocks: list[Block]) -> Iterator[tuple[str, list[Block]]]:
    """Charts that follow each other share a row."""
    return ((kind, list(run)) for kind, run in groupby(blocks, lambda b: type(b).__name__))
