"""--rows-topic with real workers."""

import asyncio
from contextlib import suppress

from aiokafka import TopicPartition
from confluent_kafka import KafkaException

from stream_miner.columns.texts import Texts
from stream_miner.events.write_columns import WriteColumns
from stream_miner.kafka.runtime.column_batches import column_batches
from stream_miner.kafka.runtime.transaction import Transactor
from tests.worker import test_upgrade as upgrade
from tests.worker.rows import expected_rows, rows_in
from tests.worker.support import random_events

WINDOW = ["--window", 20, "--min-count", 2]


def await_rows(app, topic, expected):
    app.until(lambda: rows_in(app.kafka, topic) == expected, "the rows of brute force")


def test_another_client_reads_batches_that_were_built_from_columns(kafka):
    sizes = [0, 1, 63, 64, 65, 8191, 8192, 30_000, *[5] * 9000]
    records = [(f"{number}{'k' * (size % 100)}", "v" * size) for number, size in enumerate(sizes)]
    columns = WriteColumns(*map(Texts.of, zip(*records, strict=True)))
    topic, settings = kafka.topic(), kafka.settings()

    async def send():
        transactor = await Transactor.start(settings, settings.app, 60, 10**6)
        for max_bytes in (20_000, 10**6):
            await transactor.commit({TopicPartition(topic, 0): column_batches(columns, max_bytes)})
        await transactor.close()

    asyncio.run(send())
    found = [(each.key(), each.value()) for each in kafka.read(topic, check_crcs=True)]
    assert found == [(key.encode(), value.encode() or None) for key, value in records] * 2


def test_rows_stay_right_when_switched_on_deleted_forgotten_and_switched_off(app, kafka):
    topic = kafka.topic(2, {"cleanup.policy": "compact"})
    strays = [b'{"key":"%b","items":["stray"]' % key for key in (b"a", b"gone")]
    kafka.produce(
        topic, [(row + b"}", row + b',"length":1,"count":9}', n) for row in strays for n in (0, 1)]
    )
    without = app.start(*WINDOW)
    app.send(random_events(1, 200))
    app.settles(20)

    second = app.start(*WINDOW, "--rows-topic", topic)  # and the first one follows
    app.await_balance([without, second])
    app.send(random_events(2, 50))
    await_rows(app, topic, expected_rows(app.events, 20))
    assert app.status()["rows_topic"] == topic
    second.stop()
    app.workers.reverse()

    (outcome,) = app.report("forget", "b", "--yes")
    assert topic in [each["topic"] for each in outcome["retained"]]
    app.events = [event for event in app.events if event[0] != "b"]
    await_rows(app, topic, expected_rows(app.events, 20))

    kafka.admin.delete_topics([topic])[topic].result()
    app.until(lambda: f"{topic} has been deleted" in without.log(), "the worker to notice")
    app.send(random_events(3, 10, keys=["a"]))
    with suppress(KafkaException):  # the worker makes it too, but only after ten seconds
        kafka.topic(2, {"cleanup.policy": "compact"}, topic)
    app.until(lambda: f"{topic} exists again" in without.log(), "the topic to be made again")
    await_rows(app, topic, expected_rows(app.events, 20))

    app.start(*WINDOW, "--rows-topic", "off")
    await_rows(app, topic, {})
    app.send(random_events(4, 50))
    app.settles(20)
    assert rows_in(kafka, topic) == {}

    for worker in app.workers[1:]:
        worker.stop()
    last = app.start("--window", 10, "--min-count", 2, "--revision", 1, "--rows-topic", topic)
    await_rows(app, topic, expected_rows(app.events, 10))
    last.stop()
    app.report("reset", "--yes")
    assert rows_in(kafka, topic) == {}


def test_an_app_of_the_first_release_gets_its_rows_without_any_new_event(app, kafka):
    names = {"app": app.settings.app, "input": app.input, "output": app.output}
    upgrade.write_stored_records(kafka, names)
    for events in upgrade.ROUNDS[:2]:
        upgrade.send(kafka, app.input, events)
        app.events += events
    topic = kafka.name()
    app.start("--window", 25, "--min-count", 2, "--rows-topic", topic)
    await_rows(app, topic, expected_rows(app.events, 25))
