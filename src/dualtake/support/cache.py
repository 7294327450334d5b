"""The place where features of long drives, and an evaluation's fits, are kept between runs."""

import os
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from dualtake.core.arrays import Arrays
from dualtake.core.errors import InputError
from dualtake.support.digests import code_digest, digest
from dualtake.support.outputs import atomic

MOST_BYTES = 10 * 2**30
FEWEST_SAMPLES = 50_000  # a smaller drive is quicker to compute than to fetch


def cache_folder() -> Path:
    return Path(os.environ.get("DUALTAKE_CACHE") or user_cache_path("dualtake")) / "arrays"


def cached(key: str, compute: Callable[[], Arrays]) -> Arrays:
    """Fetch the arrays, or compute and save them. A cache that fails only costs time."""
    path = cache_folder() / f"{digest(code_digest(), key)}.npz"
    unreadable = (OSError, ValueError, EOFError, zipfile.BadZipFile)
    with suppress(*unreadable), path.open("rb") as file, np.load(file) as saved:
        return dict(saved)
    arrays = compute()
    with suppress(InputError), atomic(path) as scratch, scratch.open("wb") as output:
        np.savez(output, allow_pickle=False, **arrays)
    return arrays


def cache_size() -> int:
    return sum(size for _, size, _ in _entries())


def clear_cache(keep_bytes: int = 0) -> None:
    """Delete cached features and fits, the oldest first. A file that is in use is left.

    Args:
        keep_bytes: How much may be left.

    Example:
        >>> clear_cache()
    """
    kept = 0
    for _, size, path in sorted(_entries(), reverse=True):
        kept += size
        if kept > keep_bytes:
            # Another run may be reading it, or may have deleted it already.
            with suppress(OSError):
                path.unlink()


def _entries() -> list[tuple[float, int, Path]]:
    entries = []
    for path in (*cache_folder().glob("*.npz"), *cache_folder().glob(".*.partial")):
        with suppress(OSError):
            status = path.stat()
            entries.append((status.st_mtime, status.st_size, path))
    return entries
