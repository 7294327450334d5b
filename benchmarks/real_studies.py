"""What the accuracy benchmarks share: the real studies, and scoring a recipe on them."""

import os
import sys
from functools import cache
from pathlib import Path

from dualtake.api.opening import opened
from dualtake.dataset.table import build_windows
from dualtake.evaluation.protocol import Protocol
from dualtake.extraction.plan import FeaturePlan
from dualtake.support.workers import Workers
from dualtake.training.recipes import EXTENDED

ROLES = {"car-scooter": (("car",), "scooter"), "physiology": ((), "car")}


def folder(study: str) -> Path:
    if "DUALTAKE_DATA" not in os.environ:
        sys.exit("Set DUALTAKE_DATA to the folder that holds car-scooter and physiology.")
    return Path(os.environ["DUALTAKE_DATA"]) / study


@cache
def protocol_of(study: str, **settings: float) -> Protocol:
    sources, target = ROLES[study]
    found = opened(folder(study), settings)
    windows = build_windows(
        found, FeaturePlan(found.settings, EXTENDED), Workers(), sources=sources
    )
    return Protocol(windows, sources, target, folds=5)


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|")
    print(flush=True)
