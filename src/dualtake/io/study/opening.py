"""A study: its settings and its recordings, found without reading their samples."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dualtake.core.drive import Problem, Recording
from dualtake.core.errors import InputError
from dualtake.core.settings import Settings
from dualtake.io.assembly.loading import DriveLoader
from dualtake.io.assembly.readers import Part, holds_samples
from dualtake.io.files import EXCLUDE, File, has_data_suffix
from dualtake.io.patterns import match
from dualtake.io.schema import TAKEOVERS, StudyFile
from dualtake.io.streams import as_error
from dualtake.io.study.areas import with_areas
from dualtake.io.study.config import NAME, find_config, read_config, settings_of, validate
from dualtake.io.study.discovery import Fields, Found, find_files, split_by_keys, walk
from dualtake.io.study.layout import lay_out
from dualtake.io.tables.opening import open_frame

UNNAMED = "unnamed"
_DEFAULTS = StudyFile.model_construct()


@dataclass(frozen=True)
class Study:
    place: str
    settings: Settings
    recordings: tuple[Recording, ...]
    files: frozenset[Path] = frozenset()

    @property
    def mobilities(self) -> tuple[str, ...]:
        return tuple(sorted({r.mobility for r in self.recordings if not r.baseline}))


def open_study(source: object, /, **changes: Any) -> Study:
    """Open a study's folder or study.toml, a long table, one drive, or a data frame.

    A path inside a study is read with that study's study.toml. `changes` override its
    settings, except that `extra_channels` add to its own, and None changes nothing.
    """
    if isinstance(source, str | os.PathLike):
        return _Opening(Path(source), changes, lenient=False).study()
    config = _changed(_DEFAULTS, changes)
    found = split_by_keys(Found(Part(None, rows=open_frame(source)), None), config)
    names = dict.fromkeys(("participant", "mobility", "drive"), UNNAMED)
    layout = lay_out([Found(part, names | (f or {})) for part, f in found], config, "the table")
    plans = [
        DriveLoader(k, tuple(p), layout.facts[k], config, Path()) for k, p in layout.parts.items()
    ]
    return _study("the table", config, plans)


def inspect_path(path: str | os.PathLike[str]) -> Study:
    """As `open_study`, but drives hold whatever can be read, and list the rest as problems."""
    return _Opening(Path(path), {}, lenient=True).study()


def _changed(config: StudyFile, changes: Mapping[str, Any]) -> StudyFile:
    given = {name: value for name, value in changes.items() if value is not None}
    checked = validate(Settings, given, "settings").model_dump(exclude_unset=True)
    if more := checked.pop("extra_channels", ()):
        names = {"extra_channels": tuple(dict.fromkeys([*config.extra_channels, *more]))}
        checked |= validate(Settings, names, "settings").model_dump(exclude_unset=True)
    return config.model_copy(update=checked)


def _study(place: str, config: StudyFile, plans: Sequence[DriveLoader], *others: Path) -> Study:
    recordings = (
        Recording(*plan.key, plan, plan.facts.order, bool(plan.facts.baseline), plan.facts.route)
        for plan in plans
    )
    files = frozenset(part.path for plan in plans for part in plan.parts if part.path)
    return Study(place, settings_of(config), tuple(recordings), files.union(others))


class _Opening:
    """`target` is what the user asked for, and `root` the folder at which patterns start."""

    def __init__(self, path: Path, changes: Mapping[str, Any], lenient: bool) -> None:
        self.place, self.lenient = str(path), lenient
        self.target = Path(os.path.normpath(path.absolute()))
        if not os.path.exists(self.target):  # noqa: PTH110 - Path.exists raises on a long name
            raise InputError(path, "does not exist", "Give a study's folder, a drive or a table.")
        if self.target.suffix.lower() == ".toml":
            self.toml: Path | None = self.target
            self.target = self.target.parent
        else:
            self.toml = find_config(self.target)
        config = read_config(self.toml) if self.toml else _DEFAULTS
        self.config = _changed(config, changes)
        folder = self.target if self.target.is_dir() else self.target.parent
        self.root = self.toml.parent if self.toml else folder
        self.whole = self.target == self.root
        self.faults: list[Problem] = []
        self.remarks: list[Problem] = []

    def study(self) -> Study:
        found = self._found()
        layout = lay_out(found, self.config, self.place)
        if self.whole:
            self.faults += layout.unused
        if self.faults and not (self.lenient and layout.parts):
            raise as_error(self.place, self.faults)
        self.config = with_areas(self.config, [part for part, _ in found])
        config = self.config.model_copy(update={"drives": ()})
        if not any(part.source == TAKEOVERS for part, _ in found):
            config = config.model_copy(update={"takeovers": None})
        plans: list[DriveLoader] = []
        for key, parts in layout.parts.items():
            inside = [part for part in parts if self._inside(part) and part.source != TAKEOVERS]
            if self.lenient and self.target.is_file() and not all(p.shared for p in inside):
                parts = inside
            remarks = () if plans else (*self.faults, *self.remarks)
            if inside:
                facts = layout.facts[key]
                plans.append(
                    DriveLoader(key, tuple(parts), facts, config, self.root, self.lenient, remarks)
                )
        if not plans:
            raise InputError(
                self.place,
                "holds no drive",
                "Lay them out as <participant>/<mobility>/<drive>.csv, or run `dualtake init`.",
            )
        described_in = filter(None, (self.toml and self.toml.name, self.config.drives_file))
        return _study(self.place, self.config, plans, *(self.root / name for name in described_in))

    def _inside(self, part: Part) -> bool:
        return self.whole or (part.path is not None and part.path.is_relative_to(self.target))

    def _found(self) -> list[Found]:
        """The study's parts; or, where the target has no place in a study, the target's own."""
        paths = list(walk(self.root)) if self.toml or self.whole else []
        found = find_files(self.root, paths, self.config)
        if self.target.is_file() and not any(self._inside(part) for part, _ in found):
            found.append(Found(Part(self.target), None))
        if self.whole:
            self._check_patterns(paths)
        takeovers = [f for f in found if f.part.source == TAKEOVERS]
        inside = [f for f in found if self._inside(f.part) and f.part.source != TAKEOVERS]
        if self._is_laid_out(inside):
            return self._placed(found)
        pieces = [split_by_keys(Found(part, None), self.config) for part, _ in inside]
        keyed = [piece for group in pieces for piece in group if piece.fields]
        if keyed and self.whole and all("participant" in (f or {}) for _, f in keyed):
            found = self._placed([*keyed, *takeovers, *(g[0] for g in pieces if not g[0].fields)])
        elif keyed and len(inside) == 1:
            found = [*keyed, *self._placed(takeovers)]
        elif len({part.path.name for part, _ in inside if part.path}) < len(
            {p.path for p, _ in inside}
        ):
            return self._placed(found)  # the same file in several folders is several drives
        else:
            takeovers = [Found(p, None) for p, _ in takeovers if self.whole or self._inside(p)]
            found = [*(Found(part, None) for part, _ in inside), *self._placed(takeovers)]
        names = self._names_from_path()
        return [
            Found(part, fields if part.source == TAKEOVERS else names | (fields or {}))
            for part, fields in found
        ]

    def _is_laid_out(self, inside: Sequence[Found]) -> bool:
        if self.whole and "layout" in self.config.model_fields_set:
            return True
        # Pupil Player's own folders are as deep as a study's.
        return any(
            fields and (fields.get("mobility"), fields.get("participant")).count("exports") == 0
            for _, fields in inside
        )

    def _names_from_path(self) -> Fields:
        folders = (UNNAMED, UNNAMED, *self.target.parts[1:-1])
        name = self.target.name or UNNAMED
        if self.target.is_file() and has_data_suffix(name):
            name = (match("{drive}", name) or {}).get("drive", name)
        mobility = self.config.mobility or folders[-1]
        return {"participant": folders[-2], "mobility": mobility, "drive": name}

    def _placed(self, found: Sequence[Found]) -> list[Found]:
        """Those with a place. A recording without one is a fault; another table, a remark."""
        placed = []
        for item in found:
            wanted = item.fields is not None or item.part.source or self._is_recording(item.part)
            pieces = split_by_keys(item, self.config) if wanted and not item.part.rows else [item]
            for piece in pieces if wanted else ():
                if piece.fields or piece.part.source == TAKEOVERS:
                    placed.append(piece)
                elif self._inside(piece.part):
                    cause = f"fits no drive in the layout {' or '.join(self.config.layout)}"
                    fix = f"Move it, describe it in {NAME} (see `dualtake init`), or {EXCLUDE}."
                    self.faults.append(Problem(piece.part.place, None, cause, fix))
        return placed

    def _is_recording(self, part: Part) -> bool:
        """Beside study.toml, a table without times or channels is a list or a summary."""
        assert part.path
        if not self._inside(part):
            return False
        if part.path.parent != self.root or holds_samples(File(part.path)):
            return True
        cause = "is not read, as it has neither a time nor a channel column"
        self.remarks.append(Problem(part.place, None, cause, f"If that is right, {EXCLUDE}."))
        return False

    def _check_patterns(self, paths: Sequence[str]) -> None:
        for name, source in self.config.all_sources.items():
            matches = (match(pattern, path) for pattern in source.files for path in paths)
            if source.files and all(fields is None for fields in matches):
                cause = f"no file fits {' or '.join(source.files)}, the `files` of {name!r}"
                self.faults.append(Problem(str(self.toml), None, cause, "Correct the pattern."))
