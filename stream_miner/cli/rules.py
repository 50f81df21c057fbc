"""`stream-miner rules`: the association rules of a file."""

from math import inf
from operator import attrgetter

from stream_miner.cli.options import command
from stream_miner.cli.output import RowWriter, format_of, write_bytes
from stream_miner.cli.progress import progress_bar
from stream_miner.cli.results import hint_at_nothing, read_with_progress
from stream_miner.settings.files import FileSettings
from stream_miner.settings.mining import RuleSettings
from stream_miner.settings.output import OutputSettings

_IN_A_TABLE = ("antecedent", "consequent", "count", "support", "confidence", "lift", "leverage")


@command
def rules(file: str, settings: RuleSettings, reading: FileSettings, output: OutputSettings) -> None:
    """List the association rules of FILE, best lift first. FILE may be - for stdin."""
    from batch.association.measures import Rule
    from batch.association.rules import rules_of

    baskets = read_with_progress(file, reading)
    with progress_bar("Mining") as progress:
        found = rules_of(baskets, settings, progress)
    if format_of(output) == "jsonl":
        write_bytes(found.json_lines())
    elif format_of(output) == "table":
        RowWriter(_IN_A_TABLE, output).write(map(attrgetter(*_IN_A_TABLE), found))
    else:
        rows = ([None if cell == inf else cell for cell in rule] for rule in found)
        RowWriter(Rule._fields, output).write(rows)
    if not found:
        flags = "--min-support, --min-confidence or --min-lift"
        hint_at_nothing("rule", baskets, settings, flags, settings.consequent)
