"""An app whose snapshots a test writes itself, and a reader of its results."""

import json
import random
import zlib
from dataclasses import replace
from fractions import Fraction

from batch import mine
from stream_miner.events import parts, snapshots
from stream_miner.files.frames import to_baskets
from stream_miner.settings.files import FileSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.window.windows import Windows
from tests import naive


def random_baskets(seed, count=60, items="abcdefg"):
    chance = random.Random(seed)
    return [chance.sample(items, chance.randint(0, 4)) for _ in range(count)]


def snapshot_of(key, baskets, step=7, **window):
    """What a worker would store after publishing these baskets a few at a time."""
    settings = WindowSettings(**window)
    windows = Windows(settings)
    for start in range(0, len(baskets), step):
        some = to_baskets(baskets[start : start + step], FileSettings())
        windows.append(some.with_keys([key] * len(some)))
        windows.step()
    return snapshots.Snapshot(windows.export(key), settings, position=len(baskets))


def snapshot_claiming(baskets, count, **window):
    """A snapshot that says its table is the closed itemsets at this count."""
    empty, settings = snapshot_of("k", [[]]), WindowSettings(**window)
    filters = {"min_length": settings.min_length, "containing": settings.containing}
    table = mine(baskets, min_count=count, **filters)
    state = replace(
        empty.state,
        window=to_baskets(baskets, FileSettings()),
        min_count=count,
        limited=count > settings.count_for(len(baskets)),
        total=len(table),
        digest=table.digest(),
    )
    return replace(empty, state=state, settings=settings)


def table_in(result):
    return {tuple(each["items"]): each["count"] for each in result["itemsets"]}


def rules_in(result):
    return {(*each["antecedent"], *each["consequent"]): each["count"] for each in result["rules"]}


def naive_rules(baskets, min_count):
    """The rules at the default confidence and lift, as {(*antecedent, consequent): count}."""
    counts = naive.frequent(baskets, min_count)
    rules = {}
    for items, count in counts.items():
        for item in items if len(items) > 1 else ():
            rest = tuple(each for each in items if each != item)
            confidence = Fraction(count, counts[rest])
            if confidence >= max(Fraction(1, 4), Fraction(counts[item,], len(baskets))):
                rules[*rest, item] = count
    return rules


def read_results(kafka, app):
    """{name: result}, read as docs/batch-worker.md says and with none of our code."""
    if not kafka.partitions(f"{app}-results"):
        return {}
    newest = {message.key().decode(): message for message in kafka.read(f"{app}-results")}
    live = {key: message for key, message in newest.items() if message.value() is not None}
    results = {}
    for name in [key[2:] for key in live if key.startswith("1:")]:
        headers = dict(live[f"1:{name}"].headers())
        numbers = range(1, int(headers["parts"]) + 1)
        value = b"".join(live.pop(f"{number}:{name}").value() for number in numbers)
        assert zlib.crc32(value) == int(headers["checksum"], 16)
        results[name] = json.loads(value)
    assert not live, "surplus parts were left behind"
    return results


class App:
    def __init__(self, kafka, partitions=2):
        self.kafka, self.name = kafka, kafka.name("app")
        self.flags = ["--brokers", kafka.address, "--app", self.name]
        self.snapshots = kafka.topic(
            partitions, {"cleanup.policy": "compact"}, f"{self.name}-snapshots"
        )

    def writes(self, snapshot, max_bytes=500_000):
        value = snapshots.encode(snapshot)
        return parts.split(snapshot.state.key, value, snapshot.position, max_bytes)

    def send(self, writes, partition=0, producer=None):
        producer = producer or self.kafka.producer()
        for key, value, headers in writes:
            producer.produce(self.snapshots, value, key, partition, headers=list(headers))
        assert producer.flush(60) == 0

    def store(self, snapshot, partition=0):
        self.send(self.writes(snapshot), partition)

    def results(self):
        return read_results(self.kafka, self.name)

    def records(self):
        return [message.key().decode() for message in self.kafka.read(f"{self.name}-results")]
