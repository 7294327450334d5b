"""Writing files, so that a crash or a full disk never leaves half of one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from dualtake.errors import InputError

_FORMULA = r"^([=+\-@\t\r])"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has finished."""
    scratch = path.with_name(f".{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            path,
            f"cannot be written ({error.strerror or error})",
            "Free some space, or choose another place.",
        ) from error


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def check_table_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(path, "is no table format", "End the name in .csv or .parquet.")


def write_table(table: pl.DataFrame, path: Path) -> None:
    """Write CSV or Parquet. In CSV, text that a spreadsheet would run gets a leading quote."""
    check_table_path(path)
    with atomic(path) as scratch, scratch.open("wb") as file:
        if path.suffix.lower() == ".parquet":
            table.write_parquet(file)
        else:
            table.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'$1")).write_csv(file)
