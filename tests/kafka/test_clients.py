"""Clients start with a clear error, and stop whatever the broker does."""

import asyncio
import signal
import socket
import subprocess
import sys

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from stream_miner.errors import InputError
from stream_miner.kafka import clients
from stream_miner.kafka.clients import Unreachable, running, stop
from stream_miner.kafka.patches.network import network_of, use_pool
from stream_miner.kafka.runtime.transaction import fatal_error
from stream_miner.settings.kafka import KafkaSettings
from tests.broker.cluster import Cluster

STARTS = [clients.start_consumer, clients.start_producer, clients.start_admin]


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused


def settings_for(port):
    return KafkaSettings(brokers=f"127.0.0.1:{port.getsockname()[1]}")


@pytest.mark.parametrize("start", STARTS)
def test_a_wrong_address_is_named(start, closed_port):
    with pytest.raises(Unreachable, match=r"cannot reach Kafka at 127.0.0.1:\d+ .*--brokers"):
        asyncio.run(start(settings_for(closed_port)))


def test_a_port_that_says_nothing_is_given_up_on(closed_port, monkeypatch):
    monkeypatch.setattr(clients, "START_SECONDS", 0.2)
    closed_port.listen()
    with pytest.raises(Unreachable, match="does not answer"):
        asyncio.run(clients.start_admin(settings_for(closed_port)))


def test_brokers_are_asked_for():
    with pytest.raises(InputError, match="--brokers"):
        asyncio.run(clients.start_admin(KafkaSettings()))


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"brokers": "kafka://me:hunter2@host:9092"}, "--brokers"),
        ({"brokers": "host:99999"}, "--brokers"),
        ({"brokers": "a:1,,b:2"}, "--brokers"),
        ({"app": "a/b"}, "--app"),
        ({"app": "a" * 201}, "--app"),
        ({"sasl_password": "hunter2"}, "--sasl-username"),
        ({"sasl_username": "me"}, "STREAM_MINER_SASL_PASSWORD"),
        ({"sasl_mechanism": "GSSAPI"}, "--sasl-mechanism"),
        ({"tls_key_password": "hunter2"}, "--tls-cert"),
    ],
)
def test_bad_settings_are_refused_without_repeating_a_secret(settings, named):
    with pytest.raises(InputError, match=named) as caught:
        KafkaSettings(**settings)
    assert "hunter2" not in str(caught.value)


def test_settings_take_a_list_of_brokers_and_do_not_show_secrets():
    settings = KafkaSettings(
        brokers=["a:1, b", "[::1]:2"], sasl_username="me", sasl_password="hunter2"
    )
    assert settings.brokers == "a:1,b,[::1]:2"
    assert "hunter2" not in repr(settings)


def test_a_command_logs_retries_once_and_an_abandoned_request_not_at_all():
    program = """if True:
        import asyncio, logging, resource
        from aiokafka.errors import KafkaConnectionError
        from stream_miner.kafka.process import prepare_process

        async def abandon():
            for error in (KafkaConnectionError("given up"), ZeroDivisionError("a real fault")):
                asyncio.get_running_loop().create_future().set_exception(error)

        logging.basicConfig()
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 1000))
        prepare_process()
        assert resource.getrlimit(resource.RLIMIT_NOFILE) == (1000, 1000)
        for _ in range(20):
            logging.getLogger("aiokafka.producer.sender").warning("retrying")
        asyncio.run(abandon())
    """
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert ran.stderr.count("retrying") == 1
    assert "given up" not in ran.stderr
    assert "a real fault" in ran.stderr


def test_a_fenced_producer_raises_a_kafka_error_from_every_later_call(kafka):
    topic, settings = kafka.topic(), kafka.settings()

    async def scenario():
        async with running(clients.start_producer(settings, transactional_id=topic)) as zombie:
            kafka.producer(transactional_id=topic)
            await zombie.begin_transaction()
            with pytest.raises(KafkaError):
                await zombie.send_and_wait(topic, b"refused")
            for call in (
                lambda: zombie.send(topic, b"too late"),
                lambda: zombie.send_batch(zombie.create_batch(), topic, partition=0),
                zombie.commit_transaction,
                zombie.begin_transaction,
            ):
                with pytest.raises(KafkaError):
                    await call()

    asyncio.run(scenario())


def test_stopping_flushes_a_producer(kafka):
    topic = kafka.topic()

    async def send():
        async with running(clients.start_producer(kafka.settings(), linger_ms=200)) as producer:
            await producer.send(topic, b"held back")

    asyncio.run(send())
    assert [message.value() for message in kafka.read(topic)] == [b"held back"]


def test_stopping_leaves_no_task_whether_the_broker_is_frozen_or_dead():
    async def busy_clients(cluster, topic):
        settings = cluster.settings()
        producer = await clients.start_producer(settings, transactional_id=settings.app)
        consumer = await clients.start_consumer(settings, group_id=settings.app)
        consumer.subscribe([topic])
        while not consumer.assignment():
            await consumer.getmany(timeout_ms=50)
        await consumer.position(TopicPartition(topic, 0))
        await producer.begin_transaction()
        await producer.send_and_wait(topic, b"sent")
        return producer, consumer, await clients.start_admin(settings)

    async def scenario(cluster):
        topic = cluster.topic()
        started = [await busy_clients(cluster, topic) for _ in range(2)]
        for fault, group in zip((signal.SIGSTOP, signal.SIGKILL), started, strict=True):
            cluster.nodes[0].process.send_signal(fault)
            await group[0].send(topic, b"never sent")
            await asyncio.gather(*(stop(client, 0.5) for client in group))
        await asyncio.sleep(0.1)
        assert asyncio.all_tasks() == {asyncio.current_task()}

    with Cluster() as cluster:
        asyncio.run(scenario(cluster))


def test_a_cluster_that_lists_no_brokers_is_an_error_that_may_heal():
    async def look_up():
        admin = AIOKafkaAdminClient()
        use_pool(admin, [], {})
        try:
            await network_of(admin).coordinator_lookup(0, "group")
        finally:
            await stop(admin)

    with pytest.raises(KafkaError, match="lists no brokers") as raised:
        asyncio.run(look_up())
    assert raised.value.retriable
    assert fatal_error(raised.value) is None
