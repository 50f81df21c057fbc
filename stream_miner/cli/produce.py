"""`stream-miner produce`"""

import click

from stream_miner.cli.options import command
from stream_miner.errors import InputError
from stream_miner.settings.files import FileSettings
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.topic_tools import ProduceSettings


@command
def produce(file: str, target: ProduceSettings, kafka: KafkaSettings, files: FileSettings) -> None:
    """Load a file into a topic, one event for each basket.

    Events have the default shape, so the worker needs no mapping for them. A file is read to its
    end first, and nothing is sent if it has a fault. FILE may be - for standard input, which is
    sent as it arrives. Events that make up baskets are read to the end, and sent as whole baskets.
    """
    import asyncio

    from stream_miner.cli.progress import progress_bar
    from stream_miner.files.reading import read_all, read_file
    from stream_miner.tools.produce import load

    if not target.topic or not kafka.brokers:
        raise InputError("produce needs --brokers and --topic")
    sent = 0
    with progress_bar("reading") as report:
        chunks = None
        if files.grouped:
            chunks = [read_all(file, files, progress=report)]
        elif file != "-":
            chunks = list(read_file(file, files, progress=report))
    total = sum(map(len, chunks or ()))
    try:
        with progress_bar("sending") as report:

            def count(delivered: int) -> None:
                nonlocal sent
                sent += delivered
                if total:
                    report(sent / total)

            source = read_file(file, files) if chunks is None else chunks
            asyncio.run(load(source, kafka, target, count))
    finally:
        click.echo(f"Sent {sent:,} events to {target.topic}.", err=True)
