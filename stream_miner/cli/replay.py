"""`stream-miner replay`."""

from stream_miner.cli.options import command
from stream_miner.settings.files import FileSettings
from stream_miner.settings.output import OutputSettings
from stream_miner.settings.window import WindowSettings


@command
def replay(file: str, window: WindowSettings, input: FileSettings, output: OutputSettings) -> None:
    """Slide windows over a file, and print the change messages.

    FILE may be - for standard input. Each key of the file has its own window.
    """
    import click

    from stream_miner.cli.changes import ChangeWriter
    from stream_miner.cli.progress import progress_bar
    from stream_miner.events.messages import encode
    from stream_miner.tools.replay import Replay

    writer, run = ChangeWriter(output), Replay(window)
    with progress_bar("Replaying") as progress:
        for changes in run.over(file, input, progress):
            writer.write([message for _, message in encode(changes, settings=window)])
    for note in run.notes():
        click.echo(f"stream-miner: {note}", err=True)
