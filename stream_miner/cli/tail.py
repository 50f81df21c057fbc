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
    from stream_miner.cli.stopping import run_until_stopped
    from stream_miner.monitoring.logs import start_logging
    from stream_miner.settings.serving import ServingSettings

    start_logging(ServingSettings())
    if settings.table is None:
        run_until_stopped(_print_changes(settings, printing, kafka))
    else:
        run_until_stopped(_show_table(settings.table, settings, printing, kafka))


async def _print_changes(
    settings: TailSettings, printing: OutputSettings, kafka: KafkaSettings
) -> None:
    from stream_miner.cli.changes import ChangeWriter
    from stream_miner.view.client.message import read_message
    from stream_miner.view.client.reader import Reader

    start = settings.start or ("beginning" if settings.once else "end")
    reader = Reader(kafka, settings.topic, start, patient=False)
    writer = ChangeWriter(printing)
    async with aclosing(reader.polls()) as polls:
        async for poll in polls:
            for partition, record in poll.records:
                try:
                    message = read_message(record.value or b"")
                    if settings.only_key in (None, message.key):
                        writer.write([message.text])
                except InputError as error:
                    reader.pass_over(partition, record, error)
            if settings.once and reader.caught_up:
                return


async def _show_table(
    key: str, settings: TailSettings, printing: OutputSettings, kafka: KafkaSettings
) -> None:
    from stream_miner.cli.live import live_table
    from stream_miner.cli.output import RowWriter, format_of
    from stream_miner.view import Follower, Where

    follower = Follower(kafka, settings.topic, start=settings.start, key=key)
    if sys.stdout.isatty() and format_of(printing) == "table" and not settings.once:
        shown = live_table(
            lambda: follower.tables.get(key), Where(), settings.rows, "Ctrl-C stops."
        )
        async with aclosing(follower.follow()) as turns:
            with shown as changed:
                async for _ in turns:
                    changed()
        return
    table = (await follower.catch_up()).get(key)
    if table is None:
        raise InputError(f"{settings.topic} has no table for {key!r}; without --table, keys show")
    if not table.complete:
        log.warning("incomplete: only %d of %d itemsets were seen", len(table), table.total)
    entries = table.search(limit=settings.rows or len(table)).itemsets
    writer = RowWriter(("items", "count", "support"), printing)
    writer.write((entry.items, entry.count, entry.support) for entry in entries)
