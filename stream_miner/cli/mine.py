"""`stream-miner mine`: the frequent itemsets of a file."""

from decimal import Decimal

import click

from stream_miner.cli.options import command
from stream_miner.cli.output import RowWriter, format_of, write_bytes
from stream_miner.cli.progress import progress_bar
from stream_miner.cli.results import hint_at_nothing, read_with_progress, sorted_parts
from stream_miner.settings.files import FileSettings
from stream_miner.settings.mining import MineSettings
from stream_miner.settings.output import OutputSettings


@command
def mine(file: str, settings: MineSettings, reading: FileSettings, output: OutputSettings) -> None:
    """List the frequent itemsets of FILE, the most frequent first. FILE may be - for stdin."""
    from batch.negfin.mining import count_itemsets, mine_baskets

    baskets = read_with_progress(file, reading)
    search = count_itemsets if settings.count_only else mine_baskets
    with progress_bar("Mining") as progress:
        found = search(baskets, settings, progress)
    if isinstance(found, int):
        click.echo(Decimal(found))  # str() refuses an integer of thousands of digits
    elif format_of(output) == "jsonl":
        write_bytes(lines for part in sorted_parts(found) for lines in part.json_lines())
    else:
        writer = RowWriter(("items", "count", "support"), output)
        for part in sorted_parts(found) if found else [found]:
            writer.write((each.items, each.count, each.count / len(baskets)) for each in part)
    if not found:
        hint_at_nothing("itemset", baskets, settings, "--min-support or --min-count")
