"""From baskets of Python values to `Baskets`, with the basket settings applied."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.items import item_names
from stream_miner.columns.numbering import BAD_ITEM, NO_ITEM, Numbering, new_numbering, number_items
from stream_miner.columns.texts import Texts
from stream_miner.errors import InputError
from stream_miner.jit.dialect import Bytes, Flags, Ints, Longs, kernel_with_gil
from stream_miner.settings.baskets import BasketSettings

__all__ = ["BAD_ITEM", "NO_ITEM", "Numbering", "Packed", "clean", "new_numbering", "pack"]

_KEPT, _SKIPPED, _HAS_BAD_ITEM, _HAS_LONG_ITEM, _HAS_TOO_MANY = range(5)


class Packed(NamedTuple):
    baskets: Baskets  # the baskets that were kept
    rows: Longs  # where each of them stood in the input
    refused: dict[int, str]  # why, by position in the input; any other basket was skipped

    def or_raise(self, what: str = "basket", first: int = 0) -> Baskets:
        for row, reason in self.refused.items():
            raise InputError(f"{what} {first + row + 1}: {reason}")
        return self.baskets


def pack(
    baskets: Iterable[Iterable[Any]], settings: BasketSettings, numbering: Numbering | None = None
) -> Packed:
    """Pack baskets under the key "", without times. Batches that share a numbering join sooner."""
    lists, names, items, offsets = number_items(baskets, numbering or new_numbering())
    packed = clean(names, items, offsets, settings)
    for row in packed.refused:
        try:
            for basket in lists[row : row + 1]:  # a slice, as another thread may shorten the list
                item_names(basket)
        except ValueError as error:
            packed.refused[row] = str(error)
    return packed


def clean(names: Texts, items: Ints, offsets: Longs, settings: BasketSettings) -> Packed:
    """Make sets of baskets that are already numbered, and may hold repeats and NO_ITEM.

    The names must be distinct and normalised. `items` and `offsets` are overwritten.
    """
    ignored = np.zeros(names.size, np.bool_)
    if settings.ignore_items:
        ignored = names.among(item_names(settings.ignore_items))
    limits = (settings.max_item_length, settings.max_items, settings.max_basket_size or 2**62)
    verdicts, rows = _make_sets(names.offsets, items, offsets, ignored, limits)
    refused = {}
    if len(rows) < len(verdicts):
        reasons = {
            _HAS_BAD_ITEM: "a value cannot be an item",
            _HAS_LONG_ITEM: f"an item is longer than {limits[0]} bytes (--max-item-length)",
            _HAS_TOO_MANY: f"more than {limits[1]} items (--max-items)",
        }
        bad_rows = np.flatnonzero(verdicts > _SKIPPED).tolist()
        refused = {row: reasons[verdicts[row]] for row in bad_rows}
    offsets = offsets[: len(rows) + 1]
    return Packed(Baskets.unkeyed(names, items[: offsets[-1]], offsets), rows, refused)


@kernel_with_gil
def _make_sets(
    name_offsets: Longs, items: Ints, offsets: Longs, ignored: Flags, limits: tuple[int, int, int]
) -> tuple[Bytes, Longs]:
    """Close up the kept baskets in place. Returns each basket's verdict, and the kept rows."""
    max_item_length, max_items, max_basket_size = limits
    verdicts = np.zeros(len(offsets) - 1, np.uint8)
    rows = np.empty(len(verdicts), np.int64)
    never, too_long = len(rows), len(rows) + 1
    last_row = np.empty(len(ignored), np.int64)  # that held each item
    for item in range(len(ignored)):
        overlong = name_offsets[item + 1] - name_offsets[item] > max_item_length
        last_row[item] = never if ignored[item] else too_long if overlong else -1

    kept = start = 0
    for row in range(len(verdicts)):
        verdict, end = _KEPT, offsets[kept]
        basket = items[start : offsets[row + 1]]
        start += len(basket)
        for item in basket:
            if item >= 0 and last_row[np.uint64(item)] < row:
                last_row[np.uint64(item)] = row
                items[np.uint64(end)] = item
                end += 1
            elif item == BAD_ITEM:
                verdict = _HAS_BAD_ITEM
            elif item >= 0 and last_row[item] == too_long:
                verdict = _HAS_LONG_ITEM
        size = end - offsets[kept]
        if verdict == _KEPT and size > min(max_items, max_basket_size):
            verdict = _SKIPPED if size > max_basket_size else _HAS_TOO_MANY
        verdicts[row] = verdict
        if verdict == _KEPT:
            rows[kept] = row
            kept += 1
            offsets[kept] = end
    return verdicts, rows[:kept]
