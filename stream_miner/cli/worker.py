"""`stream-miner worker`"""

from stream_miner.cli.options import command
from stream_miner.settings.decoding import DecodingSettings
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.serving import ServingSettings
from stream_miner.settings.signals import SignalSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.settings.worker import WorkerSettings

_STOP_SECONDS = 13.0


@command
def worker(
    settings: WorkerSettings,
    window: WindowSettings,
    mapping: MappingSettings,
    signals: SignalSettings,
    kafka: KafkaSettings,
    decoding: DecodingSettings,
    serving: ServingSettings,
) -> None:
    """Read events from Kafka, and publish the changes to each key's itemsets.

    Start more workers with the same --app to share the work. They keep nothing on disk.
    """
    settings.require_topics()

    from stream_miner.cli.stopping import run_until_stopped
    from stream_miner.monitoring.logs import start_logging
    from stream_miner.worker.process import run_worker

    start_logging(serving)
    work = run_worker(kafka, settings, window, mapping, serving, decoding, signals)
    run_until_stopped(work, _STOP_SECONDS)
