"""The object under the gaze, looked up in label masks."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from dualtake.core.arrays import Array, Floats, Ints
from dualtake.core.channels import GAZE_CLASSES
from dualtake.core.drive import Series
from dualtake.core.errors import InputError
from dualtake.core.settings import Name
from dualtake.io.masks.frames import LOSSLESS_IMAGES, Frame, Picture, Video, read_image
from dualtake.io.masks.schemes import Scheme, SchemeName, build_scheme

FRAME_TIMES = "frames.csv"  # written by `segment`, once it has finished
RECORD = "segment.json"  # written by `segment`, before it starts

_HOLD = 0.5  # s that a mask stands in for frames that are missing
_SAME_MOMENT = 1e-6  # s, for rounding in timestamps
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}

Encoding = Literal["ids", "colours"]
Label = Annotated[str, Field(pattern=r"^([0-9]{1,9}|#[0-9a-fA-F]{6}|\*)$")]


class MaskSource(BaseModel):
    """A folder of label images or a lossless video. docs/gaze-objects.md explains each key."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    path: str
    scheme: SchemeName | None = None
    classes: dict[Label, Name] = {}
    encoding: Encoding | None = None
    ego_mask: str | None = None
    rate: float | None = Field(None, ge=0.001, le=10_000)
    times: str | None = None
    time_column: str = "time"
    time_unit: Literal["s", "ms", "us", "ns"] = "s"
    start: float | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.scheme and not self.classes:
            raise ValueError("masks need a `scheme`, or `classes` of your own")
        if self.rate and self.times:
            raise ValueError("masks take `rate` or `times`, not both")
        return self


class SegmentRecord(BaseModel):
    """What `segment` ran on, and our class for each of the model's."""

    video: str
    model: str
    rate: float | None
    classes: dict[str, str]


def gaze_objects(
    source: MaskSource, folder: Path, gaze_x: Series, gaze_y: Series, *, start: float, wrap: bool
) -> Series:
    """The class at each gaze sample, in the latest frame not after it.

    It is missing where the gaze is lost or off the frame, or where no frame is recent.
    """
    time = gaze_x.time
    x = gaze_x.values - np.floor(gaze_x.values) if wrap else gaze_x.values
    y = gaze_y.values
    if not np.array_equal(time, gaze_y.time):
        y = np.append(np.nan, y)[np.searchsorted(gaze_y.time, time, side="right")]
    inside = (x >= 0) & (x <= 1) & (y >= 0) & (y <= 1)
    scheme = build_scheme(source.scheme, source.classes)
    known = _known_classes(folder / source.path / RECORD, scheme)
    names = {name: index for index, name in enumerate(known)}
    values = np.full(len(time), np.nan)

    frames, period = _timed_frames(source, folder, start)
    covered, begins, ends = 0, np.inf, -np.inf
    for frame, following in pairwise(chain(frames, [None])):
        assert frame is not None
        begins, ends = min(begins, frame.time), frame.time + max(_HOLD, 1.5 * period)
        until = min(ends, following.time) if following else ends
        first, last = np.searchsorted(time, [frame.time - _SAME_MOMENT, until - _SAME_MOMENT])
        covered += last - first
        rows = first + np.flatnonzero(inside[first:last])
        if len(rows):
            found = _classes(frame, x[rows], y[rows], scheme, source.encoding)
            values[rows] = [names.setdefault(name, len(names)) for name in found]
    if len(time) and not covered:
        raise InputError(
            folder / source.path,
            f"its frames ({begins:.1f} to {ends:.1f} s) do not overlap the gaze "
            f"({time[0]:.1f} to {time[-1]:.1f} s)",
            "Set the masks' `start` to the time of the first frame, or check `time_unit`.",
        )
    if source.ego_mask:
        rows = np.flatnonzero(~np.isnan(values))
        own = _brightness(read_image(folder / source.ego_mask), x[rows], y[rows]) > 0
        values[rows[own]] = names.setdefault("ego_vehicle", len(names))
    return Series(time, values, tuple(names), names_complete=bool(known))


def _known_classes(record: Path, scheme: Scheme) -> list[str]:
    """All that the model behind the masks can see. Empty, unless they come from `segment`."""
    if not record.is_file():
        return []
    try:
        seen = {*SegmentRecord.model_validate_json(record.read_bytes()).classes.values(), "other"}
    except (OSError, ValidationError) as error:
        raise InputError(
            record, "cannot be read", "Run `dualtake segment` again, into a new folder."
        ) from error
    named = (scheme.ids.get(index) for index, name in enumerate(GAZE_CLASSES) if name in seen)
    return list(dict.fromkeys(filter(None, named)))


def _under(pixels: Array, x: Floats, y: Floats) -> Array:
    height, width = pixels.shape[:2]
    rows = np.minimum(y * height, height - 1).astype(int)
    return np.asarray(pixels[rows, np.minimum(x * width, width - 1).astype(int)])


def _packed(rgb: Array) -> Ints:
    return np.asarray(rgb.astype(np.int64) @ [0x10000, 0x100, 1])


def _brightness(picture: Picture, x: Floats, y: Floats) -> Array:
    under = _under(picture.pixels, x, y)
    under = under if picture.palette is None else picture.palette[under]
    return under if under.ndim == 1 else _packed(under)


