"""Read Python lists, strings and integers from compiled code, which must hold the GIL.

An object is its address. These are calls of CPython's C interface; they take a few
nanoseconds an item, where a loop in Python takes thirty.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba.core import types
from numba.extending import intrinsic

from stream_miner.jit.dialect import Bytes, Longs, inline, subroutine

_ADDRESS = types.intp
_LONG_WORK = 30_000  # items, which take about as long as getting the GIL back may


def _function(name: str, result: Any, *arguments: Any) -> Callable[..., int]:
    function: Callable[..., int] = types.ExternalFunction(name, result(*arguments))
    return function


list_size = _function("PyList_Size", types.intp, _ADDRESS)
list_item = _function("PyList_GetItem", _ADDRESS, _ADDRESS, types.intp)
call = _function("PyObject_CallOneArg", _ADDRESS, _ADDRESS, _ADDRESS)
release = _function("Py_DecRef", types.void, _ADDRESS)
clear_error = _function("PyErr_Clear", types.void)
_save_thread = _function("PyEval_SaveThread", _ADDRESS)
_restore_thread = _function("PyEval_RestoreThread", types.void, _ADDRESS)
_utf8 = _function("PyUnicode_AsUTF8AndSize", _ADDRESS, _ADDRESS, _ADDRESS)
_long = _function("PyLong_AsLongLongAndOverflow", types.int64, _ADDRESS, _ADDRESS)


def _declare_pointer(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(_ADDRESS), generate


def _declare_word_at(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = context.get_value_type(types.int64)
        return builder.load(builder.inttoptr(arguments[0], word.as_pointer()), align=1, typ=word)

    return types.int64(_ADDRESS), generate


_pointer, _word_at = intrinsic(_declare_pointer), intrinsic(_declare_word_at)


@inline
def type_of(value: int) -> int:
    return int(_word_at(value + 8))


@subroutine
def utf8_of(string: int, scratch: Longs) -> tuple[bool, Bytes]:
    """Whether a string can be encoded, which one with a lone surrogate cannot, and its bytes."""
    address = _utf8(string, scratch.ctypes.data)
    if not address:
        clear_error()
    return address != 0, numba.carray(_pointer(address), scratch[0] if address else 0, numba.uint8)


@inline
def short_code(string: int, scratch: Longs) -> int:
    """An ASCII string of up to seven bytes, above its length in the lowest byte; else zero.

    Such a string's text follows its header, so the word that ends with it can be read at once.
    """
    address = _utf8(string, scratch.ctypes.data)
    if not address:
        clear_error()
    length = scratch[0]
    if not (16 <= address - string <= 64 and 0 < length < 8):
        return 0
    word = _word_at(address + length - 8)
    return int(word >> (64 - 8 * length) << 8 | length)


@inline
def value_of(integer: int, scratch: Longs) -> int:
    """An integer's value, or -1 where it does not fit."""
    return _long(integer, scratch.ctypes.data)


@inline
def give_up_gil(items: int) -> int:
    """Let other threads run if there is much work to do. Pass the result to `regain_gil`."""
    return _save_thread() if items > _LONG_WORK else 0


@inline
def regain_gil(thread: int) -> None:
    if thread:
        _restore_thread(thread)
