"""`stream-miner mine`: the frequent itemsets of a file."""

from collections.abc import Iterator
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import click

from stream_miner.cli.inputs import read_baskets
from stream_miner.cli.options import Files, command
from stream_miner.cli.output import format_of
from stream_miner.cli.results import (
    hint_at_nothing,
    prepare_to_search,
    search_with_progress,
    write_json_lines,
    write_rows,
)
from stream_miner.settings.files import FileSettings
from stream_miner.settings.mining import MineSettings, PerKeySettings
from stream_miner.settings.output import OutputSettings

if TYPE_CHECKING:
    from stream_miner.columns.itemsets import Itemsets


@command
def mine(
    files: Files,
    settings: MineSettings,
    keys: PerKeySettings,
    reading: FileSettings,
    output: OutputSettings,
) -> None:
    """List the frequent itemsets of FILES, the most frequent first. A file may be - for stdin."""
    from batch.negfin.mining import count_itemsets, mine_baskets

    prepare_to_search()
    baskets = read_baskets(files, reading)
    if settings.count_only:
        counts = search_with_progress(count_itemsets, baskets, settings, keys)
        _write_counts(counts, keys, output)
        empty = not any(counts.values())
    else:
        found = search_with_progress(mine_baskets, baskets, settings, keys)
        if format_of(output) == "jsonl":
            write_json_lines(found, _json_lines, keys)
        else:
            write_rows(found, ("items", "count", "support"), _rows, keys, output)
        empty = not any(found.values())
    if empty:
        hint_at_nothing("itemset", baskets, settings, keys, "--min-support or --min-count")


def _write_counts(counts: dict[str, int], keys: PerKeySettings, output: OutputSettings) -> None:
    # Through Decimal, because str() refuses an integer of thousands of digits.
    if not keys.per_key:
        click.echo(Decimal(counts[""]))
    elif format_of(output) == "jsonl":
        write_json_lines(
            counts, lambda count: [f'{{"itemsets":{Decimal(count)}}}\n'.encode()], keys
        )
    else:
        write_rows(counts, ("itemsets",), lambda count: [(Decimal(count),)], keys, output)


def _json_lines(itemsets: "Itemsets") -> Iterator[memoryview]:
    return itemsets.json_lines(most_frequent_first=True)


def _rows(itemsets: "Itemsets") -> Iterator[tuple[Any, ...]]:
    for part in map(itemsets.take, itemsets.row_groups(itemsets.frequency_order())):
        yield from ((each.items, each.count, each.count / part.baskets) for each in part)
