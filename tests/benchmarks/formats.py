"""The same orders in each format, through a real worker: python -m tests.benchmarks formats"""

import argparse
import json
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np

from tests import naive
from tests.benchmarks.service import LARGE_WINDOWS
from tests.benchmarks.service_rig import Rig, Sender
from tests.broker.client import Kafka
from tests.broker.cluster import Cluster
from tests.broker.registry import apicurio
from tests.decoding.orders import Serializers, order, skus

FORMATS = ("json", "json_schema", "avro", "protobuf")
OPTIONS = {"rows": {"rows_topic": True}, "signals": {"signals_topic": True}}  # each on bare JSON
EVENTS, KEYS, LINES = 1_000_000, 16, 10
DISTINCT_ORDERS = 20_011  # they are sent over and over. A prime, so that each key gets them all


def make_orders(count):
    """Products are drawn as in a shop: a few often, and most seldom."""
    rng, weights = np.random.default_rng(0), 1 / np.arange(10, 5010)
    drawn = rng.choice(len(weights), (count, LINES), p=weights / weights.sum())
    return [order(number, [f"SKU-{n:05}" for n in row]) for number, row in enumerate(drawn)]


def drain(kafka, values, events, **settings):
    """The figures, from the commit of a backlog until its last change is read; and the tables."""

    def event(number):
        return values[number % len(values)]

    with Rig(kafka, items="lines[].sku", **LARGE_WINDOWS, **settings) as rig:
        rig.start()
        first = Sender(kafka, rig.input, 0, event)  # so that the schema has been fetched
        first.keys = [b"warm-%d" % number for number in range(64)]
        first.send(6400)
        first.flush()
        rig.await_more(first.sent)

        sender, arrivals, seconds, cpu = rig.drain(KEYS, event, events)
    tables = defaultdict(dict)
    for record in (each for _, records in arrivals for each in records):
        if record.key() in sender.keys:
            naive.fold(tables[record.key()], json.loads(record.value()))
    figures = {
        "bytes_per_event": float(np.mean([len(value) for value in values])),
        "events_per_second": events / seconds,
        "cpu_microseconds_per_event": cpu / events * 1e6,
    }
    return figures, tables


def first_table(orders, events):
    """The first key's table, by brute force."""
    numbers = range(0, events, KEYS)[-LARGE_WINDOWS["window"] :]
    window = [skus(orders[number % len(orders)]) for number in numbers]
    return naive.window_table(window, LARGE_WINDOWS["min_count"], LARGE_WINDOWS["min_support"])[0]


def compare(kafka, registry, events, repeat):
    """The formats take turns, since a machine's speed drifts. Bare JSON uses no registry."""
    orders = make_orders(min(events, DISTINCT_ORDERS))
    serializers = Serializers(registry.url, kafka.name())
    values = {name: list(map(getattr(serializers, name), orders)) for name in FORMATS}
    runs, expected = defaultdict(list), None
    for name in (*FORMATS, *OPTIONS) * repeat:
        settings = OPTIONS.get(name, {} if name == "json" else {"schema_registry": registry.url})
        figures, tables = drain(kafka, values.get(name, values["json"]), events, **settings)
        if expected is None:
            expected = tables
            assert len(tables) == KEYS and tables[b"store-0"] == first_table(orders, events)
        assert tables == expected, f"the tables of {name} differ from those of JSON"
        runs[name].append(figures)
        figures["times_json"] = figures["events_per_second"] / runs["json"][-1]["events_per_second"]
    medians = {}
    for name, own in runs.items():
        medians[name] = {label: float(np.median([run[label] for run in own])) for label in own[0]}
    return medians


def main(argv=None):
    parser = argparse.ArgumentParser(description="Time the worker on orders in each format.")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument("--scale", type=float, default=1, help=f"multiplies {EVENTS:,} events")
    parser.add_argument("--repeat", type=int, default=1, help="report the medians of so many runs")
    parser.add_argument("--brokers", help="use these in place of a new broker")
    arguments = parser.parse_args(argv)
    broker = closing(Kafka(arguments.brokers)) if arguments.brokers else Cluster(jvm=())
    with broker as kafka, apicurio() as registry:
        results = compare(kafka, registry, int(EVENTS * arguments.scale), arguments.repeat)
    for name, figures in results.items():
        print(f"{name:12}", ", ".join(f"{label} {value:.2f}" for label, value in figures.items()))
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=2) + "\n")
