"""Running a format's library safely: in any thread, quietly, and within the limit on memory."""

import importlib
import logging
import threading
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from dualtake.core.errors import missing_extra
from dualtake.io.files import File

_STEP = 2**20  # bytes unpacked at a time
_ONE_AT_A_TIME = threading.RLock()


def library(name: str, file: File) -> Any:
    try:
        with _ONE_AT_A_TIME:
            return importlib.import_module(name)
    except ImportError as error:
        raise missing_extra(str(file), "devices") from error


@contextmanager
def complaints_of(module: str) -> Iterator[list[str]]:
    """The errors that a module logs. Only one thread is let in, as libraries keep global state.

    `warnings.catch_warnings` would swap the filters of all threads, so one filter is added.
    """
    errors: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        errors.extend([record.getMessage()] if record.levelno >= logging.ERROR else [])
        return False

    logger = logging.getLogger(module)
    with _ONE_AT_A_TIME, np.errstate(all="ignore"):
        logger.addFilter(keep)
        warnings.filterwarnings("ignore", module=module)
        added = warnings.filters[0]
        try:
            yield errors
        finally:
            logger.removeFilter(keep)
            with suppress(ValueError):
                warnings.filters.remove(added)  # type: ignore[attr-defined]


def limit_unpacking(
    file: File,
    blocks: Iterable[bytes | memoryview],
    unpacker: Callable[[], Any] = zlib.decompressobj,
    growth: int = 1,
) -> None:
    """Unpack in small steps, only to count. Each byte becomes `growth` bytes in memory."""
    size = 0
    for block in blocks:
        state = unpacker()
        piece = state.decompress(block, _STEP)
        while piece:
            size += growth * len(piece)
            file.limit(size)
            rest = getattr(state, "unconsumed_tail", b"")
            piece = b"" if state.eof else state.decompress(rest, _STEP)