def _classes(
    frame: Frame, x: Floats, y: Floats, scheme: Scheme, encoding: Encoding | None
) -> list[str]:
    picture = frame.load()
    under = _under(picture.pixels, x, y)
    if picture.palette is not None:
        ids, colours = under, _packed(picture.palette[under])
        encoding = encoding or _palette_encoding(frame, ids, colours, scheme)
    elif under.ndim == 2:
        ids, colours = under[:, 0], _packed(under)
        sample = np.concatenate([under, picture.pixels[::16, ::16].reshape(-1, 3)])
        encoding = encoding or _rgb_encoding(sample, scheme)
    else:
        ids, colours = under.astype(np.int64), under.astype(np.int64) * 0x010101
        encoding = encoding or "ids"
    labels, table = (ids, scheme.ids) if encoding == "ids" else (colours, scheme.colours)
    if scheme.rest is None and (unknown := set(labels.tolist()) - table.keys()):
        label = f"id {min(unknown)}" if encoding == "ids" else f"colour #{min(unknown):06x}"
        raise InputError(
            frame.place,
            f"holds the {label}, which the scheme lacks",
            "Check `scheme`, and that the masks were not smoothed or compressed. "
            'Or add it to `classes`, where "*" stands for every other value.',
        )
    return [table.get(label) or str(scheme.rest) for label in labels.tolist()]


def _rgb_encoding(sample: Array, scheme: Scheme) -> Encoding:
    """Ids are grey or red, but so are a few of the colours."""
    red, rest = sample[:, :1], sample[:, 1:]
    if rest.any() and (rest != red).any():
        return "colours"
    if np.isin(red, list(scheme.ids)).all():
        return "ids"
    painted = np.isin(_packed(sample), list(scheme.colours)).all()
    return "colours" if painted or not scheme.ids else "ids"


def _palette_encoding(frame: Frame, ids: Array, colours: Ints, scheme: Scheme) -> Encoding:
    """An optimiser can turn a colour image into a palette whose indices mean nothing."""
    for index, colour in set(zip(ids.tolist(), colours.tolist(), strict=True)):
        painted = scheme.colours.get(colour, "other")
        if scheme.ids and painted not in ("other", scheme.ids.get(index)):
            raise InputError(
                frame.place,
                f"paints id {index} as {painted}, which it is not in this scheme",
                'Check `scheme`, or set `encoding` to "ids" or "colours".',
            )
    return "ids" if scheme.ids else "colours"


def _timed_frames(source: MaskSource, folder: Path, start: float) -> tuple[Iterator[Frame], float]:
    """The frames on the gaze's clock, and the usual time between them."""
    path = folder / source.path
    start = start if source.start is None else source.start
    times = None
    if source.times:
        times = _read_times(folder / source.times, source.time_column)
        times /= _PER_SECOND[source.time_unit]
        times += 0 if source.start is None else start - times[0]
    frames: Iterator[Frame]
    if path.is_dir():
        files = _images(path)
        times = start + _folder_times(source, path, files) if times is None else times
        frames = (Frame(0, str(file), partial(read_image, file)) for file in files)
    elif path.is_file():
        video = Video(path, labels=True)
        frames = video.frames()
        if times is None:
            rate = source.rate
            return (
                frame._replace(time=start + (index / rate if rate else frame.time))
                for index, frame in enumerate(frames)
            ), 1 / (rate or video.rate)
    else:
        raise InputError(path, "does not exist", "Set the masks' `path` to a folder or a video.")
    period = float(np.median(np.diff(times))) if len(times) > 1 else 1 / (source.rate or np.inf)
    return _stamped(path, frames, times), period


def _stamped(path: Path, frames: Iterator[Frame], times: Floats) -> Iterator[Frame]:
    count = 0
    for count, frame in enumerate(frames, start=1):
        if count <= len(times):
            yield frame._replace(time=float(times[count - 1]))
    if count != len(times):
        raise InputError(
            path, f"has {count} frames, but {len(times)} times", "Give one time for each frame."
        )


def _numbers(file: Path) -> list[int]:
    return [int(digits) for digits in re.findall("[0-9]+", file.stem)]


def _images(folder: Path) -> list[Path]:
    files = [f for f in folder.glob("[!.]*") if f.suffix.lower() in LOSSLESS_IMAGES]
    if not files:
        raise InputError(
            folder, "holds no PNG, BMP or TIFF image", "Store masks as PNG: JPEG alters labels."
        )
    files.sort(key=lambda file: (_numbers(file), file.name))
    for one, other in pairwise(files):
        if _numbers(one) and _numbers(one) == _numbers(other):
            raise InputError(
                folder,
                f"{one.name} and {other.name} are the same frame",
                "Keep one kind of image in the folder.",
            )
    return files


def _folder_times(source: MaskSource, folder: Path, files: list[Path]) -> Floats:
    """Seconds since the first image. A gap in the numbering is a lost frame."""
    if not source.rate:
        if source.scheme == "dualtake" and (folder / FRAME_TIMES).is_file():
            return _read_times(folder / FRAME_TIMES, "time")
        raise InputError(
            folder,
            "has no frame times",
            "Set the masks' `rate` or `times`. If `dualtake segment` was stopped, run it again.",
        )
    numbers = [_numbers(file) for file in files]
    steps = [
        next((b - a for a, b in zip(one, other, strict=False) if a != b), 1)
        for one, other in pairwise(numbers)
    ]
    if any(step % min(steps) for step in set(steps)):
        raise InputError(folder, "is numbered unevenly", "Give `times` instead of `rate`.")
    return np.asarray(np.cumsum([0.0, *steps]) / (min(steps, default=1) * source.rate))


def _read_times(path: Path, column: str) -> Floats:
    fix = f"Give a CSV file with one rising number for each frame in the column {column!r}."
    try:
        with path.open("rb") as file:
            table = pl.read_csv(file, columns=[column], schema_overrides={column: pl.Float64})
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(path, f"cannot be read ({str(error).splitlines()[0]})", fix) from error
    times = np.array(table[column], dtype=np.float64)
    if not len(times) or not np.isfinite(times).all() or (np.diff(times) < 0).any():
        raise InputError(path, "has times that are missing or run backwards", fix)
    return times
