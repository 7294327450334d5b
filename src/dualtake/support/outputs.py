"""Writing files, so that a crash or a full disk never leaves half of one."""

import os
import re
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from dualtake.core.errors import InputError

if TYPE_CHECKING:
    import polars as pl

FORMULA = r"^([=+\-@\t\r])"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has finished."""
    scratch = path.with_name(f".{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _clear_abandoned(path.parent.absolute())
        try:
            with scratch.open("xb") as held:
                with suppress(OSError):  # a file system without locks
                    _lock(held)
                yield scratch
                with scratch.open("rb+") as written:
                    os.fsync(written.fileno())
                if sys.platform == "win32":
                    held.close()
                scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            path,
            f"cannot be written ({error.strerror or error})",
            "Free some space, or choose another place.",
        ) from error


def _lock(file: BinaryIO) -> None:
    """Raises if a writer has the file. Windows needs no lock: it deletes no open file."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


@lru_cache(maxsize=1)  # a run of writes into one folder lists it once
def _clear_abandoned(folder: Path) -> None:
    """Delete the scratch files of killed runs, whose locks died with them."""
    for scratch in folder.glob(f".{'[0-9a-f]' * 8}.partial"):
        with suppress(OSError):
            with scratch.open("rb+") as file:
                _lock(file)
            scratch.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def check_table_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(path, "is no table format", "End the name in .csv or .parquet.")


def check_folder(path: Path) -> None:
    """Refuse before a long run, not after it."""
    existing = next(part for part in (path, *path.absolute().parents) if os.path.lexists(part))
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(existing, "is no folder that can be written to", "Choose another place.")


def write_table(table: "pl.DataFrame", path: Path) -> None:
    from polars.exceptions import ComputeError

    check_table_path(path)
    with atomic(path) as scratch, scratch.open("wb") as file:
        if path.suffix.lower() == ".csv":
            _inert(table).write_csv(file)
            return
        try:
            table.write_parquet(file)
        except ComputeError as error:  # how Polars reports a full disk
            raise OSError(str(error)) from error


def csv_bytes(table: "pl.DataFrame") -> bytes:
    return _inert(table).write_csv().encode()


def _inert(table: "pl.DataFrame") -> "pl.DataFrame":
    """Text that a spreadsheet would run gets a leading quote."""
    import polars as pl  # only now, since the live monitor starts without it

    cells = table.with_columns(pl.col(pl.String).str.replace(FORMULA, "'$1"))
    return cells.rename(lambda name: re.sub(FORMULA, r"'\1", name))
