"""Which files of a study's folder are recordings, and whose they are."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from dualtake.core.errors import InputError
from dualtake.core.settings import RESULTS_FILE
from dualtake.io.assembly.readers import Part, holds_samples, identify, is_archive, sensor_columns
from dualtake.io.devices import DEVICES, has_data_suffix, is_companion
from dualtake.io.files import File, is_litter, may_be_data, reading
from dualtake.io.patterns import match
from dualtake.io.schema import PLAIN, TAKEOVERS, StudyFile
from dualtake.io.tables.cells import Sheet

Fields = dict[str, str]
_OURS = re.compile(r"frames\.csv|.*\.(toml|dualtake|html?)", re.IGNORECASE)


class Found(NamedTuple):
    """A part, with what its path and its columns say of it. `fields` is None if nothing does."""

    part: Part
    fields: Fields | None


def walk(folder: Path, above: tuple[str, ...] = ()) -> Iterator[str]:
    """Every file below a folder, as a path with forward slashes. Links are followed."""
    real = os.path.realpath(folder)
    if real in above:
        return
    with reading(folder, "a folder"), os.scandir(folder) as scan:
        entries = sorted((e.name, e.is_dir(), e.is_file() or e.is_symlink()) for e in scan)
    for name, is_folder, is_file in entries:
        if is_litter(name):
            continue
        if is_folder:
            yield from (f"{name}/{path}" for path in walk(folder / name, (*above, real)))
        elif is_file:
            yield name


def find_files(root: Path, paths: list[str], config: StudyFile) -> tuple[list[Found], list[str]]:
    """The recordings, and the other files of which neither study.toml nor a device knows."""
    reports = [path.removesuffix(RESULTS_FILE) for path in paths if path.endswith(RESULTS_FILE)]
    written = tuple(folder + name for folder in reports for name in ("metrics.csv", "figures/"))
    others = [*config.exclude, *_auxiliary(config)]
    found, unknown = [], []
    for path in paths:
        if path.startswith(written) or any(match(pattern, path) is not None for pattern in others):
            continue
        claims = _claims(path, config)
        named = any(path.lower().endswith(_ending(pattern)) for _, pattern, _ in claims)
        file = File(root / path)
        if not any(pattern.lower().endswith(file.name.lower()) for _, pattern, _ in claims):
            if is_companion(file) or _is_ours(file):
                continue
            if not (named or has_data_suffix(path) or _is_log(file, config)):
                unknown.append(path)
                continue
        laid_out = next((f for p in config.layout if (f := match(p, path)) is not None), None)
        if laid_out and laid_out.get("drive") == file.path.stem and _is_one_signal(file):
            laid_out = None  # one signal of an export is no drive
        found += [Found(Part(file.path, name), f or laid_out) for name, _, f in claims]
        if not claims or (laid_out and _takeovers_among_samples(file, claims)):
            found.append(Found(Part(file.path), laid_out))
    return found, unknown


def _is_one_signal(file: File) -> bool:
    return any(device.file_per_signal and device.recognise(file) for device in DEVICES.values())


def _auxiliary(config: StudyFile) -> list[str]:
    """Files that study.toml names for other ends."""
    masks = config.masks
    names = [config.drives_file, *(source.dbc for source in config.sources.values())]
    names += [masks.times, masks.path, masks.ego_mask] if masks else []
    return [re.sub(r"\{\w+\}", "*", name) for name in names if name]


def _claims(path: str, config: StudyFile) -> list[tuple[str, str, Fields]]:
    """Each source whose `files` match, with the pattern and its fields."""
    claims = []
    for name, source in config.all_sources.items():
        fits = [(name, p, f) for p in source.files if (f := match(p, path)) is not None]
        claims += fits[:1]
    return claims


def _ending(pattern: str) -> str:
    found = re.search(r"\.\w+$", pattern)
    return found[0].lower() if found else "/"


def _is_log(file: File, config: StudyFile) -> bool:
    """Text that its name does not explain. The keys for plain tables may be what reads it."""
    if not may_be_data(file.name):
        return False
    if (source := config.sources.get("table")) and not source.files:
        with suppress(InputError):  # notes have words where the numbers should be
            sheet = identify(file, source).sheet
            if sheet and source.header:
                if len(sheet.read(source.header[:1]).numbers(source.header[0])):
                    return True
            elif sheet and source.time and sheet.find(source.time):
                return True
    return holds_samples(file)


def _is_ours(file: File) -> bool:
    return bool(_OURS.fullmatch(file.name)) or _is_result(file)


def _takeovers_among_samples(file: File, claims: list[tuple[str, str, Fields]]) -> bool:
    return [name for name, _, _ in claims] == [TAKEOVERS] and bool(
        sensor_columns(file) - {"takeover"}
    )


def _is_result(file: File) -> bool:
    """A table of features or predictions. A look at its ends clears nearly every other file."""
    if not file.name.lower().endswith((".csv", ".parquet", ".jsonl", ".json")):
        return False
    with suppress(OSError, InputError), file.path.open("rb") as stream:
        ends = stream.read(200)
        if b'"probability"' in ends and b'"alarm"' in ends and b'"state"' in ends:
            return True  # the monitor's lines
        if ends.startswith(b"PAR1"):
            stream.seek(-8, os.SEEK_END)
            footer = int.from_bytes(stream.read(4), "little")
            stream.seek(-8 - footer, os.SEEK_END)
            ends = stream.read(2000)
        if b"participant" in ends and (sheet := identify(file).sheet):
            return bool({"label", "probability"} & set(sheet.columns)) and not sensor_columns(file)
    return False


def split_by_keys(found: Found, config: StudyFile) -> list[Found]:
    """A table that says whose each row is becomes a part for each drive."""
    part = found.part
    source = config.all_sources.get(part.source or "table", PLAIN)
    if not (source.keys or found.fields is None or part.source == TAKEOVERS):
        return [found]
    file = File(part.path) if part.path else None
    try:
        if file and is_archive(file):
            return [found]
        device, sheet, _ = identify(file, source, part.rows)
    except InputError:
        if source.keys or part.source == TAKEOVERS:
            raise
        return [found]  # it fails again when it is loaded, beside the other unreadable files
    if sheet is None:
        return [found]
    columns = {k: c for k, name in DEVICES[device].key_columns.items() if (c := sheet.find(name))}
    columns |= {key: sheet.need(name) for key, name in source.keys.items()}
    if not columns:
        return [found]
    return [
        Found(part._replace(rows=rows), (found.fields or {}) | fields)
        for fields, rows in _partition(sheet, columns)
    ] or [found._replace(part=part._replace(rows=sheet))]


def _partition(sheet: Sheet, columns: dict[str, str]) -> Iterator[tuple[Fields, Sheet]]:
    table = sheet.read([column for column in dict.fromkeys(sheet.columns) if column])
    filled = table.filled()
    table = table if filled.all() else table.keep(filled)
    if not len(table):
        return
    runs, lengths = table.runs(list(columns.values()))
    keys = pl.DataFrame({key: runs.text(c).str.normalize("NFC") for key, c in columns.items()})
    for key, column in columns.items():
        runs.refuse(column, keys[key].is_null(), f"names no {key}", "Fill it in on every row.")
    ranks = keys.to_struct().rank("dense").to_numpy()
    owners = np.repeat(ranks, lengths)
    if (owners[1:] < owners[:-1]).any():
        table = table.keep(np.argsort(owners, kind="stable"))
    stops = np.cumsum(np.bincount(owners)).tolist()
    drives = keys[np.unique(ranks, return_index=True)[1]].iter_rows(named=True)
    for fields, (first, stop) in zip(drives, pairwise(stops), strict=True):
        rows = replace(table, frame=table.frame[first:stop], lines=table.lines[first:stop])
        yield fields, replace(sheet, read=rows.select)
