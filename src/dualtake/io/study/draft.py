"""A first study.toml. CHECK marks a guess, and TODO what the files cannot tell."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from dualtake.core.errors import InputError
from dualtake.io.devices import DEVICES
from dualtake.io.files import File
from dualtake.io.patterns import compile_pattern, match
from dualtake.io.schema import NATIVE, TAKEOVERS
from dualtake.io.study.discovery import walk
from dualtake.io.study.draft_table import left_out, quote, table_keys
from dualtake.io.study.guesses import generalise, literal
from dualtake.io.study.survey import FACTS, Kind, find_layout, main_kind, survey
from dualtake.io.tables.cells import Sheet

_INTRODUCTION = (
    "# How DualTake reads this study. docs/formats.md explains every key.",
    "# Confirm each guess, fill in what is open, then run `dualtake check` on this folder.",
    "",
)
_DRIVES = (
    "",
    "# Facts about drives: rests, conditions, order, or where a long recording is cut.",
    "# [[drives]]",
    '# drive = "rest*"',
    "# baseline = true",
    '# conditions = { task = "none" }',
)


def draft_study(root: Path) -> str:
    paths = list(walk(root))
    kinds, unreadable = survey(root, paths)
    facts = [kind.paths[0] for kind in kinds if kind.device == FACTS]
    kinds = [kind for kind in kinds if kind.device != FACTS]
    if not kinds and not unreadable:
        raise InputError(root, "holds no recordings", "Give the folder that holds the exports.")
    lines = [*_INTRODUCTION]
    lines += _unreadable(root, unreadable)
    lines += [f"drives_file = {quote(path)}  # CHECK" for path in facts[:1]]
    if kinds:
        lines += _Draft(root, kinds, paths).lines()
    return "\n".join([*lines, *_DRIVES, ""])


def _unreadable(root: Path, errors: Sequence[InputError]) -> Iterator[str]:
    """Each cause once."""
    alike = defaultdict(list)
    for error in errors:
        alike[re.sub(r"\d+|\(.*\)", "", error.cause)].append(error)
    for first, *others in alike.values():
        count = f"  ({len(others)} more like it)" if others else ""
        yield f"# TODO: {quote(str(first).removeprefix(str(root))[1:])}{count}"


class _Draft:
    def __init__(self, root: Path, kinds: list[Kind], paths: list[str]) -> None:
        self.root, self.kinds, self.paths = root, kinds, paths
        main = main_kind(kinds)
        sheet = main.first.sheet
        long = (
            sheet
            and "/" not in main.paths[0]
            and sheet.find(main.guessed.get("participant", "participant"))
        )
        self.layout = None if long else find_layout(kinds)
        self.keyed = main if long else None
        if (
            long
            and sheet
            and len(main.paths) > 1
            and not sheet.find(main.guessed.get("drive", "drive"))
        ):
            self.layout = "{drive}"  # each file is a drive, and a column says whose
        paths = [
            path
            for kind in kinds
            if kind.channels & main.channels or kind is main
            for path in kind.paths
        ]
        self.drives = [f for p in paths if self.layout and (f := match(self.layout, p))]

    def lines(self) -> Iterator[str]:
        names: list[str] = []
        sections = []
        for kind in self.kinds:
            name = self._name(kind, names)
            body = list(self._keys(kind))
            if files := self._files(kind, body):
                body.insert(0, f"files = {quote(files if len(files) > 1 else files[0])}")
            names.append(name if body else kind.device)
            table = name if name == TAKEOVERS else f"sources.{name}"
            about = f"# {len(kind.paths)} × {kind.device}, such as {quote(kind.paths[0])}"
            sections += ["", about, *([f"[{table}]", *body] if body else [])]
            if kind.device == "table" and kind.first.sheet:
                sections += left_out(kind, kind.first.sheet)
        yield from self._top()
        yield from self._preferences(names)
        yield from sections

    def _top(self) -> Iterator[str]:
        if self.layout:
            sure = self.layout == NATIVE
            yield f"layout = {quote(self.layout)}" + ("" if sure else "  # CHECK: where a drive is")
        sheet = self.keyed and self.keyed.first.sheet
        in_table = (
            self.keyed and sheet and sheet.find(self.keyed.guessed.get("mobility", "mobility"))
        )
        if "{mobility}" not in (self.layout or "") and not in_table:
            yield 'mobility = "car"  # CHECK: the files do not name it'
        yield '# timezone = "Europe/Berlin"  # for dates that state none'

    def _preferences(self, names: Sequence[str]) -> Iterator[str]:
        ranked = sorted(zip(names, self.kinds, strict=True), key=lambda n: n[1].traits.wristband)
        for channel in sorted({channel for kind in self.kinds for channel in kind.channels}):
            rivals = {name: kind.device for name, kind in ranked if channel in kind.channels}
            if len(set(rivals.values())) > 1:
                yield f"prefer.{channel} = {quote(list(rivals))}  # CHECK: the better sensor first"

    def _is_alone(self, kind: Kind) -> bool:
        return sum(other.device == kind.device for other in self.kinds) == 1

    def _name(self, kind: Kind, taken: Sequence[str]) -> str:
        if self._is_alone(kind):
            return kind.device
        words = re.findall("[a-z]{3,}", PurePosixPath(kind.paths[0]).stem.lower())
        name = words[0] if words and words[0] not in (*DEVICES, TAKEOVERS) else "log"
        return f"{name}{len(taken)}" if name in taken else name

    def _files(self, kind: Kind, body: Sequence[str]) -> list[str]:
        """No pattern where the device tells the files, and the layout their drives."""
        placed = not self.layout or all(match(self.layout, p) in self.drives for p in kind.paths)
        if placed and kind.device != TAKEOVERS and (self._is_alone(kind) or not body):
            return []
        patterns = {generalise(kind.export(p), self.layout, self.drives): p for p in kind.paths}
        return sorted({_usable(pattern, path) for pattern, path in patterns.items()})

    def _keys(self, kind: Kind) -> Iterator[str]:
        device, sheet, declared = kind.first
        if declared:
            gaze = declared.source.get("gaze", {})
            if "size" not in gaze and "direction" in gaze:
                yield "# gaze.fov = [100, 100]  # TODO: the scene's frame in degrees"
            elif "size" not in gaze and "x" in gaze:
                yield "# gaze.size = [1920, 1080]  # TODO: the scene's frame in pixels"
            if declared.own_clock and not declared.start and len(self.kinds) > 1:
                yield from _own_clock_keys(sheet)
        elif sheet:
            yield from table_keys(kind, sheet, keyed=kind is self.keyed or device == TAKEOVERS)
        else:
            yield from self._hints(kind)

    def _hints(self, kind: Kind) -> Iterator[str]:
        try:
            for hint in kind.traits.hints(File(self.root / kind.paths[0]), self.paths):
                line = f"{hint.key} = {quote(hint.value)}  # {hint.remark}"
                yield line if hint.active else f"# {line}"
        except InputError as error:
            yield f"# TODO: {quote(error.cause)}"


def _usable(pattern: str, path: str) -> str:
    try:
        return pattern if compile_pattern(pattern).match(path) else literal(path)
    except ValueError:
        return literal(path)


def _own_clock_keys(sheet: Sheet | None) -> Iterator[str]:
    start = ["Recording date UTC", "Recording start time UTC"]
    if sheet and all(map(sheet.find, start)):
        yield f"date = {quote(start)}  # CHECK: this puts it on Unix time"
        yield 'timezone = "UTC"'
    else:
        yield "# offset = 0  # TODO: the time of its zero on the other files' clock"
