"""Read Python lists, strings and integers from compiled code, which must hold the GIL.

An object is its address. These are calls of CPython's C interface; they take a few
nanoseconds an item, where a loop in Python takes thirty.

A call that fails returns zero and sets an error. Clear it, or return some value at once: the
kernel's caller then gets the error as an exception. `call`, `release` and any failure can run
Python code, and so other threads. After them, an address is valid only if looked up again.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import types

from stream_miner.jit.compiler import INTERPRETED, instruction, interpreter
from stream_miner.jit.dialect import Bytes, Longs, inline, subroutine

NOT_ENCODED = -1

_ADDRESS = types.intp
_LONG_WORK = 30_000  # items, which take about as long as getting the GIL back may


def _function(name: str, result: Any, *arguments: Any) -> Callable[..., int]:
    declare = interpreter().c_function if INTERPRETED else types.ExternalFunction
    function: Callable[..., int] = declare(name, result(*arguments))
    return function


list_size = _function("PyList_Size", types.intp, _ADDRESS)
list_item = _function("PyList_GetItem", _ADDRESS, _ADDRESS, types.intp)
call = _function("PyObject_CallOneArg", _ADDRESS, _ADDRESS, _ADDRESS)
release = _function("Py_DecRef", types.void, _ADDRESS)
error_is = _function("PyErr_ExceptionMatches", types.int32, _ADDRESS)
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


_pointer = instruction(_declare_pointer, int)
_word_at = instruction(_declare_word_at, lambda address: ctypes.c_int64.from_address(address).value)
_array_at = interpreter().array_at if INTERPRETED else numba.carray


@inline
def type_of(value: int) -> int:
    return int(_word_at(value + 8))


@subroutine
def utf8_of(string: int, scratch: Longs) -> tuple[bool, Bytes]:
    """Whether a string could be encoded, and its bytes. A lone surrogate makes that fail."""
    address = _utf8(string, scratch.ctypes.data)
    return address != 0, _array_at(_pointer(address), scratch[0] if address else 0, np.uint8)


@inline
def short_code(string: int, scratch: Longs) -> int:
    """An ASCII string of up to seven bytes, above its length in the lowest byte; else zero.

    Such a string's text follows its header, so the word that ends with it can be read at once.
    NOT_ENCODED means that an error is set.
    """
    address = _utf8(string, scratch.ctypes.data)
    if not address:
        return NOT_ENCODED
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
    """Let other threads run if there is much work to do. Pass the result to `regain_gil`.

    If the kernel raises an error in between, its wrapper takes the GIL back.
    """
    return _save_thread() if items > _LONG_WORK and not INTERPRETED else 0


@inline
def regain_gil(thread: int) -> None:
    if thread:
        _restore_thread(thread)
