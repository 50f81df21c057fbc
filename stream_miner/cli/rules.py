"""`stream-miner rules`: the association rules of a file."""

from collections.abc import Iterator
from math import inf
from operator import attrgetter
from typing import TYPE_CHECKING, Any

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
from stream_miner.settings.mining import PerKeySettings, RuleSettings
from stream_miner.settings.output import OutputSettings

if TYPE_CHECKING:
    from batch.association.measures import Rules

_IN_A_TABLE = ("antecedent", "consequent", "count", "support", "confidence", "lift", "leverage")


@command
def rules(
    files: Files,
    settings: RuleSettings,
    keys: PerKeySettings,
    reading: FileSettings,
    output: OutputSettings,
) -> None:
    """List the association rules of FILES, best lift first. A file may be - for stdin."""
    from batch.association.measures import Rule, Rules
    from batch.association.rules import rules_of

    prepare_to_search()
    baskets = read_baskets(files, reading)
    found = search_with_progress(rules_of, baskets, settings, keys)
    if format_of(output) == "jsonl":
        write_json_lines(found, Rules.json_lines, keys)
    elif format_of(output) == "table":
        write_rows(found, _IN_A_TABLE, _table_rows, keys, output)
    else:
        write_rows(found, Rule._fields, _csv_rows, keys, output)
    if not any(found.values()):
        flags = "--min-support, --min-confidence or --min-lift"
        named = settings.antecedent + settings.consequent
        hint_at_nothing("rule", baskets, settings, keys, flags, named)


def _table_rows(found: "Rules") -> Iterator[tuple[Any, ...]]:
    return map(attrgetter(*_IN_A_TABLE), found)


def _csv_rows(found: "Rules") -> Iterator[list[Any]]:
    return ([None if cell == inf else cell for cell in rule] for rule in found)
