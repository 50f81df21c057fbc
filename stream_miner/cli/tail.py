"""`stream-miner tail`."""

import logging
import sys
from contextlib import aclosing

from stream_miner.cli.options import command
from stream_miner.errors import InputError
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.output import OutputSettings
from stream_miner.settings.view import TailSettings

log = logging.getLogger(__name__)


@command
def tail(settings: TailSettings, printing: OutputSettings, kafka: KafkaSettings) -> None:
    """Follow a worker's output: its changes, or one key's table.

    On a terminal, --table KEY is redrawn as it changes. In a pipe it is printed once.
    """
    from stream_miner.cli.followed_topics import with_output
    from stream_miner.cli.stopping import run_until_stopped
    from stream_miner.monitoring.logs import start_logging
    from stream_miner.settings.serving import ServingSettings

    async def follow() -> None:
        located = await with_output(settings, kafka)
        if settings.table is None:
            await _print_changes(located, printing, kafka)
        else:
            await _show_table(settings.table, located, printing, kafka)

    start_logging(ServingSettings())
    run_until_stopped(follow())


async def _print_changes(
    settings: TailSettings, printing: OutputSettings, kafka: KafkaSettings
) -> None:
    from stream_miner.cli.changes import ChangeWriter
    from stream_miner.events.message_schema import decode_message
    from stream_miner.kafka.patches.fetching import KafkaRecord
    from stream_miner.view.client.reader import OutputReader

    start = settings.start or ("beginning" if settings.once else "end")
    reader = OutputReader(kafka, settings.topic, start, patient=False)
    writer = ChangeWriter(printing)

    def print_change(_: int, record: KafkaRecord) -> None:
        text = record.value or b""
        if settings.only_key in (None, decode_message(text).key):
            writer.write([text])

    async with aclosing(reader.read(print_change)) as turns:
        async for _ in turns:
            if settings.once and reader.caught_up:
                return


async def _show_table(
    key: str, settings: TailSettings, printing: OutputSettings, kafka: KafkaSettings
) -> None:
    from stream_miner.cli.live import show_live
    from stream_miner.cli.output import RowWriter, format_of
    from stream_miner.view import Follower, Where

    follower = Follower(kafka, settings.topic, start=settings.start, key=key)
    if sys.stdout.isatty() and format_of(printing) == "table" and not settings.once:

        def footer() -> str:
            trouble = follower.reader.why_not_live
            return f"Not live: {trouble}. Ctrl-C stops." if trouble else "Ctrl-C stops."

        async with aclosing(follower.follow()) as turns:
            await show_live(turns, lambda: follower.tables.get(key), Where(), settings.rows, footer)
        return
    table = (await follower.catch_up()).get(key)
    if table is None:
        raise InputError(f"{settings.topic} has no table for {key!r}; without --table, keys show")
    if not table.complete:
        log.warning("incomplete: only %d of %d itemsets were seen", len(table), table.total)
    entries = table.search(limit=settings.rows or len(table)).itemsets
    if any(entry.count is None for entry in entries):
        log.warning("counts are withheld: %s", table.withheld)
    writer = RowWriter(("items", "count", "support"), printing)
    writer.write((entry.items, entry.count, entry.support) for entry in entries)
