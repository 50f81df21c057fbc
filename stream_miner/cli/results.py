"""What `mine` and `rules` do alike."""

from typing import TYPE_CHECKING

import click

from stream_miner.cli.main import printable
from stream_miner.cli.progress import progress_bar
from stream_miner.settings.files import FileSettings
from stream_miner.settings.thresholds import Thresholds

if TYPE_CHECKING:
    from stream_miner.columns.baskets import Baskets


def read_with_progress(file: str, settings: FileSettings) -> "Baskets":
    from stream_miner.files.reading import read_all

    with progress_bar("Reading") as progress:
        return read_all(file, settings, progress=progress)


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
        hint = "the input holds no transactions"
    elif absent:
        hint = f"no transaction holds the item {absent[0]!r}"
    else:
        count = settings.count_for(size)
        hint = f"no {what} qualifies at a count of {count} in {size} transactions: lower {flags}"
    click.echo(f"stream-miner: {printable(hint)}", err=True)
