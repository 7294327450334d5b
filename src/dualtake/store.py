"""Arrays saved under a digest of all that went into them, so that none is ever out of date."""

import hashlib
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from dualtake.arrays import Array
from dualtake.errors import InputError
from dualtake.outputs import atomic

Arrays = dict[str, Array]


def digest(*parts: object) -> str:
    """Of arrays by their bytes, and of anything else by its `repr`."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(f"{part.dtype}{part.shape}".encode())
            hasher.update(np.ascontiguousarray(part).data)
        else:
            hasher.update(f"{part!r};".encode())
    return hasher.hexdigest()[:32]


@cache
def code_digest() -> str:
    """Changes with the source, so that neither an upgrade nor an edit meets old results."""
    return digest(*(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))))


def remembered(folder: Path, key: str, compute: Callable[[], Arrays]) -> Arrays:
    """Fetch the arrays, or compute and save them. A store that fails only costs time."""
    path = folder / f"{digest(code_digest(), key)}.npz"
    unreadable = (OSError, ValueError, EOFError, zipfile.BadZipFile)
    with suppress(*unreadable), path.open("rb") as file, np.load(file) as saved:
        return dict(saved)
    arrays = compute()
    with suppress(InputError), atomic(path) as scratch, scratch.open("wb") as output:
        np.savez(output, allow_pickle=False, **arrays)
    return arrays
