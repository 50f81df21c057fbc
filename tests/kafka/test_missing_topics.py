"""On a broker that creates any topic it is asked about, no client of ours makes it do so."""

import asyncio
import gc
import logging

import pytest
from aiokafka import TopicPartition
from aiokafka.errors import UnknownTopicOrPartitionError

from stream_miner.events.parts import Write
from stream_miner.kafka import topics
from stream_miner.kafka.clients import running, start_admin, start_consumer, start_producer
from stream_miner.kafka.patches.network import network_of
from stream_miner.kafka.runtime.transaction import Transactor, fatal_error

NEVER = 3600


def never_made(kafka, name):
    kafka.topic(2, name=name)  # fails if the broker has made one


def test_asking_about_a_topic_does_not_create_it(secure_kafka):
    name, settings = secure_kafka.name(), secure_kafka.settings()

    async def scenario():
        async with (
            running(start_admin(settings)) as admin,
            running(start_consumer(settings)) as reader,
            running(start_consumer(settings, group_id=name)) as member,
            running(start_producer(settings)) as producer,
        ):
            reader.assign([TopicPartition(name, 0)])
            member.subscribe([name])
            await admin.describe_topics([name])
            assert await topics.describe(admin, name) is None
            with pytest.raises(UnknownTopicOrPartitionError, match=name):
                await producer.send(name, b"lost")

    asyncio.run(scenario())
    never_made(secure_kafka, name)


def test_a_topic_deleted_under_clients_fails_their_writes_calmly(secure_kafka, caplog, requests):
    name, settings = secure_kafka.topic(), secure_kafka.settings()
    where = TopicPartition(name, 0)
    writes = {where: [Write(None, b"value")]}

    async def scenario():
        transactor = await Transactor.start(settings, name, NEVER / 6, 2**16)
        async with (
            running(start_admin(settings)) as admin,
            running(start_consumer(settings)) as reader,
            running(start_producer(settings, request_timeout_ms=NEVER * 1000)) as producer,
        ):
            await transactor.commit(writes)
            await producer.send_and_wait(name, b"value")
            reader.assign([where])
            assert await reader.getmany(timeout_ms=60_000)
            await topics.delete(admin, [name])
            requests.clear()
            began = asyncio.get_running_loop().time()
            failing = transactor.commit(writes), producer.send_and_wait(name, b"value")
            failures = await asyncio.gather(*failing, return_exceptions=True)
            await transactor.close()
            return failures, asyncio.get_running_loop().time() - began

    failures, seconds = asyncio.run(scenario())
    for failure in failures:
        assert isinstance(failure, UnknownTopicOrPartitionError) and name in str(failure)
        assert fatal_error(failure) is None
    assert len(requests) < 50 + 100 * seconds  # a client that spins makes thousands a second
    assert sum(record.levelno >= logging.WARNING for record in caplog.records) < 100
    never_made(secure_kafka, name)


def test_a_batch_that_fails_while_it_awaits_a_retry_leaves_asyncio_nothing_to_log(kafka, caplog):
    name = kafka.topic()
    where = TopicPartition(name, 0)

    async def scenario():
        async with running(start_producer(kafka.settings())) as producer:
            await producer.send_and_wait(name, b"value")
            # Nothing here yields to the sender, so the batch is certain to be queued when it fails.
            accumulator = producer._message_accumulator
            delivery = await accumulator.add_message(where, None, b"value", NEVER)
            accumulator.reenqueue(accumulator._pop_batch(where))
            network_of(producer).on_missing({name})
            with pytest.raises(UnknownTopicOrPartitionError, match=name):
                await delivery

    asyncio.run(scenario())
    gc.collect()
    of_asyncio = [record.getMessage() for record in caplog.records if record.name == "asyncio"]
    assert [line for line in of_asyncio if name[-8:] in line] == []  # it shortens long errors
