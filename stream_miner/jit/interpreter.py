"""Runs kernels as Python under NUMBA_DISABLE_JIT=1, for debuggers and coverage.

NumPy's scalars do not behave as numba's do: small integers stay small, a cast refuses what would
wrap, and records have no attributes. So kernels see a stand-in for `np`, and arrays of its making.
"""

import ctypes
import threading
from collections.abc import Callable, Iterator
from functools import partial, update_wrapper, wraps
from types import FunctionType
from typing import Any

import numpy as np
from numba import types
from numba.np.numpy_support import as_dtype

_NUMBERS = {types.boolean, *types.number_domain}
_failure = threading.local()  # has `error` while a call of CPython has left one set


def entry_point(function: Callable[..., Any]) -> Callable[..., Any]:
    body = callee(function)

    @wraps(function)
    def run(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            result = _to_python(body(*_to_kernel(arguments)))
        if error := vars(_failure).pop("error", None):
            raise error
        return result

    run.__dict__["as_callee"] = body
    return run


def callee(function: Callable[..., Any]) -> Callable[..., Any]:
    names = _Globals(function.__globals__)
    copy = FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
    return update_wrapper(copy, function)


def make_plain_struct(declared: Any, fields: dict[str, Any]) -> None:
    """Give a class the blank fields of a new struct, and numba's casts when they are set."""
    dtypes = {name: as_dtype(kind) for name, kind in fields.items() if kind in _NUMBERS}
    for name, kind in fields.items():
        blank = np.zeros(0, as_dtype(kind.dtype)) if isinstance(kind, types.Array) else None
        if isinstance(kind, types.NamedUniTuple):
            blank = kind.instance_class(*[0] * kind.count)
        setattr(declared, name, _to_kernel(dtypes[name].type(0) if name in dtypes else blank))

    def set_field(struct: Any, name: str, value: Any) -> None:
        vars(struct)[name] = _to_kernel(_stored(value, dtypes[name])) if name in dtypes else value

    declared.__setattr__ = set_field


def c_function(name: str, signature: Any) -> Callable[..., int]:
    """A function of CPython's C interface. ctypes raises its error, which C would leave set."""
    if name == "PyErr_Clear":
        return lambda: bool(vars(_failure).pop("error", None))
    if name == "PyErr_ExceptionMatches":
        return lambda kind: isinstance(_failure.error, ctypes.cast(kind, ctypes.py_object).value)
    words = [ctypes.c_ssize_t] * len(signature.args)
    function = ctypes.PYFUNCTYPE(ctypes.c_ssize_t, *words)((name, ctypes.pythonapi))

    def call(*arguments: int) -> int:
        try:
            return int(function(*arguments))
        except BaseException as error:
            _failure.error = error
            return 0

    return call


def array_at(address: int, length: int, dtype: Any) -> Any:
    return _to_kernel(np.frombuffer(ctypes.string_at(address, length), dtype))


class _Globals(dict[str, Any]):
    """A module's names, as its kernels see them."""

    def __init__(self, module: dict[str, Any]) -> None:
        super().__init__(__name__=module["__name__"])
        self._module = module

    def __missing__(self, name: str) -> Any:
        value = self._module[name]
        return _NUMPY if value is np else _to_kernel(getattr(value, "as_callee", value))


class _Integer:
    """An integer type, such as `np.int32`: a dtype, and a cast that wraps around."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = np.dtype(dtype)

    def __call__(self, value: Any) -> Any:
        return _to_kernel(_stored(value, self.dtype))


class _KernelNumpy:
    def __getattr__(self, name: str) -> Any:
        value = getattr(np, name)
        if isinstance(value, type):
            return _Integer(value) if issubclass(value, np.integer) else value
        return partial(_call_numpy, value) if callable(value) else value


_NUMPY = _KernelNumpy()


def _call_numpy(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    return _to_kernel(function(*_to_python(arguments), **keywords))


class _Array(np.ndarray[Any, Any]):
    def __getitem__(self, index: Any) -> Any:
        return _to_kernel(self.view(np.ndarray)[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        self.view(np.ndarray)[index] = _stored(value, self.dtype)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))


class _Element:
    """One record of an array, whose fields are attributes."""

    def __init__(self, record: np.void) -> None:
        vars(self)["_record"] = record

    def __getattr__(self, name: str) -> Any:
        return _to_kernel(self._record[name])

    def __setattr__(self, name: str, value: Any) -> None:
        self._record[name] = _stored(value, self._record.dtype[name])

    __getitem__, __setitem__ = __getattr__, __setattr__


def _stored(value: Any, dtype: np.dtype[Any]) -> Any:
    if dtype.kind in "iu" and isinstance(value, int | np.integer):
        return np.uint64(int(value) % 2**64).astype(dtype)
    return dtype.type(value) if np.isscalar(value) else _to_python(value)


def _to_kernel(value: Any) -> Any:
    """numba widens every integer to 64 bits. Here all but unsigned words become Python's own."""
    if isinstance(value, np.void):
        return _Element(value)
    if isinstance(value, np.generic):
        return value if isinstance(value, np.uint64) else value.item()
    if isinstance(value, np.ndarray):
        return value.view(_Array)
    return _each(_to_kernel, value)


def _to_python(value: Any) -> Any:
    if isinstance(value, _Element):
        return value._record
    if isinstance(value, _Array):
        return value.view(np.ndarray)
    return _each(_to_python, value)


def _each(convert: Callable[[Any], Any], value: Any) -> Any:
    return tuple.__new__(type(value), map(convert, value)) if isinstance(value, tuple) else value
