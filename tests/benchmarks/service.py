"""The worker on real Kafka: python -m tests.benchmarks.service [SCENARIO ...] [--json FILE]"""

import argparse
import json
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np

from tests import naive
from tests.benchmarks.service_peer import Peer
from tests.benchmarks.service_rig import Rig, Sender
from tests.benchmarks.service_streams import LINES, ORDERS, ORDERS_WITH_IDS
from tests.broker.client import Kafka
from tests.broker.cluster import Cluster
from tests.support import ROOT, read_dat

LARGE_WINDOWS = {"window": 10_000, "min_support": "0.01", "min_count": 5}
SMALL_WINDOWS = {"window": 100, "min_support": "0", "min_count": 5}


def faust(kafka, scale):
    """A Faust agent that does nothing, on the same events."""
    events = int(60_000 * scale)
    sender = Sender(kafka, kafka.topic(16), 16)
    sender.send(events)
    sender.flush()
    agent = [sys.executable, "-m", "tests.benchmarks.faust_agent"]
    command = [*agent, kafka.address.split(",")[0], sender.topic, str(events)]
    printed = subprocess.check_output(command, cwd=ROOT, timeout=600)
    return {"events": events, "events_per_second": float(printed.split()[-1])}


def drain(kafka, scale, peer, *, events, keys, windows, workers=1, stream=ORDERS, **settings):
    """From the commit of a backlog until its last change has been read.

    A machine's speed drifts, so the peer takes the same events just before each drain.
    """
    events = int(events * scale)
    peer_rate = peer and peer.events_per_second(stream.event, events)
    keys = min(keys, events // 15)  # with fewer each, tables stay empty and nothing is published
    with Rig(kafka, **windows, **stream.options, **settings) as rig:
        rig.start(workers)
        rig.warm_up(stream.event)
        time.sleep(3 * (keys == 1))  # or its older events would be merged behind the warm-up's
        sender, arrivals, seconds, cpu = rig.drain(keys, stream.event, events)
        assert arrivals[-1][0] > rig.last_seen_busy - 0.1, "the last steps were silent"
        _check_tables(arrivals, sender, windows, stream)
        beside = {"peer_per_second": peer_rate, "times_peer": peer and events / seconds / peer_rate}
        return {
            "events": events,
            "events_per_second": events / seconds,
            **(beside if peer else {}),
            "cpu_microseconds_per_event": cpu / events * 1e6,
            "megabytes": rig.megabytes(),
        }


def _check_tables(arrivals, sender, windows, stream):
    """The folded tables of a few keys equal brute force."""
    tables = {key: {} for key in sender.keys[:3]}
    for _, records in arrivals:
        for record in records:
            if record.key() in tables:
                naive.fold(tables[record.key()], json.loads(record.value()))
    for first, table in enumerate(tables.values()):
        window = stream.baskets(range(first, sender.sent, len(sender.keys)))[-windows["window"] :]
        assert table == naive.window_table(window, windows["min_count"], windows["min_support"])[0]


def latency(kafka, scale, *, rate=20_000, keys=16, dense=False, **settings):
    """For each event, from when it was due to be sent until its step has been read.

    With `dense`, one more key starts with the clock, and is at the itemset limit at once.
    """
    tick, seconds, filled = 0.008, 20 * scale, int(10_000 * min(scale, 1))
    per_key = round(rate * tick / keys)
    baskets = read_dat("accidents_prefix") if dense else []
    crowded = [json.dumps(basket).encode() for basket in baskets]
    with Rig(kafka, **LARGE_WINDOWS, **settings) as rig:
        rig.start()
        sender = Sender(kafka, rig.input, keys)
        other = Sender(kafka, rig.input, 0, lambda number: crowded[number % len(crowded)])
        other.keys = [b"dense"]
        sender.send(filled * keys)
        sender.flush()
        rig.await_more(sender.sent)
        with rig.reading() as arrivals:
            time.sleep(2)
            cpu, due = rig.cpu_seconds(), time.monotonic() + np.arange(0, seconds, tick)
            for moment in due:
                time.sleep(max(0, moment - time.monotonic()))
                sender.send(per_key * keys)
                other.send(per_key if dense else 0)
            cpu = rig.cpu_seconds() - cpu
            sender.flush()
            other.flush()
            rig.await_more(sender.sent + other.sent - rig.taken)
        assert rig.workers[0].metric("limited_keys") == dense
    sent_at, reached, waits = np.repeat(due, per_key), defaultdict(int), []
    for arrived, records in arrivals:
        for record in (each for each in records if each.key() != b"dense"):
            end = max(0, json.loads(record.value())["seq"] - filled)
            waits.append(arrived - sent_at[reached[record.key()] : end])
            reached[record.key()] = end
    waits = np.concatenate(waits)
    assert len(waits) > 0.99 * len(sent_at) * keys
    median, p99, worst = np.percentile(waits, [50, 99, 100])
    figures = {"p50_seconds": median, "p99_seconds": p99, "worst_seconds": worst}
    return {"events": len(waits), **figures, "cpu_percent": 100 * cpu / seconds}


def restore(kafka, scale, *, keys=1000):
    """Memory with full windows. Then kill -9, and the time from a new process to readiness."""
    events = int(keys * 10_000 * scale)
    with Rig(kafka, **LARGE_WINDOWS, session_timeout="6s") as rig:
        started = time.monotonic()
        rig.start()
        empty_start = time.monotonic() - started
        sender = Sender(kafka, rig.input, keys, linger_ms=100)
        sender.send(events)
        sender.flush()
        rig.await_more(events)
        time.sleep(3)
        megabytes = rig.megabytes()
        rig.workers[0].kill()
        time.sleep(7)  # the dead worker's session, which is a setting and not a cost
        started = time.monotonic()
        rig.start()
        seconds = time.monotonic() - started
        assert rig.workers[0].metric("window_transactions") == min(events, keys * 10_000)
        return {
            "events": events,
            "megabytes": megabytes,
            "start_and_restore_seconds": seconds,
            "start_without_state_seconds": empty_start,
            "megabytes_after_restore": rig.megabytes(),
        }


def unique_keys(kafka, scale):
    """Memory when every event has a key of its own, before and after a restart."""
    events = int(1_000_000 * scale)
    with Rig(kafka, **LARGE_WINDOWS) as rig:
        rig.start()
        sender = Sender(kafka, rig.input, events, linger_ms=100)
        sender.send(events)
        sender.flush()
        rig.await_more(events)
        time.sleep(3)
        (worker,), megabytes = rig.workers, rig.megabytes()
        assert worker.metric("mapping_mistakes", mistake="unique_keys") or scale < 1
        worker.kill()
        rig.start()
        assert rig.workers[0].metric("keys") == events
        return {
            "events": events,
            "megabytes": megabytes,
            "megabytes_after_restore": rig.megabytes(),
        }


def idle(kafka, scale):
    with Rig(kafka, **LARGE_WINDOWS) as rig:
        rig.start()
        rig.warm_up()
        time.sleep(5 * scale)
        cpu = rig.cpu_seconds()
        time.sleep(10 * scale)
        percent = 100 * (rig.cpu_seconds() - cpu) / (10 * scale)
        return {"cpu_percent": percent, "megabytes": rig.megabytes()}


def _with_new_items(number):
    return b'["always","sku-%d-a","sku-%d-b","sku-%d-c"]' % (number, number, number)


def _with_new_ids(number):
    """Orders of four lines, in each of 16 keys."""
    return b'{"order":%d,"line":%d,"items":["sku-%d"]}' % (number // 64, number, number % 101)


def endless(kafka, scale, *, event, events=320_000, **options):
    """Memory after each of eight rounds of events that keep bringing something new."""
    events, megabytes = int(events * scale), []
    with Rig(kafka, **LARGE_WINDOWS, **options) as rig:
        rig.start()
        sender = Sender(kafka, rig.input, 16, event, linger_ms=100)
        for _ in range(8):
            sender.send(events)
            sender.flush()
            rig.await_more(events)
            megabytes.append(round(rig.megabytes()))
    growth = max(megabytes[4:]) / max(megabytes[:4])
    return {"events": sender.sent, "megabytes": megabytes, "second_half_to_first": growth}


_few_keys = partial(drain, events=4_000_000, keys=16, windows=LARGE_WINDOWS)
SCENARIOS = {
    "faust": faust,
    "drain-16-keys": _few_keys,
    "drain-slide-1000": partial(_few_keys, slide=1000),
    "drain-one-key": partial(_few_keys, keys=1),
    "drain-rows": partial(_few_keys, rows_topic=True),
    "drain-signals": partial(_few_keys, signals_topic=True),
    "drain-lines": partial(_few_keys, stream=LINES),
    "drain-ids": partial(_few_keys, stream=ORDERS_WITH_IDS),
    "drain-10000-keys": partial(drain, events=1_500_000, keys=10_000, windows=SMALL_WINDOWS),
    "drain-100000-keys": partial(drain, events=1_500_000, keys=100_000, windows=SMALL_WINDOWS),
    "drain-64-partitions": partial(_few_keys, keys=64, partitions=64),
    "drain-2-workers": partial(_few_keys, workers=2),
    "latency": latency,
    "latency-one-partition": partial(latency, commit_interval="20ms", partitions=1),
    "latency-short-commits": partial(latency, commit_interval="20ms", partitions=4),
    "latency-beside-dense": partial(latency, dense=True),
    "restore": restore,
    "unique-keys": unique_keys,
    "idle": idle,
    "new-items": partial(endless, event=_with_new_items),
    "new-ids": partial(endless, event=_with_new_ids, events=640_000, basket="order", id="line"),
}


def _median_run(name, kafka, peer, arguments):
    if not name.startswith("drain"):
        return SCENARIOS[name](kafka, arguments.scale)
    runs = [SCENARIOS[name](kafka, arguments.scale, peer) for _ in range(arguments.repeat)]
    measure = "times_peer" if peer else "events_per_second"
    runs.sort(key=lambda run: run[measure])
    return {**runs[len(runs) // 2], "least": runs[0][measure], "most": runs[-1][measure]}


def main(argv=None):
    parser = argparse.ArgumentParser(description="Time the worker on real Kafka.")
    parser.add_argument("scenarios", nargs="*", help=f"of {', '.join(SCENARIOS)}; default: all")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument("--scale", type=float, default=1, help="multiplies events and durations")
    parser.add_argument("--repeat", type=int, default=1, help="report the median of so many rates")
    parser.add_argument("--brokers", help="use these in place of a new broker")
    parser.add_argument("--peer", metavar="COMMAND", help="see service_peer.py")
    arguments = parser.parse_args(argv)
    if unknown := set(arguments.scenarios) - set(SCENARIOS):
        parser.error(f"no such scenario: {', '.join(sorted(unknown))}")
    results = {}
    broker = closing(Kafka(arguments.brokers)) if arguments.brokers else Cluster(jvm=())
    with broker as kafka, ExitStack() as stack:
        peer = arguments.peer and stack.enter_context(Peer(kafka, arguments.peer, arguments.scale))
        for name in filter((arguments.scenarios or SCENARIOS).__contains__, SCENARIOS):
            results[name] = figures = _median_run(name, kafka, peer, arguments)
            shown = (f"{label} {np.round(value, 2)}" for label, value in figures.items())
            print(f"{name:20}", ", ".join(shown), flush=True)
            if arguments.json:
                arguments.json.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
