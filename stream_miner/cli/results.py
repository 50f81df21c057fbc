"""What `mine` and `rules` do alike."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click
import msgspec

from stream_miner.cli.main import printable
from stream_miner.cli.output import RowWriter, write_bytes
from stream_miner.cli.progress import progress_bar
from stream_miner.settings.mining import PerKeySettings
from stream_miner.settings.output import OutputSettings
from stream_miner.settings.thresholds import Thresholds

if TYPE_CHECKING:
    from batch.negfin.search import Progress
    from batch.per_key import Chosen, Found
    from stream_miner.columns.baskets import Baskets


def prepare_to_search() -> None:
    """On a first run, another process compiles the search while this one compiles the reader."""
    from batch.negfin.bases import advance
    from stream_miner.jit.side_process import compile_on_the_side

    compile_on_the_side(advance)


def search_with_progress(
    search: "Callable[[Baskets, Chosen, Progress | None], Found]",
    baskets: "Baskets",
    settings: "Chosen",
    keys: PerKeySettings,
) -> "dict[str, Found]":
    """The results by key. Without --per-key there is one, under the key ""."""
    with progress_bar("Mining") as progress:
        if not keys.per_key:
            return {"": search(baskets, settings, progress)}
        from batch.per_key import search_each_key

        return search_each_key(search, baskets, settings, progress)


def write_json_lines(
    results: "dict[str, Found]",
    lines_of: "Callable[[Found], Iterable[bytes | memoryview]]",
    keys: PerKeySettings,
) -> None:
    """Print each result's chunks of whole lines. With --per-key, `key` is the first field."""
    for key, found in results.items():
        chunks = lines_of(found)
        if keys.per_key:
            start = b'{"key":%b,' % msgspec.json.encode(key)
            # JSON escapes a line feed in a text, so each one here ends a line.
            chunks = (start + bytes(each[1:]).replace(b"\n{", b"\n" + start) for each in chunks)
        write_bytes(chunks)


def write_rows(
    results: "dict[str, Found]",
    columns: Sequence[str],
    rows_of: "Callable[[Found], Iterable[Sequence[Any]]]",
    keys: PerKeySettings,
    output: OutputSettings,
) -> None:
    """Print all results as one table or CSV. With --per-key, `key` is the first column."""
    if keys.per_key:
        rows = ((key, *row) for key, found in results.items() for row in rows_of(found))
        RowWriter(("key", *columns), output).write(rows)
    else:
        RowWriter(columns, output).write(rows_of(results[""]))


def hint_at_nothing(
    what: str,
    baskets: "Baskets",
    settings: Thresholds,
    keys: PerKeySettings,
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
    elif keys.per_key:
        hint = f"no {what} qualifies in any key: lower {flags}"
    else:
        count = settings.count_for(size)
        hint = f"no {what} qualifies at a count of {count} in {size} baskets: lower {flags}"
    click.echo(f"stream-miner: {printable(hint)}", err=True)
