"""The three ways in which functions are compiled, and the array types that they share."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])

Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Records = NDArray[np.void]
Words = NDArray[np.uint64]

_COMMON = {"error_model": "numpy", "no_cfunc_wrapper": True}
# numba takes any of these that is left unset from the first caller that it compiles.
_COUNTED = {**_COMMON, "_nrt": True, "forceinline": False}
_UNCOUNTED = {**_COUNTED, "_nrt": False}
_INLINED = {**_UNCOUNTED, "forceinline": True}


def kernel(function: F) -> F:
    """Compile a function that Python calls. It is cached on disk, and runs without the GIL."""
    return _cached(function, nogil=True)


def kernel_with_gil(function: F) -> F:
    """As `kernel`, for a function that reads Python objects or is too short to wait for the GIL."""
    return _cached(function, nogil=False)


def subroutine(function: F) -> F:
    """Compile a function that only compiled code calls, and that may allocate."""
    return _internal(function, _COUNTED)


def hot(function: F) -> F:
    """As `subroutine`, without reference counts: it cannot allocate, or hold a new array."""
    return _internal(function, _UNCOUNTED)


def inline(function: F) -> F:
    """As `hot`, for a few lines that must become part of their caller's loop."""
    return _internal(function, _INLINED)


def _internal(function: F, options: dict[str, Any]) -> F:
    dispatcher = numba.njit(function, no_cpython_wrapper=True, **options)
    # Left alone, numba compiles a function again for each constant and each width of integer.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template(tuple(map(_widened, args)), kws)
    return cast(F, dispatcher)


def _widened(argument: Any) -> Any:
    plain = numba.types.unliteral(argument)
    return numba.int64 if plain == numba.int32 else plain


def _cached(function: F, nogil: bool) -> F:
    dispatcher = numba.njit(function, cache=True, nogil=nogil, **_COUNTED)
    # numba's own stamp covers one file, and so would keep a callee that changed in another.
    folder = Path(function.__code__.co_filename).parent
    stamp = (_fingerprint(folder), _fingerprint(Path(__file__).parent), numba.config.BOUNDSCHECK)
    dispatcher._cache._cache_file._source_stamp = stamp
    return cast(F, dispatcher)


@cache
def _fingerprint(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    compiled = (text for text in sources if b"numba" in text or b"arrays.jit" in text)
    return hashlib.sha256(b"".join(compiled)).hexdigest()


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
