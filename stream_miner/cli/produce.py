"""`stream-miner produce`"""

import click

from stream_miner.cli.inputs import read_baskets, read_chunks
from stream_miner.cli.options import Files, command
from stream_miner.errors import InputError
from stream_miner.settings.files import FileSettings
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.topic_tools import ProduceSettings


@command
def produce(
    files: Files, target: ProduceSettings, kafka: KafkaSettings, reading: FileSettings
) -> None:
    """Load FILES into a topic, one event for each basket.

    Events have the default shape, so the worker needs no mapping for them. Files are read to
    their end first, and nothing is sent if one has a fault. A file may be - for standard input,
    which is sent as it arrives. Events that make up baskets are read to the end, and sent whole.
    """
    import asyncio

    from stream_miner.cli.progress import progress_bar
    from stream_miner.tools.produce import load

    if not target.topic or not kafka.brokers:
        raise InputError("produce needs --brokers and --topic")
    sent = 0
    chunks = None
    if reading.grouped:
        chunks = [read_baskets(files, reading)]
    elif "-" not in files:
        with progress_bar("Reading") as report:
            chunks = list(read_chunks(files, reading, progress=report))
    total = sum(map(len, chunks or ()))
    try:
        with progress_bar("Sending") as report:

            def count(delivered: int) -> None:
                nonlocal sent
                sent += delivered
                if total:
                    report(sent / total)

            source = read_chunks(files, reading) if chunks is None else chunks
            asyncio.run(load(source, kafka, target, count))
    finally:
        click.echo(f"Sent {sent:,} events to {target.topic}.", err=True)
