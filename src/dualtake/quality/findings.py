"""A problem with what `check` knows about it: its kind, its harm, and the setting that mends it."""

import glob
import json
import re
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from dualtake.core.drive import KEYS, Problem, Recording


class Harm(IntEnum):
    """The worst comes first."""

    STOPS = 0
    LABELS = 1
    SIGNAL = 2
    REMARK = 3
    NONE = 4


class Remedy(NamedTuple):
    """Lines for study.toml, and the same in words, for a study and for a data frame."""

    lines: tuple[str, ...] = ()
    words: str = ""
    words_for_frame: str = ""
    per_drive: bool = True


LEAVE_OUT = Remedy(
    ("exclude = true",),
    "To leave a drive out, give it `exclude = true` under [[drives]] in study.toml.",
    "To leave a drive out, drop its rows.",
)


def ignoring(*channels: str) -> Remedy:
    line = f"ignore = [{', '.join(map(_quoted, channels))}]"
    return Remedy(
        (line,),
        f"To do without it, add `{line}` to study.toml: under [[drives]] for one drive, or at the "
        "top for all.",
        "To do without it, drop its column.",
    )


def setting(name: str, value: float, purpose: str) -> Remedy:
    """
    >>> setting("window", 4.0, "To keep them").words
    'To keep them, set `window = 4` at the top of study.toml.'
    """
    line = f"{name} = {value:g}"
    words = f"{purpose}, set `{line}` at the top of study.toml."
    return Remedy((line,), words, f"{purpose}, pass `{name}={value:g}`.", per_drive=False)


def cutting(start: float, end: float) -> Remedy:
    return Remedy(
        (f"start = {start!r}", f"end = {end!r}"),
        "To keep one part of a drive, give it `start` and `end` under [[drives]] in study.toml.",
        "To keep one part of a drive, drop the other rows.",
    )


class Kind(NamedTuple):
    """What problems with one cause share. `advice` says what follows, and what to look into."""

    harm: Harm
    title: str
    advice: str


class Finding(NamedTuple):
    """Among findings of one kind, a larger `size` is worse."""

    kind: Kind
    cause: str
    channel: str | None = None
    remedy: Remedy = Remedy()
    size: float = 1.0
    place: str = ""

    def problem(self, *, of_frame: bool = False) -> Problem:
        words = self.remedy.words_for_frame if of_frame else self.remedy.words
        fix = f"{self.kind.advice} {words}".strip()
        return Problem(self.place, self.channel, self.cause, fix, self.kind.harm == Harm.STOPS)


def from_reader(problem: Problem) -> Finding:
    """Causes that differ only in the values that they quote are of one kind."""
    advice = problem.fix or "If you need what was left out, look into the file. If not, go on."
    kind = Kind(Harm.STOPS if problem.stops else Harm.REMARK, without_values(problem.cause), advice)
    return Finding(kind, problem.cause, problem.channel, place=problem.place)


def without_values(text: str) -> str:
    """
    >>> without_values("has 1,200 frames of EEC1 before -0.5 s, and 'x' is no number")
    'has … frames of EEC1 before … s, and … is no number'
    """
    return re.sub(r"(?<!\w)('[^']*'|[-−]?\d+([.,:]\d+)*(e[-+]?\d+)?)(?!\w)", "…", text)


def drive_entry(recording: Recording, lines: Iterable[str]) -> str:
    """An entry for the end of study.toml that fits this drive alone."""
    names = (recording.participant, recording.mobility, recording.name)
    plain = (glob.escape(name) if {"*", "?"} & {*name} else name for name in names)
    selector = (f"{key} = {_quoted(name)}" for key, name in zip(KEYS, plain, strict=True))
    return "\n".join(("[[drives]]", *selector, *lines))


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False).replace("\x7f", r"\u007f")
