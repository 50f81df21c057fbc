"""--split: the elements of a list in one message become events."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import msgspec

from stream_miner.decoding.records import Documents
from stream_miner.mapping.expressions import Node, walk

# What a message shares is read again for each element, so a small one could stand for gigabytes.
_FEW_ELEMENTS = 16
_MOST_SHARED_BYTES = 1 << 24


def fields_read(trees: dict[str, Node], fields: Sequence[str]) -> set[str]:
    """The names that a mapping may look for in an event."""
    nodes = (node for flag, tree in trees.items() if flag != "--split" for node in walk(tree))
    prefixes = (each for name in fields for each in accumulate(name.split("."), "{}.{}".format))
    return {*(node["value"] for node in nodes if node["type"] == "field"), *prefixes}


def split(batch: Documents, lists: list[Any], inherited: set[str]) -> Documents:
    """An element that lacks one of the `inherited` fields has that of its message."""
    events, documents = [], []
    for event, (message, elements) in enumerate(zip(batch.documents, lists, strict=True)):
        names = inherited & message.keys() if type(message) is dict else ()
        shared = {name: message[name] for name in names}
        if type(elements) is not list:
            batch.reject(event, "no_items", "the message has no list at --split")
        elif len(elements) > _FEW_ELEMENTS and _is_too_much(shared, len(elements)):
            batch.reject(event, "bad_items", "--split: too many elements share large fields")
        else:
            documents += [shared | each if type(each) is dict else each for each in elements]
            events += [event] * len(elements)
    return batch.take(events, documents)


def _is_too_much(shared: dict[str, Any], copies: int) -> bool:
    try:
        return len(msgspec.json.encode(shared)) * copies > _MOST_SHARED_BYTES
    except RecursionError:
        return True
