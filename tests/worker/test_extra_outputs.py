"""How --rows-topic and --signals-topic are created, stored and refused."""

import asyncio

import pytest
from confluent_kafka.admin import ConfigResource

from stream_miner.errors import InputError
from stream_miner.events.signals import Signal, encode
from stream_miner.kafka.clients import running, start_admin
from stream_miner.settings.window import WindowSettings
from stream_miner.settings.worker import WorkerSettings
from stream_miner.worker.deployment import deploy


def deployed(app, no_updates=False, window=64, signals=None, **options):
    async def go():
        settings = WorkerSettings(app.input, app.output, partitions=2, **options)
        async with running(start_admin(app.settings)) as admin:
            windows = WindowSettings(window=window, no_updates=no_updates)
            return (await deploy(admin, app.settings, settings, windows, signals)).config

    return asyncio.run(go())


def topic_config(kafka, topic, name):
    (reply,) = kafka.admin.describe_configs([ConfigResource("topic", topic)]).values()
    return reply.result()[name].value


def test_the_topics_are_created_and_kept_until_they_are_switched_off(app, kafka):
    rows, signals = kafka.name(), kafka.name()
    first = deployed(app, rows_topic=rows, signals_topic=signals)
    assert (first.rows.topic, first.signals.topic) == (rows, signals)
    assert topic_config(kafka, rows, "cleanup.policy") == "compact"
    assert topic_config(kafka, signals, "retention.ms") == "-1"
    assert deployed(app) == first
    off = deployed(app, rows_topic="off")
    assert (off.rows.topic, off.signals) == ("", first.signals)
    again = deployed(app, rows_topic=rows)
    assert [each.rows.generation for each in (first, off, again)] == [1, 2, 3]


def test_a_topic_that_could_not_stay_right_is_refused(app, kafka):
    rows = deployed(app, rows_topic=kafka.name()).rows.topic
    for options, message in [
        ({"rows_topic": app.output}, "two uses"),
        ({"signals_topic": rows}, "two uses"),
        ({"rows_topic": app.settings.snapshots}, "own topics"),
        ({"rows_topic": kafka.topic(2)}, "cleanup.policy=compact"),
        ({"rows_topic": kafka.topic(3, {"cleanup.policy": "compact"})}, "needs 2"),
        ({"signals_topic": kafka.topic(1)}, "which signals are firing"),
        ({"no_updates": True, "revision": 1}, "--no-updates"),
    ]:
        with pytest.raises(InputError, match=message):
            deployed(app, **options)
    app.settings, app.output = kafka.settings(), kafka.topic()
    with pytest.raises(InputError, match=f"writes to {rows} too"):
        deployed(app, rows_topic=rows)


def signal(id, state):
    """A record of the key `k`, for partition 1."""
    figures = {"seq": 1, "count": 1, "of": 2, "rate": 0.5, "baseline_rate": 0.1, "score": 9.0}
    names = {"id": id, "key": "k", "state": state, "items": ("p",), "target": None}
    return "k", encode(Signal(**names, **figures, time=None, since=None)), 1


def test_a_reset_resolves_the_signals_that_are_firing(app, kafka):
    topic = deployed(app, signals_topic=kafka.name()).signals.topic
    kafka.produce(topic, [signal("a", "firing"), signal("b", "firing"), signal("a", "resolved")])
    kafka.produce(topic, [("k", b'{"written by": "another program"}', 1)])
    app.report("reset", "--yes")
    added = [(each["id"], each["state"], each["reason"]) for each in kafka.read_json(topic)[4:]]
    assert added == [("b", "resolved", "dropped")]
