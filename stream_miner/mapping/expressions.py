"""JMESPath, with three more functions that reach a record's key and headers."""

import re
from collections.abc import Iterator
from typing import Any

import jmespath
import msgspec
import numpy as np
from jmespath import functions
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.visitor import TreeInterpreter

from stream_miner.decoding.records import Event, Record
from stream_miner.errors import InputError
from stream_miner.jit.dialect import Flags

Node = dict[str, Any]  # of JMESPath's syntax tree

_NO_RECORD = Event(None, None)


class _Functions(functions.Functions):
    record: Record = _NO_RECORD

    @functions.signature({"types": ["string"]})
    def _func_header(self, name: str) -> str | None:
        return header(self.record, name)

    @functions.signature()
    def _func_record_key(self) -> str | None:
        return None if self.record.key is None else self.record.key.decode()

    @functions.signature({"types": ["string", "null"]})
    def _func_from_json(self, text: str | None) -> Any:
        return None if text is None else msgspec.json.decode(text)


def header(record: Record, name: str) -> str | None:
    """The last header of this name, as in Kafka's own client."""
    for each, value in reversed(record.headers or ()):
        if each == name:
            return None if value is None else value.decode()
    return None


def parse(flag: str, source: str) -> Node:
    try:
        tree: Node = dict(jmespath.compile(source).parsed)
    except (JMESPathError, RecursionError):
        if re.fullmatch(r"[\w@$ -]+", source):  # a name such as @timestamp, without its quotes
            return {"type": "field", "value": source, "children": []}
        raise InputError(
            f"{flag}: {source!r} is not JMESPath. Write text as 'paid', a number as `5`, "
            'and a name with spaces or signs as "Unit Price"'
        ) from None
    for node in walk(tree):
        if node["type"] == "function_expression":
            _check_call(flag, node["value"], len(node["children"]))
    return tree


def parse_parts(flag: str, source: str) -> list[Node]:
    """The parts of a list such as `[a, b]`, whose brackets may be left out; or the one part."""
    try:
        tree = parse(flag, source)
    except InputError as error:
        try:
            tree = parse(flag, f"[{source}]")
        except InputError:
            raise error from None
    return list(tree["children"]) if tree["type"] == "multi_select_list" else [tree]


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in node["children"]:
        if isinstance(child, dict):  # a slice's children are numbers
            yield from walk(child)


def _check_call(flag: str, name: str, given: int) -> None:
    if name not in _Functions.FUNCTION_TABLE:
        raise InputError(f"{flag}: there is no function {name}()")
    wanted = _Functions.FUNCTION_TABLE[name]["signature"]
    if given < len(wanted) or (given > len(wanted) and not (wanted and wanted[-1].get("variadic"))):
        raise InputError(f"{flag}: {name}() takes {len(wanted)} arguments, not {given}")


def is_true(value: Any) -> bool:
    """JMESPath's truth, in which zero is true."""
    return bool(value) or type(value) in (int, float)


def are_true(values: list[Any]) -> Flags:
    if not set(map(type, values)) <= {bool}:
        values = list(map(is_true, values))
    return np.frombuffer(bytearray(values), np.bool_)


class Interpreter(TreeInterpreter):
    """Evaluates any expression, on one document at a time."""

    def __init__(self) -> None:
        self._record_functions = _Functions()
        super().__init__(jmespath.Options(custom_functions=self._record_functions))
        names = (name for name in dir(self) if name.startswith("visit_"))
        self._by_type = {name.removeprefix("visit_"): getattr(self, name) for name in names}

    def visit(self, node: Any, value: Any) -> Any:
        """As the library's, which is slower because it passes on *args and **kwargs."""
        return self._by_type[node["type"]](node, value)

    def search(self, tree: Node, document: Any, record: Record = _NO_RECORD) -> Any:
        """Raises ValueError where the expression does not suit the document."""
        self._record_functions.record = record
        try:
            return self.visit(tree, document)
        except JMESPathTypeError as error:
            raise ValueError(
                f"{error.function_name}() takes {' or '.join(error.expected_types)}, "
                f"not {error.actual_type}"
            ) from None
        except (
            TypeError,
            LookupError,
            ArithmeticError,
            RecursionError,
            msgspec.DecodeError,
        ) as error:
            raise ValueError(str(error)) from None
