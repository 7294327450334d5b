"""Images and video frames, one at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dualtake.core.arrays import Array
from dualtake.core.errors import InputError, missing_extra

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream

MAX_PIXELS = 8192 * 8192
LOSSLESS_IMAGES = (".png", ".bmp", ".tif", ".tiff")

_TOO_LARGE = f"has more than {MAX_PIXELS:,} pixels a frame", "Scale it down."


class Picture(NamedTuple):
    """`pixels` is height × width, with a third axis for red, green and blue where it has them."""

    pixels: Array
    palette: Array | None = None


class Frame(NamedTuple):
    """`time` is in seconds. Pixels are only unpacked when `load` is called."""

    time: float
    place: str
    load: Callable[[], Picture]


def read_image(path: Path) -> Picture:
    from PIL import Image

    try:
        with Image.open(path, formats=("PNG", "BMP", "TIFF")) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.mode == "P":
                palette = np.zeros(256 * 3, np.uint8)
                stored = image.getpalette() or []
                palette[: len(stored)] = stored
                return Picture(np.asarray(image), palette.reshape(256, 3))
            if len(image.getbands()) == 1:
                return Picture(np.asarray(image))
            return Picture(np.asarray(image if image.mode == "RGB" else image.convert("RGB")))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(path, *_TOO_LARGE) from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(
            path, f"cannot be read as an image ({error})", "Give a whole PNG, BMP or TIFF file."
        ) from error


class Video:
    """A video file's first picture stream. With `labels`, its pixel values must be exact."""

    def __init__(self, path: Path, *, labels: bool) -> None:
        try:
            import av
        except ImportError:
            raise missing_extra(str(path), "devices" if labels else "vision") from None
        self._path, self._labels, self._error = path, labels, av.FFmpegError
        # A playlist in a video's clothes must not reach the network.
        limits = {"protocol_whitelist": "file", "max_pixels": str(MAX_PIXELS)}
        self._open = partial(av.open, str(path.resolve()), "r", options=limits)
        try:
            with self._open() as container:
                stream = self._checked(container.streams.video)
                self.rate = float(stream.average_rate or stream.guessed_rate or 1)
                self.seconds = (container.duration or 0) / av.time_base
        except self._error as error:
            raise self._unreadable(error.strerror) from error

    def frames(self) -> Iterator[Frame]:
        """Times count from the first frame."""
        first = None
        try:
            with self._open() as container:
                for index, frame in enumerate(container.decode(video=0)):
                    time = index / self.rate if frame.time is None else frame.time
                    first = time if first is None else first
                    place = f"{self._path}, frame {index}"
                    yield Frame(time - first, place, partial(self._unpack, frame))
        except self._error as error:
            raise self._unreadable(error.strerror) from error
        if first is None:
            raise self._unreadable("it has no frames")

    def _checked(self, streams: "tuple[VideoStream, ...]") -> "VideoStream":
        if not streams or not streams[0].codec_context:
            raise self._unreadable("it has no pictures that can be decoded")
        context = streams[0].codec_context
        if context.width * context.height > MAX_PIXELS:
            raise InputError(self._path, *_TOO_LARGE)
        if context.format is None:
            raise self._unreadable(f"its frames are damaged, or exceed {MAX_PIXELS:,} pixels")
        codec, layout = context.codec, context.format
        single = len(layout.components) == 1 and not codec.lossy
        if self._labels and not (codec.lossless and (layout.is_rgb or single)):
            raise InputError(
                self._path,
                f"is {codec.name} video in {layout.name}, which alters labels",
                "Store the original masks as PNG files, or as FFV1 video in grey or RGB.",
            )
        return streams[0]

    def _unpack(self, frame: "VideoFrame") -> Picture:
        layout, palette = frame.format, None
        if self._labels and layout.has_palette:
            pixels, palette = frame.to_ndarray()
            palette = palette[:, 1:]
        elif self._labels and layout.name.startswith("gray"):
            pixels = frame.to_ndarray()
        else:
            pixels = frame.to_ndarray(format="rgb24")
        return Picture(np.rot90(pixels, round(frame.rotation / 90)), palette)

    def _unreadable(self, why: str | None) -> InputError:
        return InputError(self._path, f"cannot be read as a video ({why})", "Check the file.")
