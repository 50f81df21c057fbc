"""The JMESPath functions that keys and ids often use, called for a whole batch at a time."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec

from stream_miner.decoding.records import Documents
from stream_miner.mapping.expressions import Interpreter

Column = Callable[[Documents], list[Any]]  # an expression's value for each event


def for_each(flag: str, evaluate: Callable[[Any, Any], Any]) -> Column:
    """`evaluate` takes a document and its record. Its ValueError rejects that record."""

    def values(batch: Documents) -> list[Any]:
        found: list[Any] = []
        results = map(evaluate, batch.documents, batch.records)
        while len(found) < len(batch.documents):
            try:
                found.extend(results)
            except ValueError as error:
                batch.reject(len(found), "bad_expression", f"{flag}: {error}")
                found.append(None)
        return found

    return values


def call(flag: str, name: str, arguments: list[Column]) -> Column:
    """Call one of QUICK_CALLS. If it raises, the interpreter takes the events one by one."""
    places = [{"type": "index", "value": at, "children": []} for at in range(len(arguments))]
    tree = {"type": "function_expression", "value": name, "children": places}
    interpreter = Interpreter()
    slowly = for_each(flag, lambda values, record: interpreter.search(tree, values, record))

    def values(batch: Documents) -> list[Any]:
        found = [argument(batch) for argument in arguments]
        with suppress(TypeError, ValueError, RecursionError, msgspec.DecodeError):
            return QUICK_CALLS[name](batch, *found)
        rows = [row for _, *row in zip(batch.documents, *found, strict=True)]
        return slowly(replace(batch, documents=rows))

    return values


def _record_key(batch: Documents) -> list[Any]:
    return [None if (key := record.key) is None else key.decode() for record in batch.records]


def _from_json(_: Documents, texts: list[Any]) -> list[Any]:
    return list(map(msgspec.json.decode, texts))


def _to_string(_: Documents, values: list[Any]) -> list[Any]:
    _require_types(values, str, int)
    return list(map(str, values))


def _join(_: Documents, separators: list[Any], lists: list[Any]) -> list[Any]:
    _require_types(lists, list)
    return list(map(str.join, separators, lists))


def _require_types(values: list[Any], *types: type) -> None:
    if not set(map(type, values)).issubset(types):
        raise TypeError


QUICK_CALLS: dict[str, Callable[..., list[Any]]] = {
    "record_key": _record_key,
    "from_json": _from_json,
    "to_string": _to_string,
    "join": _join,
}
