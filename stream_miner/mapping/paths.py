"""Plain JMESPath expressions, evaluated for a whole batch at a time.

The interpreter costs ten times as much as decoding an event. Most mappings need only paths such
as `a.b` and `a[].b`, a comparison with text, `||`, `&&`, `!`, lists and a few functions. Those
become list operations on a batch, and where a whole mapping is plain, only the fields that it names
are decoded.
"""

from collections.abc import Callable
from functools import reduce
from itertools import chain, compress, repeat
from operator import attrgetter
from typing import Any

from stream_miner.decoding.records import Documents
from stream_miner.decoding.scanning.plan import Path
from stream_miner.decoding.shape import Shape
from stream_miner.mapping.calls import QUICK_CALLS, Column, call, for_each
from stream_miner.mapping.expressions import Interpreter, Node, are_true, header, is_true
from stream_miner.mapping.scanned import Scanned

Step = Callable[[list[Any]], list[Any]]


class NotPlainError(Exception):
    """The expression needs the interpreter, or whole documents."""


def column(flag: str, tree: Node, shape: Shape | None) -> Column:
    """Compile an expression. With a `shape`, what it reads is added to that shape, and it takes
    documents that are narrowed to it. Without one, it takes whole documents."""
    try:
        return _plain(flag, tree, shape, is_items=flag == "--items")
    except NotPlainError:
        if shape is not None:
            raise
    interpreter = Interpreter()
    return for_each(flag, lambda document, record: interpreter.search(tree, document, record))


def _plain(flag: str, node: Node, shape: Shape | None, is_items: bool = False) -> Column:
    match node:
        case {"type": "projection", "children": [{"type": "flatten", "children": [lists]}, each]}:
            # This keeps the nulls that JMESPath drops. Only --items is the same either way.
            if not is_items:
                raise NotPlainError
            project = _projection(_names(lists), _names(each), shape)
            return lambda batch: project(batch.documents)
        case {"type": "projection" | "filter_projection", "children": parts} if shape is None:
            return _filtered(*(_plain(flag, part, shape) for part in parts))
        case {
            "type": "function_expression",
            "value": "header",
            "children": [{"type": "literal", "value": str(name)}],
        }:
            return for_each(flag, lambda _, record: header(record, name))
        case {
            "type": "comparator",
            "value": "eq" | "ne" as comparison,
            "children": [path, {"type": "literal", "value": str(text)}],
        }:
            found, equal = _plain(flag, path, shape), comparison == "eq"
            return lambda batch: [(value == text) is equal for value in found(batch)]
        case {
            "type": "comparator",
            "value": "eq" | "ne" as comparison,
            "children": [path, {"type": "literal", "value": None | bool() as constant}],
        }:
            found, equal = _plain(flag, path, shape), comparison == "eq"
            return lambda batch: [(value is constant) is equal for value in found(batch)]
        case {"type": "not_expression", "children": [negated]}:
            found = _plain(flag, negated, shape)
            return lambda batch: [not is_true(value) for value in found(batch)]
        case {"type": "literal", "value": str(text)}:
            return lambda batch: [text] * len(batch.documents)
        case {"type": "multi_select_list", "children": parts}:
            return _lists([_plain(flag, part, shape) for part in parts])
        case {"type": "function_expression", "value": name} if name in QUICK_CALLS:
            return call(flag, name, [_plain(flag, each, shape) for each in node["children"]])
        case {
            "type": "subexpression",
            "children": [{"type": "function_expression"} as head, *rest],
        }:
            found, names = _plain(flag, head, shape), _names({**node, "children": rest})
            return lambda batch: reduce(_entries, names, found(batch))
        case {"type": "or_expression" | "and_expression" as kind, "children": [left, right]}:
            first, second = _plain(flag, left, shape), _plain(flag, right, shape)
            return _short_circuit(first, second, stop_at=kind == "or_expression")
    path = tuple(_names(node))
    follow, end = _path(list(path), shape)
    if end:
        end.whole = True
    return lambda batch: (
        batch.values_at(path) if isinstance(batch, Scanned) else follow(batch.documents)
    )


