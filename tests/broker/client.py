"""What tests do to a broker. It goes through librdkafka, which shares no code with our clients."""

import asyncio
import json
import logging
import time
import uuid
from functools import cached_property

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from stream_miner.settings.kafka import KafkaSettings

QUICK_COMPACTION = {
    "cleanup.policy": "compact",
    "segment.ms": "500",
    "min.cleanable.dirty.ratio": "0",
    "delete.retention.ms": "1000",
}


def wait_for(condition, what="a condition", seconds=120, pause=0.1):
    """Call `condition` until it returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return result


async def until(condition, seconds=120, pause=0.02):
    """As `wait_for`, while the event loop goes on."""
    async with asyncio.timeout(seconds):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(pause)


class PatientAdmin(AdminClient):
    """librdkafka gives a request to one broker, and waits out its timeout if that has just died."""

    def list_topics(self, topic=None, timeout=120):
        deadline = time.monotonic() + timeout
        while True:
            try:
                return super().list_topics(topic, timeout=min(timeout, 3))
            except KafkaException:
                if time.monotonic() > deadline:
                    raise


class Kafka:
    replicas = -1  # of the topics that tests create: the broker's default

    def __init__(self, address):
        self.address = address
        self._config = {
            "bootstrap.servers": address,
            "logger": logging.getLogger("librdkafka"),
            "log_level": 0,
            "reconnect.backoff.max.ms": 500,
        }

    @cached_property
    def admin(self):
        return PatientAdmin(self._config)

    def close(self):
        self.__dict__.pop("admin", None)

    def name(self, prefix="test"):
        """A name for a topic or an app that no other test has."""
        return f"{prefix}-{uuid.uuid4().hex[:10]}"

    def settings(self, **settings):
        return KafkaSettings(**{"brokers": self.address, "app": self.name("app"), **settings})

    def topic(self, partitions=1, config=None, name=None):
        """Create a topic, and return its name."""
        name = name or self.name()
        topic = NewTopic(name, partitions, self.replicas, config=config or {})
        self.admin.create_topics([topic])[name].result()
        wait_for(lambda: self.partitions(name) == partitions, name, pause=0.02)
        return name

    def add_partitions(self, topic, total):
        self.admin.create_partitions([NewPartitions(topic, total)])[topic].result()
        wait_for(lambda: self.partitions(topic) == total, topic)

    def partitions(self, topic):
        """The number of a topic's partitions, or 0 if there is no such topic."""
        found = self.admin.list_topics().topics.get(topic)
        return len(found.partitions) if found else 0

    def producer(self, on_delivery=None, **config):
        """Keywords are librdkafka's, with _ for the dots. One with an id is ready to begin."""
        callback = {"on_delivery": on_delivery} if on_delivery else {}
        defaults = {**self._config, "enable.idempotence": True, **callback}
        producer = Producer({**defaults, **_dotted(config)})
        if "transactional_id" in config:
            producer.init_transactions(120)
        return producer

    def consumer(self, topic, **config):
        """A committed reader of all the topic's partitions, from the start."""
        defaults = {
            "group.id": self.name("reader"),
            "isolation.level": "read_committed",
            "enable.auto.commit": False,
            "auto.offset.reset": "earliest",
            "fetch.wait.max.ms": 50,
            "fetch.queue.backoff.ms": 20,
        }
        consumer = Consumer({**self._config, **defaults, **_dotted(config)})
        count = wait_for(lambda: self.partitions(topic), f"the topic {topic}")
        consumer.assign([TopicPartition(topic, n, OFFSET_BEGINNING) for n in range(count)])
        return consumer

    def produce(self, topic, records, **config):
        """Send (key, value) or (key, value, partition). A dict or a list is sent as JSON."""
        producer, failures = self.producer(**config), []
        for key, value, *partition in records:
            value = json.dumps(value) if isinstance(value, dict | list) else value
            while len(producer) > 50_000:
                producer.poll(0.01)
            producer.produce(
                topic, value, key, *partition, on_delivery=lambda error, _: failures.append(error)
            )
        assert producer.flush(120) == 0
        assert not any(failures), next(filter(None, failures))

    def read(self, topic, seconds=120, **config):
        """Every committed message that a topic holds now: `.key()`, `.value()` and so on.

        They are in order of partition and then of offset, whichever fetch came back first.
        """
        consumer = self.consumer(topic, enable_partition_eof=True, **config)
        unread = {partition.partition for partition in consumer.assignment()}
        messages, deadline = [], time.monotonic() + seconds
        try:
            while unread:
                assert time.monotonic() < deadline, f"gave up reading {topic}"
                for message in consumer.consume(10_000, 0.05):
                    if message.error() is None:
                        messages.append(message)
                    elif message.error().code() == KafkaError._PARTITION_EOF:
                        unread.discard(message.partition())
        finally:
            consumer.close()
        return sorted(messages, key=lambda message: message.partition())

    def read_json(self, topic):
        return [json.loads(message.value()) for message in self.read(topic)]


def _dotted(config):
    return {name.replace("_", "."): value for name, value in config.items()}
