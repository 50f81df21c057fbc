"""Worker processes, and what their consumers would make of the output."""

import json
import random
import signal
import subprocess
import urllib.request
from collections import defaultdict
from contextlib import suppress

from tests import naive
from tests.broker.client import wait_for
from tests.broker.cluster import free_ports
from tests.support import PROGRAM, run


def random_events(seed, count, keys=("a", "b", "ç", "")):
    rng = random.Random(seed)
    return [(rng.choice(keys), rng.sample("pqrstuv", rng.randrange(5))) for _ in range(count)]


def expected_tables(events, window, min_count=2):
    baskets = defaultdict(list)
    for key, basket in events:
        baskets[key].append(basket)
    tables = {key: naive.closed(own[-window:], min_count) for key, own in baskets.items()}
    return {key: table for key, table in tables.items() if table}


def folded(messages):
    tables = defaultdict(dict)
    for message in messages:
        naive.fold(tables[message["key"]], message)
    return {key: table for key, table in tables.items() if table}


def decoded(messages):
    return [json.loads(message) for _, message in messages]


class App:
    """An app's topics, and the workers started for it."""

    def __init__(self, kafka, folder, partitions=2):
        self.kafka, self.settings = kafka, kafka.settings()
        self.input, self.output = kafka.topic(partitions), kafka.topic(2)
        self.events, self.workers, self._folder = [], [], folder

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def flags(self):
        return ["--brokers", self.kafka.address, "--app", self.settings.app]

    def start(self, *options):
        (port,) = free_ports(1)
        topics = ["--input", self.input, "--output", self.output, "--partitions", 2]
        quick = ["--commit-interval", "20ms", "--session-timeout", "6s", "--port", port]
        command = [*PROGRAM, "worker", *self.flags(), *topics, *quick, *options]
        worker = Worker(list(map(str, command)), self._folder / f"{len(self.workers)}.log", port)
        self.workers.append(worker)
        return worker

    def report(self, command, *arguments, **options):
        """Run a command for this app, and return the JSON that it prints, a value for each line."""
        done = run(command, *self.flags(), *arguments, **options)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def status(self, *key):
        (status,) = self.report("status", *key)
        return status

    def await_status(self, condition, what):
        """The first status that meets the condition."""
        return self.until(lambda: condition(status := self.status()) and status, what)

    def send(self, events):
        self.events += events
        self.kafka.produce(self.input, [(key, basket, len(key) % 2) for key, basket in events])

    def messages(self):
        return self.kafka.read_json(self.output)

    def until(self, condition, what):
        def check():
            assert self.workers[-1].process.poll() is None, self.workers[-1].log()
            return condition()

        return wait_for(check, what, seconds=240)

    def total(self, metric, workers):
        """The sum over those of the workers that serve metrics yet."""
        values = []
        for worker in workers:
            with suppress(OSError):
                values.append(worker.metrics()[metric])
        return sum(values)

    def await_balance(self, workers):
        """Until each of the workers is ready, with partitions of the input."""
        routing = 'partitions{stage="route"}'

        def is_working(worker):
            return self.total(routing, [worker]) and self.total("ready", [worker])

        self.until(lambda: all(map(is_working, workers)), "the workers to share the input")

    def settles(self, window, min_count=2):
        expected = expected_tables(self.events, window, min_count)
        self.until(lambda: folded(self.messages()) == expected, "the tables of brute force")

    def close(self):
        for worker in self.workers:
            worker.kill()
            print(worker.log())


class Worker:
    def __init__(self, command, log, port):
        self._log, self._port = log, port
        with log.open("wb") as file:
            self.process = subprocess.Popen(command, stderr=file)

    def log(self):
        return self._log.read_text()

    def ended(self):
        return self.process.wait(240)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.ended() == 0, self.log()

    def get(self, path):
        with urllib.request.urlopen(f"http://127.0.0.1:{self._port}{path}") as reply:
            return reply.read().decode()

    def metrics(self):
        lines = (line for line in self.get("/metrics").splitlines() if not line.startswith("#"))
        pairs = (line.removeprefix("stream_miner_").rsplit(" ", 1) for line in lines)
        return {name: float(value) for name, value in pairs}
