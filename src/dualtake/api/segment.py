"""Label masks for a scene video."""

import hashlib
import math
from collections.abc import Callable
from pathlib import Path

import polars as pl

from dualtake.core.errors import InputError
from dualtake.io.masks.frames import Video
from dualtake.io.masks.lookup import FRAME_TIMES, RECORD, SegmentRecord
from dualtake.io.masks.schemes import PALETTE
from dualtake.io.masks.segmenter import Segmenter
from dualtake.support.outputs import atomic, write_bytes, write_table


def segment(
    video: str | Path,
    folder: str | Path,
    model: str | Path,
    rate: float | None = None,
    progress: Callable[[float, float], None] | None = None,
) -> dict[str, str]:
    """Write label masks for a scene video, in the scheme "dualtake".

    Args:
        video: The video in which the gaze was recorded.
        folder: A new or empty folder. A run that was stopped carries on in its own folder.
        model: A segmentation model or an object detector: its name on the Hugging Face Hub, or
            its folder. Gaze classes that it does not know become missing features.
        rate: At most this many masks a second. By default, every frame gets one.
        progress: Called after each mask with the seconds of video done and in all.

    Returns:
        Our gaze class for each of the model's classes.

    Raises:
        InputError: The video or the model cannot be used, the folder holds other files, or the
            extra `vision` is not installed.

    Example:
        >>> segment("scene.mp4", "masks", "facebook/detr-resnet-50")["bus"]  # doctest: +SKIP
        'car'
    """
    from PIL import Image

    if rate is not None and not 0 < rate < math.inf:
        raise InputError("rate", f"{rate} is out of range", "Choose a number above 0.")
    folder, source = Path(folder), Video(Path(video), labels=False)
    segmenter = Segmenter(str(model))
    local = Path(model).is_dir()
    record = SegmentRecord(
        video=_digest([Path(video)]),
        model=_digest(sorted(Path(model).glob("*.safetensors"))) if local else str(model),
        rate=rate,
        classes=segmenter.classes,
    )
    _claim(folder, record.model_dump_json(indent=2).encode())

    times: list[float] = []
    for frame in source.frames():
        if rate and times and _slot(frame.time, rate) == _slot(times[-1], rate):
            continue
        path = folder / f"{len(times):07}.png"
        if not path.exists():
            mask = Image.fromarray(segmenter.label(frame.load().pixels))
            mask.putpalette(PALETTE)
            with atomic(path) as scratch:
                mask.save(scratch, "PNG")
        times.append(frame.time)
        if progress:
            progress(frame.time + 1 / (rate or source.rate), source.seconds)
    write_table(pl.DataFrame({"time": times}), folder / FRAME_TIMES)
    return segmenter.classes


def _slot(time: float, rate: float) -> int:
    return math.floor(time * rate + 1e-6)


def _digest(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _claim(folder: Path, record: bytes) -> None:
    """Masks from two videos or two models must never mix."""
    path = folder / RECORD
    if path.is_file() and path.read_bytes() == record:
        return
    if folder.is_file() or any(folder.glob("[!.]*")):
        raise InputError(
            folder,
            "holds other files, or masks of another video, model or rate",
            "Name a new or empty folder.",
        )
    write_bytes(path, record)