def item_paths(node: Node) -> tuple[Path, Path | None]:
    """The path of --items; or for `a[].b`, those before and after the brackets."""
    match node:
        case {"type": "projection", "children": [{"type": "flatten", "children": [lists]}, each]}:
            return tuple(_names(lists)), tuple(_names(each))
    return tuple(_names(node)), None


def _short_circuit(first: Column, second: Column, stop_at: bool) -> Column:
    def values(batch: Documents) -> list[Any]:
        found = list(first(batch))
        if stop_at:
            undecided = [event for event, each in enumerate(found) if not (each or is_true(each))]
        else:
            undecided = [event for event, each in enumerate(found) if each or is_true(each)]
        for event, value in zip(undecided, second(batch.take(undecided)), strict=True):
            found[event] = value
        return found

    return values


def _filtered(lists: Column, each: Column, test: Column | None = None) -> Column:
    """`lists[?test].each`, or `lists[*].each`. The elements of all lists are taken as one batch."""

    def values(batch: Documents) -> list[Any]:
        found = lists(batch)
        listed = {event: own for event, own in enumerate(found) if type(own) is list}
        owners = [event for event, own in listed.items() for _ in own]
        elements = batch.take(owners, list(chain.from_iterable(listed.values())))
        if test:
            passes = are_true(test(elements))
            owners, elements = list(compress(owners, passes.tobytes())), elements.subset(passes)
        results: list[Any] = [[] if type(own) is list else None for own in found]
        for event, value in zip(owners, each(elements), strict=True):
            if value is not None:
                results[event].append(value)
        return results

    return values


def _lists(parts: list[Column]) -> Column:
    def values(batch: Documents) -> list[Any]:
        rows = map(list, zip(*(part(batch) for part in parts), strict=True))
        pairs = zip(batch.documents, rows, strict=True)
        return [None if document is None else row for document, row in pairs]

    return values


def _names(node: Node) -> list[str]:
    """The names in a path such as `a.b.c`."""
    match node["type"]:
        case "field":
            return [node["value"]]
        case "subexpression":
            return [name for child in node["children"] for name in _names(child)]
        case "identity" | "current":
            return []
    raise NotPlainError


def _path(names: list[str], shape: Shape | None) -> tuple[Step, Shape | None]:
    """A step that follows a path, and the shape of what it arrives at."""
    if shape is None:
        return lambda values: reduce(_entries, names, values), None
    attributes, end = shape.add_path(names)
    return lambda values: reduce(_attributes, attributes, values), end


def _entries(values: list[Any], name: str) -> list[Any]:
    return [value.get(name) if type(value) is dict else None for value in values]


def _attributes(values: list[Any], attribute: str) -> list[Any]:
    try:
        found: list[Any] = _getter([attribute])(values)
    except AttributeError:  # some value is no object
        found = list(map(getattr, values, repeat(attribute), repeat(None)))
    return found


def _projection(before: list[str], after: list[str], shape: Shape | None) -> Step:
    """The step `before[].after`."""
    find_lists, lists = _path(before, shape)
    if lists:
        lists.elements = lists.elements or Shape()
    follow, end = _path(after, lists and lists.elements)
    if end:
        end.whole = True

    def project(values: Any) -> list[Any] | None:
        if type(values) is not list:
            return None
        nested = (each if type(each) is list else [each] for each in values)
        return follow([element for each in nested for element in each])

    if lists and lists.elements and after:
        quick = _getter(lists.elements.add_path(after)[0])
    elif len(after) == 1:
        quick = lambda values: [each[after[0]] for each in values]  # noqa: E731
    else:
        quick = project

    def project_all(documents: list[Any]) -> list[Any]:
        """The quick way works where a list holds nothing but objects that have the path."""
        projected = []
        for values in find_lists(documents):
            try:
                projected.append(quick(values) if type(values) is list else None)
            except (AttributeError, KeyError, TypeError):
                projected.append(project(values))
        return projected

    return project_all


def _getter(attributes: list[str]) -> Callable[[Any], Any]:
    # An attribute that is written out costs a third as much as attrgetter.
    if attributes == ["field0"]:
        return lambda values: [each.field0 for each in values]
    if attributes == ["field1"]:
        return lambda values: [each.field1 for each in values]
    get = attrgetter(".".join(attributes))
    return lambda values: list(map(get, values))
