"""Known events, sent by another client with every compression codec."""

import json
import random
import threading
from array import array
from collections import Counter, defaultdict

CODECS = ("none", "gzip", "snappy", "lz4", "zstd")
POOL = 4096


def shop_basket(rng):
    """Up to nine items, some common and some rare, so that itemsets keep coming and going."""
    return [item for rank, item in enumerate("abcdéfgh漢") if rng.random() < 0.6 / (1 + rank / 2)]


class Feed:
    """Remembers what each key was sent. A key keeps to one partition and one producer."""

    def __init__(self, kafka, topic, seed, draw=shop_basket):
        self.kafka, self.topic = kafka, topic
        self.partitions = kafka.partitions(topic)
        self.sent = defaultdict(lambda: array("I"))
        self.bad = Counter()
        self._rng = random.Random(seed)
        self._baskets, self._values, self._places, self._failures = [], [], {}, []
        self._lock = threading.Lock()
        self._producers = [
            kafka.producer(
                compression_type=codec,
                message_timeout_ms=0,
                message_max_bytes=2**21,
                queue_buffering_max_messages=2_000_000,
                delivery_report_only_error=True,
                on_delivery=lambda error, _: self._failures.append(error),
                linger_ms=20,
            )
            for codec in CODECS
        ]
        for _ in range(POOL):
            self._number(draw(self._rng))

    @property
    def total(self):
        return sum(map(len, list(self.sent.values())))

    def baskets(self, key, start, end):
        return [self._baskets[number] for number in self.sent[key][start:end]]

    def send(self, key, count, partition=None):
        """Send so many random baskets."""
        with self._lock:
            self._send(key, self._rng.choices(range(POOL), k=count), partition)

    def send_round(self, keys, count):
        """Send so many to each key."""
        for key in keys:
            self.send(key, count)

    def send_backlog(self, keys, count):
        """As `send_round`, while no worker runs."""
        self.send_round(keys, count)
        self.flush()

    def send_tombstones(self, key, count):
        """They count for nothing, and are no dead letters."""
        with self._lock:
            producer, partition = self._place(key)
            for _ in range(count):
                producer.produce(self.topic, None, key, partition)

    def send_baskets(self, key, baskets, partition=None):
        with self._lock:
            self._send(key, list(map(self._number, baskets)), partition)

    def send_bad(self, key, value):
        """Send what must end in the dead letters, once."""
        with self._lock:
            producer, partition = self._place(key)
            self.bad[value] += 1
            producer.produce(self.topic, value, key, partition)

    def abort_some(self):
        """Leave aborted events among every key's. None of them may count."""
        producer = self.kafka.producer(transactional_id=self.kafka.name("aborter"))
        producer.begin_transaction()
        for key in list(self.sent):
            for partition in list(range(self.partitions)) * 5:
                producer.produce(self.topic, b'["aborted"]', key, partition)
        assert producer.flush(120) == 0
        producer.abort_transaction(120)

    def add_partitions(self, total):
        self.kafka.add_partitions(self.topic, total)
        for producer in self._producers:
            producer.list_topics(self.topic, 60)  # or it learns of them only after minutes
        self.partitions = total

    def flush(self):
        for producer in self._producers:
            assert producer.flush(120) == 0
        assert not self._failures, self._failures[0]

    def _number(self, basket):
        self._baskets.append(basket)
        self._values.append(json.dumps({"items": basket}, ensure_ascii=False).encode())
        return len(self._baskets) - 1

    def _place(self, key, partition=None):
        turn = len(self._places)
        first = turn % self.partitions if partition is None else partition
        producer, usual = self._places.setdefault(key, (self._producers[turn % len(CODECS)], first))
        return producer, usual if partition is None else partition

    def _send(self, key, numbers, partition):
        producer, partition = self._place(key, partition)
        self.sent[key].extend(numbers)
        for number in numbers:
            producer.produce(self.topic, self._values[number], key, partition)
        producer.poll(0)  # a delivered record holds its place in the queue until it is polled
