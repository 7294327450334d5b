"""The decorator for loops over samples."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from dualtake.support.digests import digest

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with Numba, cache on disk, and keep the signature for the type checker.

    Numba notices a change only in the kernel's own file. The cache goes by the qualified name,
    so that gets a digest of what the file has taken from others.
    """
    import numba

    function.__qualname__ += f"_{digest(*_compiled_in(function.__globals__))[:8]}"
    return cast("Function", numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def _compiled_in(namespace: Mapping[str, Any]) -> Iterator[object]:
    for name, value in namespace.items():
        other = getattr(value, "__dict__", {}).get("py_func")
        if other and other.__globals__ is not namespace:
            yield from (other.__qualname__, Path(other.__code__.co_filename).read_bytes())
        elif not name.startswith("__") and _is_constant(value):
            yield value


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, int | float | str | np.ndarray | np.dtype)
