"""The ways in which functions are compiled, and the array types that they share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from stream_miner.jit.compiler import callee, entry_point

F = TypeVar("F", bound=Callable[..., Any])

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Records = NDArray[np.void]
Words = NDArray[np.uint64]

# `_nrt` and `forceinline` are always given: numba would take them from the first caller.


def kernel(function: F) -> F:
    """Compile a function that Python calls. It is cached on disk, and runs without the GIL."""
    return cast(F, entry_point(function, nogil=True, _nrt=True, forceinline=False))


def kernel_with_gil(function: F) -> F:
    """As `kernel`, for a function that reads Python objects or is too short to wait for the GIL."""
    return cast(F, entry_point(function, nogil=False, _nrt=True, forceinline=False))


def subroutine(function: F) -> F:
    """Compile a function that only compiled code calls, and that may allocate."""
    return cast(F, callee(function, _nrt=True, forceinline=False))


def hot(function: F) -> F:
    """As `subroutine`, without reference counts: it cannot allocate, or hold a new array."""
    return cast(F, callee(function, _nrt=False, forceinline=False))


def inline(function: F) -> F:
    """As `hot`, for a few lines that must become part of their caller's loop."""
    return cast(F, callee(function, _nrt=False, forceinline=True))


def specialised(function: F, helper: Callable[..., Any]) -> F:
    """As `inline`, for a closure over a helper. Code is linked by name, so it takes a new one."""
    function.__qualname__ += f".{helper.__module__}.{helper.__name__}"
    return inline(function)


@subroutine
def grown(array: NDArray[Any], needed: int) -> NDArray[Any]:
    """A copy with room for at least `needed` elements. The new ones are not initialised."""
    larger = np.empty(max(needed, 2 * len(array)), array.dtype)
    copy(larger, array, len(array))
    return larger


@inline
def copy(target: NDArray[Any], source: NDArray[Any], length: int) -> None:
    """Copy forwards. Slice assignment does the same, but is slow to compile and may allocate."""
    for index in range(length):
        target[index] = source[index]
