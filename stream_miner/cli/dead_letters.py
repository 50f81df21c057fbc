"""`stream-miner dead-letters`"""

import sys

import click

from stream_miner.cli.options import command
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.operating import DeadLetterSettings
from stream_miner.settings.output import OutputSettings

_ROWS_AT_ONCE = 1000


@command
def dead_letters(
    settings: DeadLetterSettings, printing: OutputSettings, kafka: KafkaSettings
) -> None:
    """List the events that an app has refused, or send them back to its input.

    The list has a row for each reason, with its newest letter. A replay sends each letter once,
    however often it is run or cut short.
    """
    import asyncio

    if settings.replay:
        asyncio.run(_replay(settings, printing, kafka))
    elif not asyncio.run(_list(settings.reason, printing, kafka)) and sys.stdout.isatty():
        click.echo("There are no such dead letters." if settings.reason else "No dead letters.")


async def _list(reason: str | None, printing: OutputSettings, kafka: KafkaSettings) -> bool:
    """False if there are none."""
    from stream_miner.cli.output import RowWriter
    from stream_miner.tools.operating import letter_listing as listing
    from stream_miner.tools.operating.stored_app import open_app

    async with open_app(kafka) as app:
        if reason is None:
            rows = await listing.reason_rows(app)
            RowWriter(listing.REASON_COLUMNS, printing).write(rows)
            return bool(rows)
        writer, rows = RowWriter(listing.LETTER_COLUMNS, printing), []
        async for row in listing.letter_rows(app, reason):
            if len(rows) == _ROWS_AT_ONCE:
                writer.write(rows)
                rows = []
            rows.append(row)
        writer.write(rows)
        return bool(rows)


async def _replay(
    settings: DeadLetterSettings, printing: OutputSettings, kafka: KafkaSettings
) -> None:
    from stream_miner.cli.output import RowWriter
    from stream_miner.tools.operating.letter_replay import replay_letters
    from stream_miner.tools.operating.stored_app import open_app

    async with open_app(kafka) as app:
        found = await replay_letters(app, settings.reason, settings.again)
    held_back = 0 if settings.again else found["refused_again"]
    sent = found["waiting"] + found["refused_again"] - held_back
    writer = RowWriter(("sent", "sent_before", "refused_again", "not_replayable"), printing)
    writer.write([(sent, found["replayed"], held_back, found["not_replayable"])])
    if held_back:
        click.echo("To send events that were refused after a replay, add --again.", err=True)
