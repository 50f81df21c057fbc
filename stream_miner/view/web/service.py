"""What `stream-miner view` runs: a follower behind the server."""

from contextlib import aclosing

from stream_miner.monitoring.metrics import ViewMetrics
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.serving import ServingSettings
from stream_miner.settings.view import ViewSettings
from stream_miner.view.client.follower import Follower
from stream_miner.view.web.server import serve


async def run_view(kafka: KafkaSettings, follow: ViewSettings, serving: ServingSettings) -> None:
    metrics = ViewMetrics()
    follower = Follower(
        kafka, follow.topic, start=follow.start, patient=True, max_bytes=follow.table_memory * 10**6
    )
    reader = follower.reader
    messages = bad_messages = 0

    def trouble() -> str | None:
        return reader.trouble or (None if reader.caught_up else "catching up")

    async with (
        serve(follower.tables, metrics, serving, trouble),
        aclosing(follower.follow()) as turns,
    ):
        async for _ in turns:
            metrics.health.beat("follow")
            if reason := trouble():
                metrics.health.wait_for("topic", reason)
            else:
                metrics.health.done("topic")
            metrics.missing_topics.set(reader.missing)
            metrics.lag.set(reader.lag)
            metrics.messages.inc(follower.messages - messages)
            metrics.bad_messages.inc(reader.bad_messages - bad_messages)
            messages, bad_messages = follower.messages, reader.bad_messages
