"""Array types, and the decorator for loops over samples."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Matrix = NDArray[np.float32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Array = NDArray[Any]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with Numba, cache on disk, and keep the signature for the type checker."""
    import numba

    return cast("Function", numba.njit(cache=True, nogil=True, error_model="numpy")(function))
