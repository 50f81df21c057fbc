"""`stream-miner view`."""

from stream_miner.cli.options import command
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.serving import ServingSettings
from stream_miner.settings.view import ViewSettings


@command
def view(follow: ViewSettings, serving: ServingSettings, kafka: KafkaSettings) -> None:
    """Serve a live page and an HTTP API over a worker's output.

    It shows the signals, what is frequent, what goes with a cart, and what is rising.
    """
    from stream_miner.cli.followed_topics import signals_topic_of, with_output
    from stream_miner.cli.stopping import run_until_stopped
    from stream_miner.monitoring.logs import start_logging
    from stream_miner.view.web.service import run_view

    async def serve() -> None:
        located = await with_output(follow, kafka)
        await run_view(kafka, located, serving, lambda: signals_topic_of(located, kafka))

    start_logging(serving)
    run_until_stopped(serve())
