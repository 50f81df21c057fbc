"""`stream-miner check`"""

from datetime import timedelta
from typing import TYPE_CHECKING

from stream_miner.cli.inputs import collect_notices, print_warning
from stream_miner.cli.options import Files, command
from stream_miner.errors import InputError
from stream_miner.settings.decoding import DecodingSettings
from stream_miner.settings.files import FileSettings
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.output import OutputSettings
from stream_miner.settings.topic_tools import CheckSettings
from stream_miner.settings.window import WindowSettings

if TYPE_CHECKING:
    from stream_miner.tools.check.samples import Sample


@command
def check(
    source: CheckSettings,
    reading: FileSettings,
    window: WindowSettings,
    output: OutputSettings,
    kafka: KafkaSettings,
    decoding: DecodingSettings,
    files: Files = (),
) -> None:
    """Show what a mapping makes of FILES, or of --topic, and name the usual mistakes.

    It takes the worker's mapping and window options, joins no consumer group and writes nothing.
    It exits with 2 if the sample gives no basket.
    """
    import msgspec

    from stream_miner.cli.output import RowWriter, format_of, write_bytes
    from stream_miner.files.options import TABLE_OPTIONS, TEXT_OPTIONS, no_effect
    from stream_miner.tools.check.report import report_on
    from stream_miner.tools.check.samples import sample_files

    notices: list[str] = []
    collect_notices(notices.append)
    try:
        if files:
            if source.topic:
                notices.append("--topic has no effect beside a file")
            sample = sample_files(files, reading, window.span, source.sample)
        else:
            no_effect(
                reading, "a topic", "layout", "sheet", "member", *TEXT_OPTIONS, *TABLE_OPTIONS
            )
            sample = _sample_topic(source, kafka, decoding, reading, window.span)
        if not sample.records and not any(sample.chunks) and not (reading.where and notices):
            name = ", ".join(files) or source.topic
            raise InputError(f"{name} has nothing to check: it gives no basket")
        report = report_on(sample, window, reading)
    except InputError:
        for notice in notices:
            print_warning(notice)
        raise
    report.warnings[:0] = notices
    if format_of(output) == "jsonl":
        write_bytes([msgspec.json.encode(report), b"\n"])
    else:
        RowWriter(("checked", "found"), output).write(report.lines())
    if not report.transactions:
        raise InputError("the sample gives no basket")


def _sample_topic(
    source: CheckSettings,
    kafka: KafkaSettings,
    decoding: DecodingSettings,
    reading: FileSettings,
    span: timedelta | None,
) -> "Sample":
    import asyncio

    from stream_miner.decoding.choosing import decoder_for
    from stream_miner.mapping.mapper import Mapper
    from stream_miner.tools.check.samples import Sample
    from stream_miner.tools.check.topic_sample import sample_topic

    if not source.topic or not kafka.brokers:
        raise InputError("check needs a FILE, or --brokers and --topic")
    mapper = Mapper(reading, span=span, decoder=decoder_for(decoding, once=True))
    placed = asyncio.run(sample_topic(kafka, source.topic, source.sample))
    sample = Sample()
    if placed:
        partitions, records = zip(*placed, strict=True)
        sample.add(
            mapper, records, lambda n: f"partition {partitions[n]} offset {records[n].offset}"
        )
    return sample
