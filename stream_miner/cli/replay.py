"""`stream-miner replay`."""

from functools import partial

from stream_miner.cli.inputs import read_chunks
from stream_miner.cli.options import Files, command
from stream_miner.settings.files import FileSettings
from stream_miner.settings.output import OutputSettings
from stream_miner.settings.window import WindowSettings


@command
def replay(
    files: Files, window: WindowSettings, input: FileSettings, output: OutputSettings
) -> None:
    """Slide windows over FILES, and print the change messages.

    A file may be - for standard input. Each key has its own window.
    """
    import click

    from stream_miner.cli.changes import ChangeWriter
    from stream_miner.cli.progress import progress_bar
    from stream_miner.events.messages import encode
    from stream_miner.tools.replay import Replay

    writer, run = ChangeWriter(output), Replay(window)
    with progress_bar("Replaying") as progress:
        read = partial(read_chunks, files, input, span=window.span)
        for changes in run.over(read, progress):
            writer.write([message for _, message in encode(changes, settings=window)])
    for note in run.notes():
        click.echo(f"stream-miner: {note}", err=True)
