"""`stream-miner forget`"""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from stream_miner.cli.options import command
from stream_miner.errors import InputError
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.output import OutputSettings
from stream_miner.settings.worker import ResetSettings

if TYPE_CHECKING:
    from stream_miner.cli.reports import Section
    from stream_miner.tools.operating.forget import Forgetting


@command
def forget(key: str, asking: ResetSettings, printing: OutputSettings, kafka: KafkaSettings) -> None:
    """Drop a key's window, snapshots, rows and results, while the workers run.

    Consumers get an empty reset. If the key comes again, it starts afresh.
    """
    import asyncio

    from stream_miner.cli.reports import checked_key, print_report
    from stream_miner.tools.operating.forget import find_key, forget_key

    def waiting() -> None:
        click.echo("Waiting for the workers. The request stands if you stop this.", err=True)

    asyncio.run(find_key(kafka, checked_key(key)))
    if not asking.yes:
        question = f"Drop the key {key!r} of {kafka.app}, for good? [y/N] "
        click.echo(question, err=True, nl=False)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InputError("nothing was dropped; to forget without being asked, add --yes")
    outcome = asyncio.run(forget_key(kafka, key, waiting))
    if not outcome.forgotten:
        click.echo("No worker is running. The next one to start will drop the key.", err=True)
    print_report(outcome, _sections, printing)


def _sections(outcome: "Forgetting") -> Iterator["Section"]:
    window = "dropped" if outcome.forgotten else "to be dropped when a worker starts"
    result = "deleted" if outcome.result_deleted else "there is none"
    yield ("key", outcome.key or "''"), [("window", window), ("result", result)]
    retained = [(each.topic, each.holds, each.until) for each in outcome.retained]
    yield ("topic", "still holds", "until"), retained
