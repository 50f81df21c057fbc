"""Mutable records for compiled code, declared like dataclasses and passed by reference.

These are numba's StructRef with fields that `hot` functions can reach too. `Name()` makes one in
compiled code, with numbers at zero and arrays empty; Python can only hold it and hand it back.
"""

from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba import types
from numba.core import cgutils, imputils
from numba.core.datamodel import default_manager, models
from numba.core.typing.templates import AttributeTemplate
from numba.experimental import structref
from numba.extending import infer_getattr, lower_getattr_generic, lower_setattr_generic

from stream_miner.jit.compiler import INTERPRETED, constructor, interpreter

T = TypeVar("T")

_SCALARS = {int: types.int64, bool: types.boolean, float: types.float64, np.uint64: types.uint64}


class StructType(types.StructRef):  # type: ignore[misc]
    def __init__(self, name: str, fields: list[tuple[str, Any]]) -> None:
        super().__init__(fields)
        self.name = name


class StructHandle:
    """A struct as Python holds it.

    numba's own class gives its type by a property, and drops a Ctrl-C that comes while that runs.
    """

    __slots__ = ("_meminfo", "_numba_type_")

    def __init__(self, struct_type: StructType, meminfo: Any) -> None:
        self._numba_type_, self._meminfo = struct_type, meminfo

    @classmethod
    def _numba_box_(cls, struct_type: StructType, meminfo: Any) -> "StructHandle":
        return cls(struct_type, meminfo)


def struct(declared: type[T]) -> type[T]:
    """Let compiled code make instances of an annotated class."""
    hints = get_type_hints(declared, include_extras=True)
    fields = [(name, numba_type(hint)) for name, hint in hints.items()]
    struct_type = StructType(f"{declared.__module__}.{declared.__name__}", fields)
    declared._struct_type = struct_type  # type: ignore[attr-defined]
    if INTERPRETED:
        interpreter().make_plain_struct(declared, struct_type.field_dict)
    else:
        constructor(declared, lambda: structref.new(struct_type))
    return declared


def numba_type(hint: Any) -> Any:
    if hint in _SCALARS:
        return _SCALARS[hint]
    if get_origin(hint) is Annotated:  # an array of records, with its dtype
        return numba.from_dtype(get_args(hint)[1])[::1]
    if get_origin(hint) is list:
        return types.ListType(numba_type(get_args(hint)[0]))
    if hasattr(hint, "_fields"):  # a named tuple of integers
        return types.NamedUniTuple(types.int64, len(hint._fields), hint)
    if hasattr(hint, "_struct_type"):
        return hint._struct_type
    element = (
        get_args(get_args(hint)[-1])[0] if get_origin(hint) is np.ndarray else get_args(hint)[0]
    )
    return numba.from_dtype(np.dtype(element))[::1]


def _field(context: Any, builder: Any, struct_type: Any, value: Any, name: str) -> Any:
    """The address of a field. numba's own way to it is much more code to compile."""
    payload = context.data_model_manager[struct_type.get_data_type()]
    # numba only finds the fields where it counts references, so pretend that it does.
    start = type(context.nrt)(context, True).meminfo_data(builder, builder.extract_value(value, 0))
    fields = builder.bitcast(start, payload.get_value_type().as_pointer())
    return cgutils.gep_inbounds(builder, fields, 0, payload.get_field_position(name))


class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, struct_type: Any, name: str) -> Any:
        return struct_type.field_dict.get(name)


def _get(context: Any, builder: Any, struct_type: Any, value: Any, name: str) -> Any:
    field = builder.load(_field(context, builder, struct_type, value, name))
    return imputils.impl_ret_borrowed(context, builder, struct_type.field_dict[name], field)


def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    struct_type, given_type = signature.args
    field_type = struct_type.field_dict[name]
    address = _field(context, builder, struct_type, arguments[0], name)
    value = context.cast(builder, arguments[1], given_type, field_type)
    if context.data_model_manager[field_type].contains_nrt_meminfo():
        context.nrt.incref(builder, field_type, value)
        context.nrt.decref(builder, field_type, builder.load(address))
    builder.store(value, address)


default_manager.register(StructType, models.StructRefModel)
infer_getattr(_Fields)
lower_getattr_generic(StructType)(_get)
lower_setattr_generic(StructType)(_set)
structref.define_boxing(StructType, StructHandle)
