"""The names of what people look at, and the study's `gaze_classes` that features count."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from dualtake.core.errors import InputError
from dualtake.core.settings import Settings
from dualtake.intake.names import class_key
from dualtake.io.assembly.merging import renumber
from dualtake.io.assembly.readers import Part, identify
from dualtake.io.devices import DEVICES
from dualtake.io.files import File
from dualtake.io.schema import PLAIN, StudyFile, validate
from dualtake.io.streams import Stream
from dualtake.io.study.config import NAME

_HEADER_BYTES = 2**14
_LIST_THEM = f"List them in `gaze_classes` in {NAME}, to tell them apart."


def with_areas(config: StudyFile, parts: Sequence[Part]) -> StudyFile:
    """Areas of interest join the classes, unless the user has listed those."""
    if "gaze_classes" in config.model_fields_set:
        return config
    areas = [name for s in config.sources.values() if s.gaze for name in s.gaze.areas]
    areas += sorted(_exported_areas(config, parts))
    classes = tuple(_spellings((*config.gaze_classes, *areas)).values())
    if classes == config.gaze_classes:
        return config
    validate(Settings, {"gaze_classes": classes}, "the areas of interest")
    return config.model_copy(update={"gaze_classes": classes})


def _exported_areas(config: StudyFile, parts: Sequence[Part]) -> Iterator[str]:
    for path, name in {(part.path, part.source) for part in parts}:
        if not path or path.suffix.lower() not in (".tsv", ".csv", ".txt"):
            continue
        # A file that cannot be read is reported when its drive is loaded.
        with suppress(OSError, InputError), path.open("rb") as stream:
            if b"aoi hit [" in stream.read(_HEADER_BYTES).lower():
                device, sheet, _ = identify(File(path), config.sources.get(name or "tobii", PLAIN))
                yield from DEVICES[device].areas(sheet) if sheet else ()


def _spellings(names: Sequence[str]) -> dict[str, str]:
    """The first spelling of each name."""
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(class_key(name), name)
    return first


def match_classes(whole: Stream, config: StudyFile) -> None:
    """However an object is spelled, it is one object, under the study's name for it."""
    objects = whole.channels["gaze_object"]
    spellings = _spellings((*config.gaze_classes, *objects.names))
    objects = objects._replace(names=tuple(spellings[class_key(n)] for n in objects.names))
    objects = whole.channels["gaze_object"] = renumber(objects, tuple(dict.fromkeys(objects.names)))
    if others := sorted(set(objects.names) - {*config.gaze_classes, "other"}):
        listed = ", ".join(map(repr, others[:12]))
        cause = f"the gaze objects {listed} are none of the study's classes"
        whole.note("gaze_object", cause, _LIST_THEM)
        if set(objects.names) <= {*others, "other"}:
            _warn_once(f"warning: {cause}, so all gaze counts as 'other'. {_LIST_THEM}")


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("dualtake").warning(message)
