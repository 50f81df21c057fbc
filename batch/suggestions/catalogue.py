"""Numbers the items of all keys as one catalogue, so that one search serves every key."""

from typing import NamedTuple

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.texts import Texts, take_runs
from stream_miner.jit.dialect import Ints, Longs


class NumberedBaskets(NamedTuple):
    """Basket `n` holds the catalogue's items `items[offsets[n]:offsets[n + 1]]`."""

    items: Ints
    offsets: Longs

    @property
    def sizes(self) -> Longs:
        return np.diff(self.offsets)

    def take(self, rows: Longs) -> "NumberedBaskets":
        return NumberedBaskets(*take_runs(self.items, self.offsets, rows.astype(np.int32)))


class Catalogue(NamedTuple):
    """Item `n` is `names[n]` under `keys[n]`. Items are in order of key, then of name."""

    keys: list[str]
    names: list[str]

    @property
    def size(self) -> int:
        return len(self.names)


def catalogued(baskets: Baskets) -> tuple[Catalogue, NumberedBaskets]:
    """A name that occurs under two keys is two items, which never share a basket."""
    names, name_places = _sorted(baskets.names)
    keys, key_places = _sorted(baskets.keys)
    items = name_places[baskets.items[: baskets.offsets[-1]]]
    if len(keys) == 1:
        catalogue = Catalogue(keys * len(names), names)
    else:
        item_keys = np.repeat(key_places[baskets.key_numbers], np.diff(baskets.offsets))
        pairs, items = np.unique(item_keys * len(names) + items, return_inverse=True)
        of_keys, of_names = np.divmod(pairs, max(len(names), 1))
        catalogue = Catalogue(texts_at(keys, of_keys), texts_at(names, of_names))
    return catalogue, NumberedBaskets(items.astype(np.int32), baskets.offsets)


def texts_at(texts: list[str], numbers: Ints | Longs) -> list[str]:
    return list(map(texts.__getitem__, numbers.tolist()))


def _sorted(texts: Texts) -> tuple[list[str], Longs]:
    """The texts by code point, and where each has gone."""
    listed = texts.to_list()
    order = np.array(sorted(range(len(listed)), key=listed.__getitem__), np.int64)
    return texts_at(listed, order), np.argsort(order)
