"""Each event's list of items, from --items, --item-separator and --fields."""

from typing import Any

from stream_miner.decoding.records import Documents
from stream_miner.errors import InputError
from stream_miner.mapping.fields import field_items
from stream_miner.mapping.paths import Column
from stream_miner.settings.mapping import MappingSettings


def item_lists(batch: Documents, column: Column | None, settings: MappingSettings) -> list[Any]:
    """`column` finds --items. An event that is rejected here gets a list all the same."""
    found: list[Any] = column(batch) if column else [None] * len(batch.documents)
    if not settings.fields and set(map(type, found)) <= {list}:
        return found
    if settings.items is None and not settings.fields:  # a bare array is a basket too
        pairs = zip(batch.documents, found, strict=True)
        found = [document if type(document) is list else items for document, items in pairs]
    return [
        items
        if type(items) is list and not settings.fields
        else _item_list(batch, event, items, settings)
        for event, items in enumerate(found)
    ]


def _item_list(batch: Documents, event: int, items: Any, settings: MappingSettings) -> list[Any]:
    if type(items) is str and settings.item_separator:
        items = items.split(settings.item_separator)
    elif items is not None and type(items) is not list:
        if settings.items is None:
            batch.reject(event, "bad_items", "the field items is not a list")
        items = [items]
    if settings.fields:
        try:
            more = field_items(batch.documents[event], settings.fields)
        except InputError as error:
            batch.reject(event, "bad_items", str(error))
        else:
            items = items if more is None else [*(items or ()), *more]
    if items is None:
        asked = ",".join(filter(None, (settings.items, *settings.fields)))
        detail = f"nothing at {asked}" if asked else "no field items: point to them with --items"
        batch.reject(event, "no_items", f"the event has {detail}")
    return items or []
