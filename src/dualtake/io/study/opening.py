"""A study: its settings and its recordings, found without reading their samples."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from dualtake.core.drive import Problem, Recording
from dualtake.core.errors import InputError
from dualtake.core.settings import Settings
from dualtake.io.assembly.loading import DriveLoader
from dualtake.io.assembly.readers import Part, holds_samples
from dualtake.io.devices import has_data_suffix
from dualtake.io.files import EXCLUDE, File
from dualtake.io.patterns import match
from dualtake.io.schema import TAKEOVERS, StudyFile
from dualtake.io.streams import as_error, stopping
from dualtake.io.study.areas import with_areas
from dualtake.io.study.conditions import level_states, with_level_channels
from dualtake.io.study.config import NAME, changed, find_config, read_config, settings_of
from dualtake.io.study.depth import depth_in_study
from dualtake.io.study.discovery import Fields, Found, find_files, split_by_keys, walk
from dualtake.io.study.frames import lay_out_frame
from dualtake.io.study.guesses import are_mobilities
from dualtake.io.study.layout import UNNAMED, Key, Layout, lay_out
from dualtake.io.study.leftovers import (
    idle_keys,
    is_at_a_drive,
    sources_without_files,
    unread_files,
    unread_settings,
)
from dualtake.io.tables.opening import FRAME

_DEFAULTS = StudyFile.model_construct()


@dataclass(frozen=True)
class Study:
    """`problems` belong to no one drive. `ignored` are the channels left out of each drive."""

    place: str
    settings: Settings
    recordings: tuple[Recording, ...]
    files: frozenset[Path] = frozenset()
    problems: tuple[Problem, ...] = ()
    ignored: Mapping[Key, tuple[str, ...]] = field(default_factory=dict)
    guessed: str = UNNAMED  # the mobility of drives that name none, such as a lone file's folder

    @property
    def mobilities(self) -> tuple[str, ...]:
        return tuple(sorted({r.mobility for r in self.recordings if not r.baseline}))


def open_study(source: object, /, **changes: Any) -> Study:
    """Open a study's folder or study.toml, a long table, one drive, or a data frame.

    A path inside a study is read with that study's study.toml. `changes` override its
    settings, except that `extra_channels` add to its own, and None changes nothing.
    """
    return _opened(source, changes, lenient=False)


def inspect_study(source: object, /, **changes: Any) -> Study:
    """As `open_study`, but drives hold whatever can be read, and list the rest as problems."""
    return _opened(source, changes, lenient=True)


def _opened(source: object, changes: Mapping[str, Any], lenient: bool) -> Study:
    if isinstance(source, str | os.PathLike):
        return _Opening(Path(source), changes, lenient).study()
    config = changed(_DEFAULTS, changes)
    layout = lay_out_frame(source, config)
    return _study(FRAME, layout, config, (), Path(), lenient)


def _study(
    place: str,
    layout: Layout,
    config: StudyFile,
    recorded: Collection[str],
    root: Path,
    lenient: bool,
) -> Study:
    """`recorded` are the extra channels that study.toml lists, which stand for no condition."""
    config = with_level_channels(config, [f.conditions for f in layout.facts.values()], place)
    levels = [name for name in config.extra_channels if name not in recorded]
    loader = partial(DriveLoader, root=root, lenient=lenient, alone=len(layout.parts) == 1)
    recordings = []
    for key, parts in layout.parts.items():
        facts = layout.facts[key]
        states = level_states(facts.conditions, levels)
        load = loader(key, tuple(parts), facts, config, states=states)
        recordings.append(
            Recording(*key, load, facts.order, bool(facts.baseline), facts.route, facts.conditions)
        )
    ignored = {key: config.channels_among(layout.facts[key].ignore) for key in layout.parts}
    return Study(place, settings_of(config), tuple(recordings), ignored=ignored)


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
        self.config = changed(config, changes)
        self.recorded = config.extra_channels
        folder = self.target if self.target.is_dir() else self.target.parent
        self.root = self.toml.parent if self.toml else folder
        self.paths = list(walk(self.root)) if self.toml or self.target == self.root else []
        if not self.toml and (depth := depth_in_study(self.root, self.paths)):
            self.paths = ["/".join([*self.root.parts[-depth:], path]) for path in self.paths]
            self.root = self.root.parents[depth - 1]
        self.whole = self.target == self.root
        self.guessed = UNNAMED
        self.faults: list[Problem] = []
        self.remarks: list[Problem] = []
        self.unread: list[Problem] = []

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
        asked_for = {}
        for key, parts in layout.parts.items():
            if inside := [p for p in parts if self._inside(p) and p.source != TAKEOVERS]:
                alone = self.lenient and self.target.is_file() and not all(p.shared for p in inside)
                asked_for[key] = inside if alone else parts
        if not asked_for:
            unread = "".join(f"; in {each.place}, {each.cause}" for each in self.unread[:1])
            raise InputError(
                self.place,
                f"holds no drive{unread}",
                "Lay them out as <participant>/<mobility>/<drive>.csv, or run `dualtake init`.",
            )
        layout = layout._replace(parts=asked_for)
        remarks = (*map(stopping, self.faults), *self.remarks)
        study = _study(self.place, layout, config, self.recorded, self.root, self.lenient)
        described_in = filter(None, (self.toml and self.toml.name, self.config.drives_file))
        # Files of excluded drives are recordings too, which no output may replace.
        files = {self.root / name for name in described_in} | {p.path for p, _ in found if p.path}
        return replace(study, files=frozenset(files), problems=remarks, guessed=self.guessed)

    def _inside(self, part: Part) -> bool:
        return self.whole or (part.path is not None and part.path.is_relative_to(self.target))

    def _found(self) -> list[Found]:
        """The study's parts; or, where the target has no place in a study, the target's own."""
        found, unknown = find_files(self.root, self.paths, self.config)
        if self.target.is_file() and not any(self._inside(part) for part, _ in found):
            found.append(Found(Part(self.target), None))
        if self.whole:
            self.faults += sources_without_files(str(self.toml), self.config, self.paths)
            self.faults += unread_settings(self.root, self.paths, self.toml, self.config)
        if self.whole and self.lenient:
            parts = [part for part, _ in found]
            self.remarks += idle_keys(str(self.toml), self.config, self.paths, parts)
        takeovers = [f for f in found if f.part.source == TAKEOVERS]
        inside = [f for f in found if self._inside(f.part) and f.part.source != TAKEOVERS]
        laid_out = self._is_laid_out(inside)
        # Beside a study's drives lie its notes and scripts, which are no loss.
        unknown = [p for p in unknown if not laid_out or is_at_a_drive(p, self.config)]
        unknown = [p for p in unknown if (self.root / p).is_relative_to(self.target)]
        self.unread = list(unread_files(self.root, unknown))
        self.remarks += self.unread
        if laid_out:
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
        folders = (UNNAMED, UNNAMED, UNNAMED, *self.target.parts[1:-1])
        name = self.target.name or UNNAMED
        if self.target.is_file() and has_data_suffix(name):
            name = (match("{drive}", name) or {}).get("drive", name)
        is_in_drive = are_mobilities({folders[-2]}) and not are_mobilities({folders[-1]})
        if is_in_drive and self.target.is_file():
            folders, name = folders[:-1], folders[-1]  # one file of a drive's folder
        mobility = self.config.mobility or folders[-1]
        if not (self.config.mobility or are_mobilities({mobility})):
            self.guessed = mobility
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
