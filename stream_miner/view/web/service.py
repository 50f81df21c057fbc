"""What `stream-miner view` runs: a follower behind the server."""

from contextlib import aclosing

from stream_miner.monitoring.metrics import ViewMetrics
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.serving import ServingSettings
from stream_miner.settings.view import FollowSettings
from stream_miner.view.client.follower import Follower
from stream_miner.view.web.server import serve


async def run_view(kafka: KafkaSettings, follow: FollowSettings, serving: ServingSettings) -> None:
    metrics = ViewMetrics()
    follower = Follower(kafka, follow.topic, start=follow.start, patient=True)
    reader = follower.reader
    messages = bad_messages = 0
    async with serve(follower.tables, metrics, serving), aclosing(follower.follow()) as turns:
        async for _ in turns:
            metrics.health.beat("follow")
            if reader.trouble or not reader.caught_up:
                metrics.health.wait_for("topic", reader.trouble or "catching up")
            else:
                metrics.health.done("topic")
            metrics.lag.set(reader.lag)
            metrics.messages.inc(follower.messages - messages)
            metrics.bad_messages.inc(reader.bad_messages - bad_messages)
            messages, bad_messages = follower.messages, reader.bad_messages
