"""The parts of a document that a mapping reads, so that a decoder can skip the rest."""

from typing import Any

import msgspec

_SCALAR: Any = str | int | float | bool | None


class Shape:
    """One place in a document: which of its fields are read, and what is read of its elements."""

    def __init__(self) -> None:
        self.fields: dict[str, Shape] = {}
        self.elements: Shape | None = None
        self.whole = False  # the value at this place is itself read

    def attribute(self, name: str) -> str:
        """The attribute that holds a field, whose own name may be any text."""
        return f"field{list(self.fields).index(name)}"

    def add_path(self, names: list[str]) -> tuple[list[str], "Shape"]:
        """Returns the attributes that will hold the path, and the shape at its end."""
        attributes, shape = [], self
        for name in names:
            inner = shape.fields.setdefault(name, Shape())
            attributes.append(shape.attribute(name))
            shape = inner
        return attributes, shape


WHOLE = Shape()  # a shape that names no part reads them all


def can_narrow(shape: Shape) -> bool:
    try:
        msgspec.json.Decoder(type_of(shape))
    except ValueError:  # also from msgspec, for a name with a quote or a backslash
        return False
    return True


def type_of(shape: Shape, in_list: bool = False) -> Any:
    """A type that any JSON decodes to, without the fields that nothing reads."""
    if not shape.fields and not shape.elements:
        return Any
    if shape.whole:
        raise ValueError("one value is read both whole and in part")
    names = {shape.attribute(name): name for name in shape.fields}
    fields = [(attribute, type_of(shape.fields[name]), None) for attribute, name in names.items()]
    struct: Any = msgspec.defstruct("Part", fields, rename=names, gc=False)
    element: Any = type_of(shape.elements, in_list=True) if shape.elements else Any
    if in_list:  # `[]` also opens the lists within a list
        element = struct | list[Any] | _SCALAR
    return struct | list[element] | _SCALAR
