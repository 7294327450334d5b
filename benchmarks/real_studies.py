"""What the benchmarks on real studies share."""

import os
import sys
from pathlib import Path


def folder(study: str) -> Path:
    if "DUALTAKE_DATA" not in os.environ:
        sys.exit("Set DUALTAKE_DATA to the folder that holds the real studies.")
    return Path(os.environ["DUALTAKE_DATA"]).resolve() / study


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|")
    print(flush=True)
