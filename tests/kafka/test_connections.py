"""Our clients share their connections, avoid a silent address, and leave other clients alone."""

import asyncio
import socket
import subprocess
import sys

import pytest
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.protocol.fetch import FetchRequest

from stream_miner.events import parts
from stream_miner.kafka import clients, topics
from stream_miner.kafka.clients import running, start_admin, start_consumer
from stream_miner.kafka.patches import connections, pool
from stream_miner.kafka.reading import read_compacted
from stream_miner.kafka.runtime.transaction import Transactor
from stream_miner.monitoring import silence
from stream_miner.monitoring.http import serving
from stream_miner.monitoring.metrics import BatchMetrics
from stream_miner.settings.serving import ServingSettings
from tests.broker.client import until


@pytest.fixture
def silent(monkeypatch):
    """An address that accepts connections and never answers."""
    monkeypatch.setattr(silence, "_silent", {})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"


def test_no_start_waits_for_a_silent_address(kafka, silent, monkeypatch):
    monkeypatch.setattr(connections, "_CONNECT_SECONDS", 3600)
    settings = kafka.settings(brokers=f"{silent},{kafka.address},{silent}")

    async def start(kind):
        async with running(kind(settings)), running(start_admin(settings)) as admin:
            assert await topics.describe(admin, settings.app) is None

    for kind in (start_admin, start_consumer, clients.start_producer) * 3:
        asyncio.run(start(kind))


def test_a_silent_address_is_named_once_and_counted(kafka, silent, monkeypatch, caplog):
    monkeypatch.setattr(pool, "PROBE_SECONDS", 0.3)
    monkeypatch.setattr(pool, "PROBE_INTERVAL", 0.1)
    settings, metrics = kafka.settings(brokers=f"{silent},{kafka.address}"), BatchMetrics()

    async def scenario():
        async with serving(metrics, ServingSettings(port=0)), running(start_admin(settings)):
            await until(lambda: silent in caplog.text)
            await asyncio.sleep(0.5)
            await until(lambda: b"\nstream_miner_silent_brokers 1.0" in metrics.scrape())

    asyncio.run(scenario())
    assert caplog.text.count(silent) == 1


def test_producers_that_take_turns_share_connections(kafka, requests):
    topic, settings = kafka.topic(), kafka.settings()

    async def scenario():
        started = [await Transactor.start(settings, f"{topic}-{n}", 60, 1000) for n in range(20)]
        for transactor in started:
            await transactor.commit({TopicPartition(topic, 0): [parts.Write(None, b"value")]})
        for transactor in started:
            await transactor.close()

    asyncio.run(scenario())
    used = {connection for connection, _ in requests}
    assert len(used) <= 5 and not any(connection.connected() for connection in used)
    assert len(kafka.read(topic)) == 20


def test_reads_of_one_partition_are_shared_but_never_stale(kafka, requests):
    topic, settings = kafka.topic(), kafka.settings()
    producer = kafka.producer()

    def store(value):
        for key, part, headers in parts.split("name", value, 0, 100):
            producer.produce(topic, part, key, headers=headers)
        assert producer.flush(60) == 0

    def read():
        return asyncio.create_task(read_compacted(settings, TopicPartition(topic, 0)))

    def fetches():
        return sum(isinstance(request, FetchRequest) for _, request in requests)

    async def scenario():
        store(b"old")
        early = [read() for _ in range(30)]
        await until(fetches, pause=0)
        store(b"new")
        return await asyncio.gather(*early, *(read() for _ in range(30)))

    first, *others = asyncio.run(scenario())
    first.forget("name")
    assert [joiner.whole("name") for joiner in others] == [b"old"] * 29 + [b"new"] * 30
    assert fetches() <= 4


def test_importing_changes_nothing_in_aiokafka_or_in_logging():
    program = """if True:
        import inspect, logging, sys
        import aiokafka, aiokafka.admin

        def state():
            modules = [module for name, module in sys.modules.items() if name in names]
            classes = [c for m in modules for c in vars(m).values() if inspect.isclass(c)]
            owners = modules + [c for c in classes if c.__module__.startswith("aiokafka")]
            loggers = map(logging.getLogger, ["", "asyncio", *names])
            return (
                [{k: id(v) for k, v in vars(o).items() if callable(v)} for o in owners],
                [(each.level, list(each.filters), list(each.handlers)) for each in loggers],
            )

        names = [name for name in sys.modules if name.startswith("aiokafka")]
        before = state()
        from stream_miner.view import Follower, Tables
        import stream_miner.kafka.runtime.group
        assert state() == before
    """
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_users_own_consumer_works_as_usual_beside_ours(secure_kafka):
    topic, unknown = secure_kafka.topic(), secure_kafka.name()
    secure_kafka.produce(topic, [(None, b"value")])

    async def scenario():
        async with (
            running(start_consumer(secure_kafka.settings())) as ours,
            AIOKafkaConsumer(topic, bootstrap_servers=secure_kafka.address) as theirs,
        ):
            ours.assign([TopicPartition(topic, 0)])
            assert await ours.getmany(timeout_ms=60_000)
            theirs.seek(TopicPartition(topic, 0), 0)
            assert isinstance(await theirs.getone(), ConsumerRecord)
            theirs.subscribe([unknown])
            await until(lambda: secure_kafka.partitions(unknown))

    asyncio.run(scenario())
