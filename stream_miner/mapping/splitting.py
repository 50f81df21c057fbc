"""--split: the elements of a list in one message become events."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import msgspec

from stream_miner.decoding.records import Documents, Record
from stream_miner.mapping.expressions import Node, walk

# Each element reads its message's fields again, so a small message could grow to gigabytes. These
# copies have a fixed limit, and one in proportion to the message, which also bounds a whole batch.
_FEW_ELEMENTS = 16
_MOST_COPIED_BYTES = 1 << 24
_MOST_GROWTH = 32

_OPEN_OBJECTS = ("keys", "values", "merge", "to_string")


class MessageSplitter:
    def __init__(self, trees: Sequence[Node], fields: Sequence[str]) -> None:
        nodes = [node for tree in trees for node in walk(tree)]
        names, functions, literals = (
            {str(node["value"]) for node in nodes if node["type"] == kind}
            for kind in ("field", "function_expression", "literal")
        )
        # --fields finds `a.b.c` under any mix of dotted and nested names.
        parts = [name.split(".") for name in fields]
        self._inherited = names.union(*(accumulate(each, "{}.{}".format) for each in parts))
        self._read = names.union(
            *(accumulate(each[at:], "{}.{}".format) for each in parts for at in range(len(each)))
        )
        self._reads_key = "record_key" in functions
        self._headers_read = literals if "header" in functions else None
        # Some functions, and `*`, read the fields of an object without naming them.
        self._reads_unnamed = not functions.isdisjoint(_OPEN_OBJECTS) or any(
            node["type"] == "value_projection" for node in nodes
        )

    def split(self, batch: Documents, lists: list[Any]) -> Documents:
        """An element that lacks a field which the mapping reads takes it from its message."""
        events, documents = [], []
        for event, (message, elements) in enumerate(zip(batch.documents, lists, strict=True)):
            names = self._inherited if type(message) is dict else ()
            shared = {name: message[name] for name in names if name in message}
            if type(elements) is not list:
                batch.reject(event, "no_items", "the message has no list at --split")
            elif len(elements) > _FEW_ELEMENTS and self._grows_too_much(
                batch.records[event], shared, elements
            ):
                batch.reject(event, "bad_items", "--split: too many elements share large fields")
            else:
                documents += [shared | each if type(each) is dict else each for each in elements]
                events += [event] * len(elements)
        return batch.take(events, documents)

    def _grows_too_much(self, record: Record, shared: dict[str, Any], elements: list[Any]) -> bool:
        envelope = self._envelope_read(record)
        most = min(_MOST_COPIED_BYTES, _MOST_GROWTH * (len(record.value or b"") + envelope))
        try:
            if (envelope + len(msgspec.json.encode(shared))) * len(elements) <= most:
                return False
            copied = envelope * len(elements)
            for name, value in shared.items():
                copies = sum(type(each) is dict and name not in each for each in elements)
                size = len(msgspec.json.encode(value)) if self._reads_unnamed else self._size(value)
                copied += copies * size
        except RecursionError:
            return True
        return copied > most

    def _envelope_read(self, record: Record) -> int:
        """The bytes of a record's key and headers that each of its events reads."""
        size = len(record.key or b"") if self._reads_key else 0
        if self._headers_read is not None:
            size += len(record.headers)
            size += sum(len(v or b"") for name, v in record.headers if name in self._headers_read)
        return size

    def _size(self, value: Any) -> int:
        """About how many bytes of a value lie under the names that the mapping reads."""
        if type(value) is dict:
            value = [value[name] for name in self._read & value.keys()]
        if type(value) is list:
            return len(value) + sum(map(self._size, value))
        return len(value) if type(value) is str else 1
