"""`stream-miner reset`"""

import sys

import click

from stream_miner.cli.options import command
from stream_miner.errors import InputError
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.worker import ResetSettings


@command
def reset(settings: ResetSettings, kafka: KafkaSettings) -> None:
    """Wipe an app's windows, progress, stored settings and rows.

    Its next worker starts at --input-start. The input and the dead letters stay.
    So does the output, which gets an empty table for each key.
    """
    import asyncio

    from stream_miner.tools.operating.reset import wipe

    def confirm(topics: list[str]) -> None:
        if settings.yes:
            return
        click.echo(f"This deletes, for good: {', '.join(topics)}", err=True)
        click.echo("Any rows of the app are deleted, and its signals resolved.", err=True)
        click.echo(f"To go on, type the app's name ({kafka.app}): ", err=True, nl=False)
        if sys.stdin.readline().strip() != kafka.app:
            raise InputError("nothing was deleted; to reset without being asked, add --yes")

    deleted = asyncio.run(wipe(kafka, confirm))
    if not deleted:
        raise InputError(f"the app {kafka.app} has no state: check --app")
    click.echo(f"Deleted {', '.join(deleted)}.", err=True)
