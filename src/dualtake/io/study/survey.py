"""The kinds of file that a folder holds, for `init`."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from dualtake.core.channels import CHANNELS, CONDITIONS, INPUTS
from dualtake.core.errors import InputError
from dualtake.intake.names import simplify, split_unit
from dualtake.io.assembly.readers import Identity, identify, unpack
from dualtake.io.devices import DEVICES, TABLE
from dualtake.io.devices.device import Device
from dualtake.io.files import File
from dualtake.io.schema import PLAIN, TAKEOVERS, StudyFile
from dualtake.io.study.column_values import Samples, judge_columns
from dualtake.io.study.discovery import find_files
from dualtake.io.study.guesses import guess_columns, guess_layout
from dualtake.io.tables.cells import Sheet
from dualtake.io.tables.columns import column_map

_JUDGED_FILES = 3  # of each kind, beside its first
FACTS = "facts"  # the kind of a table that describes the drives


@dataclass
class Kind:
    """Files of one device, or tables with the same columns. `first` is the first one's identity.

    `named` are the channels that need no map, and `guessed` the columns that may be others.
    """

    first: Identity
    paths: list[str] = field(default_factory=list)
    named: tuple[str, ...] = ()
    guessed: dict[str, str] = field(default_factory=dict)
    samples: Samples = field(default_factory=lambda: Samples(()))

    @property
    def device(self) -> str:
        return self.first.device

    @property
    def traits(self) -> Device:
        return DEVICES.get(self.device, TABLE)

    @property
    def channels(self) -> set[str]:
        return {*self.named, *self.guessed} & set(CHANNELS)

    def export(self, path: str) -> str:
        """A wristband's files belong together, so their folder stands for them."""
        loose = self.traits.wristband and not path.lower().endswith(".zip")
        return (path.rpartition("/")[0] if loose else path) or path


def survey(root: Path, paths: list[str]) -> tuple[list[Kind], list[InputError]]:
    kinds: dict[object, Kind] = {}
    sheets: dict[str, list[Sheet]] = defaultdict(list)
    unreadable = []
    for part, _ in find_files(root, paths, StudyFile.model_construct())[0]:
        assert part.path
        try:
            files = unpack(File(part.path))
            file = files[0] if files else File(part.path)
            identity = identify(file)
            known = None if identity.sheet else kinds.get((identity.device, ()))
            kind = known or _kind(identity, file)
        except InputError as error:
            unreadable.append(error)
            continue
        columns = identity.sheet.columns if identity.sheet and kind.device == "table" else ()
        read = (kind.named, *kind.guessed.values()) if kind.channels else frozenset(columns)
        kind = kinds.setdefault((kind.device, read if columns else ()), kind)
        kind.paths.append(part.path.relative_to(root).as_posix())
        if columns and identity.sheet:
            sheets[kind.paths[0]].append(identity.sheet)
            del sheets[kind.paths[0]][1:-_JUDGED_FILES]
    for kind in kinds.values():
        if kind.paths[0] in sheets:
            kind.samples = Samples.of(sheets[kind.paths[0]])
            kind.guessed = _unnamed(
                kind, judge_columns(sheets[kind.paths[0]][0].columns, kind.samples)
            )
    return list(kinds.values()), unreadable


def _unnamed(kind: Kind, guessed: dict[str, str]) -> dict[str, str]:
    """The guesses for what no column is named after."""
    columns = kind.first.sheet.columns if kind.first.sheet else ()
    plain = Counter(split_unit(column)[0] for column in columns)
    return {n: c for n, c in guessed.items() if plain[simplify(n)] != 1 and n not in kind.named}


def _kind(identity: Identity, file: File) -> Kind:
    device, sheet, declared = identity
    if declared:
        gaze = ("gaze_x", "gaze_y") if "gaze" in declared.source else ()
        return Kind(identity, named=(*declared.source.get("channels", ()), *gaze))
    if sheet is None:
        return Kind(identity, named=tuple(DEVICES[device].channels(file)))
    named = tuple(column_map(sheet, PLAIN, tuple(CHANNELS)))
    kind = Kind(identity, named=named)
    guessed = kind.guessed = _unnamed(kind, guess_columns(sheet.columns))
    timeless = not (sheet.find("time") or "time" in guessed or kind.channels - {*CONDITIONS})
    if "takeover" in file.path.name.lower() and not kind.channels:
        kind.first = identity._replace(device=TAKEOVERS)
    elif timeless and (sheet.find("drive") or sheet.find("participant")):
        return Kind(identity._replace(device=FACTS))
    return kind


def main_kind(kinds: list[Kind]) -> Kind:
    """The kind that a drive is likeliest to have exactly one of: the vehicle's log."""

    def rank(kind: Kind) -> tuple[bool, bool, int]:
        vehicle = kind.traits.vehicle or not kind.channels.isdisjoint((*INPUTS, "vx"))
        return vehicle, bool(kind.channels) and not kind.traits.wristband, len(kind.paths)

    return max(kinds, key=rank)


def find_layout(kinds: list[Kind]) -> str | None:
    main = main_kind(kinds)
    alike = [
        k
        for k in kinds
        if k is main or (k.device == main.device and k.channels & main.channels & set(INPUTS))
    ]
    paths = [path for kind in alike for path in kind.paths]
    folders = Counter(path.rpartition("/")[0] for path in paths)
    others = [path for kind in kinds if kind not in alike and kind.channels for path in kind.paths]
    if main.export(paths[0]) != paths[0]:
        return guess_layout([f"{folder}/export" for folder in folders], True)
    if main.traits.wristband and not any(p.lower().endswith(".zip") for p in paths):
        return None
    beside = max(folders.values()) == 1 and any(
        path.startswith(f"{folder}/".lstrip("/")) for folder in folders for path in others
    )
    return guess_layout(paths, beside)
