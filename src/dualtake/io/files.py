"""The bytes of a file, of a gzipped file or of a member of a zip archive, within limits."""

import gzip
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from math import inf
from pathlib import Path, PurePosixPath
from typing import IO

import charset_normalizer
from polars.exceptions import PanicException

from dualtake.core.errors import InputError
from dualtake.core.settings import FREE_EXPANSION, MAX_EXPANSION, MAX_LINE_BYTES

EXCLUDE = "add it to `exclude` in study.toml"
_LITTER = re.compile(r"(^|/)(\.|~\$|__MACOSX)")
_DATA = r"csv|tsv|parquet|xls[xm]|jsonl|ndjson|zip|gz"
_PICTURES = r"png|jpe?g|bmp|tiff?|mp4|mkv|avi|mov"
_FOREIGN = r"xls|ods|h5|hdf5|tdms|feather|pkl|bag|7z|rar|tar|tgz|bz2|xz"


def is_litter(path: str) -> bool:
    """Hidden files, and what systems and spreadsheets leave beside real ones."""
    return bool(_LITTER.search(path))


def has_table_suffix(name: str) -> bool:
    """Whether the name promises samples, be it in a format that cannot be read."""
    return bool(re.search(rf"\.({_DATA}|{_FOREIGN})$", name, re.IGNORECASE))


def may_be_data(name: str) -> bool:
    """Whether only the content can tell samples from notes."""
    return bool(re.search(r"\.(txt|log|dat|json)$|^[^.]+$", name, re.IGNORECASE))


def _allowance(packed: int) -> int:
    return max(FREE_EXPANSION, MAX_EXPANSION * packed)


@contextmanager
def reading(place: object, what: str) -> Iterator[None]:
    """Libraries meet a damaged file with errors of every kind. Turn them into ours."""
    try:
        yield
    except InputError:
        raise
    except (Exception, PanicException) as error:
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise InputError(
            place,
            f"cannot be read as {what} ({reason.splitlines()[0][:150]})",
            f"Export it again, or {EXCLUDE}.",
        ) from error


def decode(place: object, data: bytes, encoding: str | None = None) -> str:
    """UTF-8, UTF-16 or Windows-1252, unless the `encoding` is stated."""
    try:
        if encoding:
            return data.decode(encoding).removeprefix("\ufeff")
        # Tables are no prose, so no reading is too messy, and Unicode goes first.
        readings = charset_normalizer.from_bytes(
            data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=inf
        )
        return str(min(readings, key=lambda reading: reading.encoding == "cp1252"))
    except ValueError as error:
        raise InputError(
            place,
            f"is not {encoding or 'UTF-8, UTF-16 or Windows-1252'} text",
            f"Save it as UTF-8, give its source the right `encoding` in study.toml, or {EXCLUDE}.",
        ) from error


@dataclass(frozen=True)
class File:
    path: Path
    member: str | None = None

    @property
    def name(self) -> str:
        return PurePosixPath(self.member).name if self.member else self.path.name

    def __str__(self) -> str:
        return f"{self.path}, {self.member}" if self.member else str(self.path)

    @cached_property
    def head(self) -> bytes:
        """The start of the unpacked content: all of a small file, and a whole line of any."""
        if re.search(rf"\.({_FOREIGN})(\.gz)?$", self.name, re.IGNORECASE):
            raise InputError(
                self, "is in a format that DualTake does not read", f"Save it as CSV, or {EXCLUDE}."
            )
        if re.search(rf"\.({_PICTURES})$", self.name, re.IGNORECASE):
            fix = "Give a table or a device's export. Label masks go under [masks] in study.toml."
            raise InputError(self, "is a picture or a video", fix)
        with self._open() as (_, stream):
            return stream.read(MAX_LINE_BYTES + 1)

    @property
    def most_unpacked(self) -> int:
        return _allowance(self.path.stat().st_size)

    def read(self) -> bytes:
        return b"".join(self._chunks())

    def read_lines(self) -> bytes:
        """As `read`, but it stops at a line that is too long, before that fills the memory."""
        chunks: list[bytes] = []
        unended = 0
        for chunk in self._chunks():
            ends = [at for mark in (b"\n", b"\r") if (at := chunk.find(mark)) >= 0]
            if unended + min(ends, default=len(chunk)) > MAX_LINE_BYTES:
                line = sum(earlier.count(b"\n") for earlier in chunks) + 1
                cause = f"is longer than {MAX_LINE_BYTES:,} bytes"
                raise InputError(f"{self}, line {line}", cause, f"Export it again, or {EXCLUDE}.")
            last = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
            unended = len(chunk) - last - 1 if ends else unended + len(chunk)
            chunks.append(chunk)
        return b"".join(chunks)

    def text(self, encoding: str | None = None) -> str:
        """The whole content, with each line ended by LF alone."""
        return self._decoded(self.read_lines(), encoding)

    def first_text(self, encoding: str | None = None) -> str:
        """As `text`, for the `head`."""
        head, end = self.head, len(self.head)
        if end > MAX_LINE_BYTES:  # stop between two characters
            end = next((at for at in range(MAX_LINE_BYTES, 0, -2) if head[at] < 128), 0)
        return self._decoded(head[:end], encoding)

    def _decoded(self, data: bytes, encoding: str | None) -> str:
        text = decode(self, data, encoding)
        for ending in ("\r\r\n", "\r\n", "\n\r", "\r") if "\r" in text else ():
            text = text.replace(ending, "\n")
        return text

    def members(self) -> list["File"]:
        """The files in this zip archive."""
        with reading(self, "a zip archive"), zipfile.ZipFile(self.path) as archive:
            entries = [e for e in archive.infolist() if not e.is_dir()]
            self.limit(sum(e.file_size for e in entries))
        names = sorted(e.filename for e in entries if not is_litter(e.filename))
        return [File(self.path, name) for name in names]

    def beside(self, name: str, up: int = 0) -> "File | None":
        """The file of that name in the same folder, or `up` folders higher."""
        if self.member:
            folders = PurePosixPath(self.member).parents
            other = File(self.path, str(folders[min(up, len(folders) - 1)] / name))
            return other if other in File(self.path).members() else None
        path = self.path.absolute().parent.joinpath(*[".."] * up, name)
        return File(path) if path.is_file() else None

    def limit(self, unpacked: int) -> None:
        """Refuse a file whose content would take so many bytes."""
        self._limit(unpacked, self.path.stat().st_size)

    def _chunks(self) -> Iterator[bytes]:
        if len(self.head) <= MAX_LINE_BYTES:
            yield self.head
            return
        with self._open() as (packed, stream):
            while chunk := stream.read(MAX_LINE_BYTES):
                self._limit(stream.tell(), packed.tell())
                yield chunk

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], IO[bytes] | gzip.GzipFile]]:
        with reading(self, "a file"), ExitStack() as stack:
            if self.member:
                archive = stack.enter_context(zipfile.ZipFile(self.path))
                packed = stack.enter_context(archive.open(self.member))
            else:
                packed = stack.enter_context(self.path.open("rb"))
            zipped = self.name.lower().endswith((".gz", ".xdfz"))
            yield packed, stack.enter_context(gzip.open(packed)) if zipped else packed

    def _limit(self, unpacked: int, packed: int) -> None:
        if unpacked > _allowance(packed):
            raise InputError(
                self,
                f"unpacks to more than {MAX_EXPANSION} times its size",
                "If it is a real recording, unpack it, or save it as plain CSV.",
            )
