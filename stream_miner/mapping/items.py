"""Each event's list of items, from --items, --item-separator and --fields."""

from typing import Any

import numpy as np

from stream_miner.columns.baskets import look_up
from stream_miner.columns.numbering import number_items
from stream_miner.columns.packing import Numbering, Packed, clean, pack
from stream_miner.decoding.records import Documents
from stream_miner.decoding.scanning.plan import ItemSource
from stream_miner.errors import InputError
from stream_miner.mapping.calls import Column
from stream_miner.mapping.expressions import Node
from stream_miner.mapping.fields import field_item, field_items
from stream_miner.mapping.paths import item_paths
from stream_miner.mapping.scanned import Scanned
from stream_miner.settings.mapping import MappingSettings


def item_sources(tree: Node | None, settings: MappingSettings) -> list[ItemSource]:
    """Where a scanner finds the items. `tree` is that of --items. Raises NotPlainError."""
    sources = []
    if tree:
        may_be_scalar = bool(settings.items) and not settings.item_separator
        sources = [ItemSource(*item_paths(tree), may_be_scalar, may_be_bare=not settings.items)]
    return sources + [ItemSource((name,), field=name) for name in settings.fields]


def pack_items(
    batch: Documents, column: Column | None, settings: MappingSettings, numbering: Numbering
) -> Packed:
    """`column` finds --items. An event that is rejected here still gets a basket."""
    if isinstance(batch, Scanned):
        return _pack_scanned(batch, settings, numbering)
    found: list[Any] = column(batch) if column else [None] * len(batch.documents)
    kinds = set(map(type, found))
    if not settings.fields:
        if kinds <= {list}:
            return pack(found, settings, numbering)
        if kinds <= {str, int} and settings.items and not settings.item_separator:
            _, names, items, _ = number_items([found], numbering)  # one item an event
            return clean(names, items, np.arange(len(found) + 1), settings)
    return pack(_item_lists(batch, found, settings), settings, numbering)


def _pack_scanned(batch: Scanned, settings: MappingSettings, numbering: Numbering) -> Packed:
    """Each distinct value is made an item once. The sources of --fields come last."""
    by_source = batch.scan.item_values
    plain = len(by_source) - len(settings.fields)
    values = by_source[:plain] + [
        [field_item(name, value) for value in own]
        for name, own in zip(settings.fields, by_source[plain:], strict=True)
    ]
    _, names, numbers, _ = number_items(values, numbering)
    for event in batch.lacking_items():
        _reject_for_no_items(batch, event, settings)
    items, offsets = batch.items()
    return clean(names, look_up(numbers, items), offsets, settings)


def _item_lists(batch: Documents, found: list[Any], settings: MappingSettings) -> list[Any]:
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
        _reject_for_no_items(batch, event, settings)
    return items or []


def _reject_for_no_items(batch: Documents, event: int, settings: MappingSettings) -> None:
    asked = ",".join(filter(None, (settings.items, *settings.fields)))
    detail = f"nothing at {asked}" if asked else "no field items: point to them with --items"
    batch.reject(event, "no_items", f"the event has {detail}")
