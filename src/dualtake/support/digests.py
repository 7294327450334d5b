"""Short names for content, which change when it does."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np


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
    return digest(*(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))))
