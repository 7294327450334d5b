"""The decorator for loops over samples."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with Numba, cache on disk, and keep the signature for the type checker."""
    import numba

    return cast("Function", numba.njit(cache=True, nogil=True, error_model="numpy")(function))
