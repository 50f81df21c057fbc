"""What `mine` and `rules` do alike."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from stream_miner.cli.main import printable
from stream_miner.cli.progress import progress_bar
from stream_miner.settings.files import FileSettings
from stream_miner.settings.thresholds import Thresholds

if TYPE_CHECKING:
    from stream_miner.columns.baskets import Baskets
    from stream_miner.columns.itemsets import Itemsets

_ROWS_AT_ONCE = 1 << 15
_BYTES_AT_ONCE = 1 << 24


def read_with_progress(file: str, settings: FileSettings) -> "Baskets":
    from stream_miner.files.reading import read_all

    with progress_bar("Reading") as progress:
        return read_all(file, settings, progress=progress)


def sorted_parts(itemsets: "Itemsets") -> Iterator["Itemsets"]:
    """The most frequent first, in parts whose text is small however long the itemsets are."""
    import numpy as np

    lengths = np.diff(itemsets.offsets)
    order = np.lexsort((lengths, -itemsets.counts))
    items_at_once = _BYTES_AT_ONCE // (np.diff(itemsets.names.offsets).max(initial=0) + 8)
    for start in range(0, len(order), _ROWS_AT_ONCE):
        rows = order[start : start + _ROWS_AT_ONCE]
        parts = np.cumsum(lengths[rows]) // items_at_once
        yield from map(itemsets.take, np.split(rows, np.flatnonzero(np.diff(parts)) + 1))


def hint_at_nothing(
    what: str,
    baskets: "Baskets",
    settings: Thresholds,
    flags: str,
    also_named: tuple[str, ...] = (),
) -> None:
    """Say on stderr why a result is empty, as far as that can be told."""
    from stream_miner.columns.items import item_names

    named = item_names((*settings.containing, *also_named))
    absent = [name for name in named if not baskets.names.among([name]).any()]
    size = len(baskets)
    if not size:
        hint = "the input holds no baskets"
    elif absent:
        hint = f"no basket holds the item {absent[0]!r}"
    else:
        count = settings.count_for(size)
        hint = f"no {what} qualifies at a count of {count} in {size} baskets: lower {flags}"
    click.echo(f"stream-miner: {printable(hint)}", err=True)
