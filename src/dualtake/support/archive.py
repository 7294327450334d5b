"""Versioned zip files of one JSON header and some binary members: models and saved results."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from dualtake.core.errors import InputError
from dualtake.support.outputs import write_bytes

HEADER = "dualtake.json"

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),  # the container
    *(ValueError, LookupError, TypeError, OverflowError),  # what is in it
)


class Format(NamedTuple):
    """`remedy` says how to get a good file, and `most_bytes` bounds the unpacked size."""

    kind: str
    version: int
    most_bytes: int
    remedy: str

    def write(self, path: Path, header: Mapping[str, Any], members: Mapping[str, bytes]) -> None:
        text = json.dumps({"kind": self.kind, "format": self.version, "content": header}, indent=1)
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, member in {HEADER: text.encode(), **members}.items():
                # A ZipInfo has a fixed date, so that the same content gives the same bytes.
                archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED, 1)
        write_bytes(path, content.getvalue())

    @contextmanager
    def read(self, path: Path) -> Iterator[tuple[Any, dict[str, bytes]]]:
        """Yield the header and the members. A fault in using them counts as damage too."""
        if not path.is_file():
            raise InputError(path, f"there is no {self.kind} file here", self.remedy)
        try:
            with zipfile.ZipFile(path) as archive:
                members = self._members(path, archive)
            header = json.loads(members.pop(HEADER))
            if header["kind"] != self.kind or header["format"] < 1:
                raise ValueError("another kind of file")
            if header["format"] > self.version:
                raise InputError(
                    path,
                    f"has format {header['format']}, newer than this release's {self.version}",
                    "Upgrade DualTake.",
                )
            yield header["content"], members
        except InputError:
            raise
        except _DAMAGE as error:
            cause = f"is damaged, or is no DualTake {self.kind} file"
            raise InputError(path, cause, self.remedy) from error

    def _members(self, path: Path, archive: zipfile.ZipFile) -> dict[str, bytes]:
        entries = archive.infolist()
        if sum(entry.file_size for entry in entries) > self.most_bytes:
            cause = f"unpacks to more than {self.most_bytes // 2**20} MiB"
            raise InputError(path, cause, self.remedy)
        members = {}
        for entry in entries:
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("a compression whose output cannot be bounded")
            with archive.open(entry) as member:
                members[entry.filename] = member.read(entry.file_size + 1)
        return members
