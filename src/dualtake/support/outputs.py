"""Writing files, so that a crash or a full disk never leaves half of one."""

import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from dualtake.core.errors import InputError

if TYPE_CHECKING:
    import polars as pl

FORMULA = r"^([=+\-@\t\r])"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has finished."""
    scratch = _scratch_in(path.parent)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _clear_abandoned(path.parent.absolute())
        try:
            scratch.touch(exist_ok=False)
            with ExitStack() as held:
                with suppress(OSError):  # a file system without locks
                    held.enter_context(_locked(scratch))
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


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder that is deleted after the block, or by a later run if this one is killed."""
    parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(parent.absolute())
    scratch = _scratch_in(parent)
    scratch.mkdir()
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        with suppress(OSError):  # a system without locks on folders
            stack.enter_context(_locked(scratch))
        yield scratch


def _scratch_in(folder: Path) -> Path:
    return folder / f".{secrets.token_hex(4)}.partial"


@contextmanager
def _locked(scratch: Path) -> Iterator[None]:
    """Raises if another run has it. Windows needs no lock: it deletes no open file."""
    descriptor = os.open(scratch, os.O_RDONLY if scratch.is_dir() else os.O_RDWR)
    try:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


@lru_cache(maxsize=1)  # a run of writes into one folder lists it once
def _clear_abandoned(folder: Path) -> None:
    """Delete the scratch files and folders of killed runs, whose locks died with them."""
    for scratch in folder.glob(f".{'[0-9a-f]' * 8}.partial"):
        with suppress(OSError):
            with _locked(scratch):
                remove = shutil.rmtree if scratch.is_dir() else os.unlink
            remove(scratch)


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
