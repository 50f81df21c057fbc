"""Items of the form `name=value`, from chosen fields of a document."""

from collections.abc import Sequence
from typing import Any

from stream_miner.columns.items import item_name
from stream_miner.errors import InputError


def field_items(document: Any, names: Sequence[str]) -> list[str] | None:
    """An item for each value of the fields, or None where the document has none of the fields."""
    items, found = [], False
    for name in names:
        value = _look_up(document, name)
        found = found or value is not None
        for each in value if type(value) is list else (value,):
            if type(each) in (dict, list):
                raise InputError(f"--fields: {name} holds more than text, numbers and booleans")
            if item := field_item(name, each):
                items.append(item)
    return items if found else None


def field_item(name: str, value: Any) -> str:
    """As `item_name`, it gives "" for a null or a blank."""
    text = value.strip() if type(value) is str else item_name(value)
    return text and f"{name}={text}"


def _look_up(document: Any, name: str) -> Any:
    """Log shippers write `a.b.c` as one key, as nested objects, or as a mix of the two."""
    if type(document) is not dict:
        return None
    value = document.get(name)
    dot = name.find(".")
    while value is None and dot >= 0:
        if name[:dot] in document:
            value = _look_up(document[name[:dot]], name[dot + 1 :])
        dot = name.find(".", dot + 1)
    return value
