"""Random shapes, and what a mapping can see of a document that was narrowed to one."""

from copy import copy

import msgspec

from stream_miner.decoding.shape import WHOLE, Shape, type_of


def random_shape(rng, values):
    """A shape that reads some parts of these values, and some that they lack."""
    shape = Shape()
    if rng.random() < 0.15:
        return shape
    objects = [value for value in values if type(value) is dict]
    for name in dict.fromkeys(name for each in objects for name in each):
        if rng.random() < 0.6:
            shape.fields[name] = random_shape(rng, [each.get(name) for each in objects])
    if elements := [each for value in values if type(value) is list for each in value]:
        flat = [each for each in elements if type(each) is not list]
        shape.elements = random_shape(rng, flat)
    if rng.random() < 0.1:
        shape.fields["missing"] = Shape()
    return shape


def comparable(value, shape=WHOLE):
    """As text, in which NaN equals itself and 1 differs from true."""
    if not shape.fields and not shape.elements:
        return repr(value)
    if type(value) is list:
        inner = shape.elements
        return (
            [comparable(each, inner) for each in value if type(each) is not list] if inner else []
        )
    if not hasattr(value, "__struct_fields__"):
        return repr(value)
    fields = shape.fields.items()
    return {name: comparable(getattr(value, shape.attribute(name)), s) for name, s in fields}


def by_library(schema, shape, body):
    """The oracle: the library reads the whole body, and that is then narrowed."""
    return comparable(msgspec.convert(schema.read(body), type_of(shape)), shape)


def without_library(schema):
    """The schema, with a library that fails the test if it is asked."""

    def read(body, shape):
        raise AssertionError(f"the kernel did not copy {body!r}")

    schema = copy(schema)
    schema.read = read
    return schema
