"""What `stream-miner view` runs: followers of the output and of the signals, behind the server."""

import asyncio
from contextlib import aclosing
from functools import partial

from stream_miner.monitoring.metrics import ViewMetrics
from stream_miner.settings.declare import spell
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.serving import ServingSettings
from stream_miner.settings.view import ViewSettings
from stream_miner.view.client.follower import Follower
from stream_miner.view.web.server import serve
from stream_miner.view.web.signal_feed import FindTopic, SignalFeed
from stream_miner.view.web.sources import Sources


async def run_view(
    kafka: KafkaSettings, follow: ViewSettings, serving: ServingSettings, signals_topic: FindTopic
) -> None:
    metrics = ViewMetrics()
    follower = Follower(
        kafka, follow.topic, start=follow.start, patient=True, max_bytes=follow.table_memory * 10**6
    )
    advice = partial(_why_no_tables, follower, follow)
    sources = Sources(follower.tables, lambda: follower.reader.why_not_live, advice)
    feed = SignalFeed(kafka, sources, signals_topic)
    async with serve(sources, metrics, serving):
        loops = _follow_output(follower, metrics), feed.watch_topic(), feed.follow()
        try:
            async with asyncio.TaskGroup() as tasks:
                for loop in loops:
                    tasks.create_task(loop)
        except ExceptionGroup as errors:  # the command line explains a single error
            raise errors.exceptions[0] from None


async def _follow_output(follower: Follower, metrics: ViewMetrics) -> None:
    reader = follower.reader
    messages = bad_messages = 0
    async with aclosing(follower.follow()) as turns:
        async for _ in turns:
            metrics.health.beat("follow")
            if reason := reader.why_not_ready:
                metrics.health.wait_for("topic", reason)
            else:
                metrics.health.done("topic")
            metrics.missing_topics.set(reader.missing)
            metrics.lag.set(reader.lag)
            metrics.messages.inc(follower.messages - messages)
            metrics.bad_messages.inc(reader.bad_messages - bad_messages)
            messages, bad_messages = follower.messages, reader.bad_messages


def _why_no_tables(follower: Follower, follow: ViewSettings) -> str | None:
    reader, topic = follower.reader, follow.topic
    if reader.missing:
        return "Check the view's --output, or start the worker, which creates the topic."
    if reader.why_not_ready:
        return None
    if follower.messages:
        return "Every key has been dropped, forgotten or reset. Each comes back with new events."
    if reader.bad_messages:
        return (
            f"The topic {topic} holds records, but no change messages. "
            "Give the view the worker's --output, which is not its input."
        )
    if follow.start not in (None, "beginning"):
        return (
            f"Nothing has been published to {topic} since --start {spell(follow.start)}. "
            "To see earlier tables, run the view with --start beginning."
        )
    return (
        f"The topic {topic} is empty. Check that a worker runs with --output {topic} "
        "and gets events: `stream-miner status` tells."
    )
