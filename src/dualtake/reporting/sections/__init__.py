"""The sections of the report, in order. Each module has one, with the drawing of its figures."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from dualtake.reporting.blocks import Block
from dualtake.reporting.sections import (
    alarms,
    courses,
    data,
    development,
    differences,
    methods,
    models,
    requests,
    roads,
    script,
    sensors,
    takeovers,
    transfer,
)
from dualtake.reporting.subject import Subject


class Section(NamedTuple):
    """`findings` are its sentences for the top of the page."""

    title: str
    blocks: Callable[[Subject], Iterable[Block]]
    findings: Callable[[Subject], Iterable[str]] = lambda _: ()

    @property
    def anchor(self) -> str:
        return self.title.lower().replace(" ", "-")


SECTIONS = (
    Section("Prediction", models.blocks, models.findings),
    Section("Alarms", alarms.blocks, alarms.findings),
    Section("Beyond the script", script.blocks, script.findings),
    Section("Requests", requests.blocks, requests.findings),
    Section("Known and new roads", roads.blocks, roads.findings),
    Section("Transfer", transfer.blocks, transfer.findings),
    Section("Starting out", development.blocks, development.findings),
    Section("The takeovers", takeovers.blocks, takeovers.findings),
    Section("Sensors and features", sensors.blocks, sensors.findings),
    Section("Differences between mobilities", differences.blocks),
    Section("The data", data.blocks, data.findings),
    Section("Methods", methods.blocks),
)

FIGURE_NAMES = (
    *("roc", "precision_recall", "calibration", "people", "trade_off", "lead_times", "timelines"),
    *("script", "hot_spots", "regimes", "regimes_precision", "rounds", "first_minutes", "riders"),
    *("conditions", "takeover_times", "ablation", "importance", "sweep", "differences"),
    *courses.NAMES,
)
