"""`stream-miner suggest`: each item's best partners in a file."""

from stream_miner.cli.inputs import print_warning, read_baskets
from stream_miner.cli.options import Files, command
from stream_miner.cli.output import RowWriter
from stream_miner.cli.progress import progress_bar
from stream_miner.settings.files import FileSettings
from stream_miner.settings.output import OutputSettings
from stream_miner.settings.suggestions import SuggestSettings


@command
def suggest(
    files: Files, settings: SuggestSettings, reading: FileSettings, output: OutputSettings
) -> None:
    """List each item's best partners in FILES, for each key. A file may be - for stdin.

    A cart's suggestions are those with the highest sum of score over its items.
    """
    from batch.suggestions.evaluation import HitRate, evaluate
    from batch.suggestions.table import SuggestionRow, suggestions_of

    baskets = read_baskets(files, reading)
    if settings.evaluate:
        with progress_bar("Evaluating") as progress:
            hit_rates = evaluate(baskets, settings.partners, progress)
        RowWriter(HitRate._fields, output).write(hit_rates)
        return
    with progress_bar("Mining") as progress:
        found = suggestions_of(baskets, settings.partners, progress)
    RowWriter(SuggestionRow._fields, output).write(found)
    if not found:
        print_warning("no basket holds two items" if len(baskets) else "the input holds no baskets")
