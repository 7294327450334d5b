"""The report of an evaluation: one page that needs no network, with its figures beside it."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from itertools import count, groupby
from pathlib import Path
from typing import Any

from dualtake.reporting.blocks import Absent, Block, Folded, Table, flattened
from dualtake.reporting.charts import Chart
from dualtake.reporting.pages import render
from dualtake.reporting.sections import FIGURE_NAMES, SECTIONS
from dualtake.reporting.subject import Subject
from dualtake.reporting.summary import summary
from dualtake.reporting.terms import Term, terms
from dualtake.support.outputs import csv_bytes, write_bytes

PAGE, METRICS, FIGURES = "report.html", "metrics.csv", "figures"
Part = tuple[str, Any]  # a kind that the template knows, and its content


def draw_report(subject: Subject) -> dict[str, bytes]:
    """Every file by its path, the page last. Nothing is written until all of it is drawn."""
    sections = {section: list(section.blocks(subject)) for section in SECTIONS}
    blocks = list(flattened(block for own in sections.values() for block in own))
    files, images = {METRICS: csv_bytes(subject.tables["metrics"])}, {}
    for chart in (block for block in blocks if isinstance(block, Chart)):
        contents = chart.images() | {"csv": csv_bytes(chart.numbers)}
        files |= {f"{FIGURES}/{chart.name}.{kind}": content for kind, content in contents.items()}
        # As images, figures can run no script, and their ids cannot clash.
        images[chart.name] = b64encode(contents["svg"]).decode()
    undefined, top = list(terms(subject)), summary(subject)
    opening = [top.scope, *top.warnings, *(text for _, text in top.findings)]
    page = render(
        "report.html",
        summary=top,
        first_terms=_introduced(" ".join(opening), undefined),
        sections={s: parts for s, own in sections.items() if (parts := [*_parts(own, undefined)])},
        absent=[block for block in blocks if isinstance(block, Absent)],
        images=images,
        figure_numbers=count(1),
        table_numbers=count(1),
    )
    return files | {PAGE: page.encode(errors="replace")}


def write_report(files: dict[str, bytes], folder: Path) -> Path:
    for name, content in files.items():
        write_bytes(folder / name, content)
    # An earlier run's figures must not pass for this one's.
    for name in FIGURE_NAMES:
        for path in (f"{FIGURES}/{name}.{kind}" for kind in ("svg", "pdf", "csv")):
            if path not in files:
                (folder / path).unlink(missing_ok=True)
    return folder / PAGE


def _parts(blocks: Iterable[Block], undefined: list[Term]) -> Iterator[Part]:
    """Each block with the terms that it brings in. Charts that follow each other share a row."""
    present = (block for block in blocks if not isinstance(block, Absent))
    for is_chart, run in groupby(present, lambda block: isinstance(block, Chart)):
        for together in [list(run)] if is_chart else ([block] for block in run):
            if isinstance(first := together[0], Folded):
                # A reader may leave it closed, so what it defines is defined again outside.
                if inner := list(_parts(first.blocks, undefined.copy())):
                    yield "Folded", (first.title, inner)
                continue
            yield type(first).__name__, together if is_chart else first
            if new := _introduced(" ".join(map(_words, together)), undefined):
                yield "Terms", new


def _words(block: Block) -> str:
    if isinstance(block, Table):
        return " ".join((block.caption, *block.header, *(c for row in block.rows for c in row)))
    if isinstance(block, Chart):
        labels = (block.numbers[n].unique() for n in ("run", "label") if n in block.numbers)
        return " ".join((block.caption, *(str(label) for column in labels for label in column)))
    return str(block)


def _introduced(text: str, undefined: list[Term]) -> list[Term]:
    """Take from `undefined` the terms that the text uses, and those that their meanings use."""
    new: list[Term] = []
    for term in reversed(undefined.copy()):
        if term.is_in(text):
            undefined.remove(term)
            new.insert(0, term)
            text += " " + term.meaning
    return new
