"""What the service benchmarks share: workers on new topics, a sender, a committed reader."""

import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager

import psutil

from tests.benchmarks.service_streams import ORDERS
from tests.broker.client import wait_for
from tests.faults.workers import Worker

PATIENCE_SECONDS = 1800


class Sender:
    """Event number n goes to key n modulo the number of keys."""

    def __init__(self, kafka, topic, keys, event=ORDERS.event, **config):
        self.topic, self.event, self.sent = topic, event, 0
        self.keys = [b"store-%d" % number for number in range(keys)]
        self.producer = kafka.producer(**config)

    def send(self, count):
        produce, keys = self.producer.produce, self.keys
        for start in range(self.sent, self.sent + count, 10_000):
            while len(self.producer) > 80_000:
                self.producer.poll(0.01)
            for number in range(start, min(start + 10_000, self.sent + count)):
                produce(self.topic, self.event(number), keys[number % len(keys)])
        self.sent += count

    def flush(self):
        assert self.producer.flush(PATIENCE_SECONDS) == 0


class SpreadSender(Sender):
    """One key, whose events go to 16 partitions in turn. Their timestamps give their order."""

    def send(self, count):
        first = time.time_ns() // 10**6 - count
        for number in range(count):
            while number % 10_000 == 0 and len(self.producer) > 80_000:
                self.producer.poll(0.01)
            value, stamp = self.event(number), first + number
            self.producer.produce(self.topic, value, self.keys[0], number % 16, timestamp=stamp)
        self.sent = count


def open_backlog(kafka, topic, keys, event, events):
    """Send events in a transaction that is left open. Returns their sender."""
    config = {"transactional_id": kafka.name(), "transaction_timeout_ms": 900_000, "linger_ms": 100}
    sender = (SpreadSender if keys == 1 else Sender)(kafka, topic, keys, event, **config)
    sender.producer.begin_transaction()
    sender.send(events)
    sender.flush()
    return sender


class Rig(ExitStack):
    """An app with default settings, but for those given. `rows_topic=True` names a new topic."""

    def __init__(self, kafka, partitions=16, **settings):
        super().__init__()
        self.kafka, self.workers, self.taken = kafka, [], 0
        self.last_seen_busy = 0.0
        self.names = kafka.settings()
        self.input, self.output = kafka.topic(partitions), kafka.topic(partitions)
        self.folder = self.enter_context(tempfile.TemporaryDirectory())
        self.settings = {
            "brokers": kafka.address,
            "app": self.names.app,
            "input": self.input,
            "output": self.output,
            "partitions": partitions,
            **settings,
        }
        for topic in ("rows_topic", "signals_topic"):
            if settings.get(topic):
                self.settings[topic] = kafka.name()

    def start(self, count=1):
        started = [self.enter_context(Worker(self.folder, self.settings)) for _ in range(count)]
        self.workers = started
        for worker in started:
            worker.wait_until_ready()
        share = self.settings["partitions"] // count

        def balanced(worker):
            held = (worker.metric("partitions", stage=stage) for stage in ("route", "mine"))
            return all(share <= each <= share + 1 for each in held) and worker.ready()

        wait_for(lambda: all(map(balanced, started)), "the workers to share the partitions")

    def warm_up(self, event=ORDERS.event):
        sender = Sender(self.kafka, self.input, 0, event)
        sender.keys = [b"warm-%d" % number for number in range(64)]
        sender.send(6400)
        sender.flush()
        self.await_more(6400)

    def await_more(self, events):
        """Wait until the windows have taken so many more. Asking costs the workers, so seldom."""
        self.taken += events

        def taken():
            asked = time.monotonic()
            for worker in self.workers:
                assert worker.exit_code is None, worker.log[-3000:]
            count = sum(worker.metric("transactions_total") for worker in self.workers)
            if count < self.taken:
                self.last_seen_busy = asked
            return count

        wait_for(lambda: taken() >= self.taken, "the backlog", PATIENCE_SECONDS, pause=1)
        assert taken() == self.taken

    def drain(self, keys, event, events):
        """Commit a backlog at once, and time it until its last change has been read.

        Returns its sender, what was read, and the wall and processor seconds.
        """
        sender = open_backlog(self.kafka, self.input, keys, event, events)
        with self.reading() as arrivals:
            cpu, started = self.cpu_seconds(), time.monotonic()
            sender.producer.commit_transaction(120)
            self.await_more(events)
            cpu = self.cpu_seconds() - cpu
        return sender, arrivals, arrivals[-1][0] - started, cpu

    def cpu_seconds(self):
        return sum(sum(psutil.Process(worker.pid).cpu_times()[:2]) for worker in self.workers)

    def megabytes(self):
        return sum(psutil.Process(worker.pid).memory_info().rss for worker in self.workers) / 1e6

    @contextmanager
    def reading(self):
        """Gives a list that fills with (when it was read, the records)."""
        arrivals, stopped = [], threading.Event()
        consumer = self.kafka.consumer(self.output)

        def read():
            while not stopped.is_set() or (arrivals and time.monotonic() < arrivals[-1][0] + 2):
                if records := consumer.consume(10_000, 0.01):
                    arrivals.append((time.monotonic(), records))

        thread = threading.Thread(target=read, daemon=True)
        thread.start()
        try:
            yield arrivals
            time.sleep(1)
        finally:
            stopped.set()
            thread.join()
            consumer.close()
