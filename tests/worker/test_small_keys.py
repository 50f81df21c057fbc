"""A million keys of one event each must fit a worker, so each may take under 1 kB."""

import subprocess
import sys
import time

from tests.support import ROOT
from tests.worker.partition import Partition
from tests.worker.support import expected_tables, random_events

KEYS = 60_000
# In a process of its own, whose memory holds nothing that other tests have freed.
PROGRAM = f"""
import psutil
from tests.worker.partition import Partition

partition = Partition(max_bytes=800_000, window=10_000)

def take(first, last):
    for start in range(first, last, 2000):
        keys = (f"order-{{number}}" for number in range(start, start + 2000))
        partition.route([(key, ["tea", "jam", "scone"]) for key in keys])
        partition.drain()
        partition.snapshots.clear()  # these two stand for Kafka
        partition.log[:] = [None] * len(partition.log)
    return psutil.Process().memory_info().rss

before = take(0, 4000)
print(take(4000, 4000 + {KEYS}) - before, len(partition.miner.schedule))
"""


def test_a_key_of_one_event_takes_under_a_kilobyte():
    growth, keys = map(
        int, subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=ROOT).split()
    )
    assert keys == 4000 + KEYS
    assert growth / KEYS < 1000


def test_thousands_of_keys_are_restored_restated_and_dropped():
    partition = Partition({"key_ttl": "10s"}, window=4)
    keys = [f"key-{number}" for number in range(3000)]
    events = random_events(1, 12_000, keys)
    for part in (events[:6000], events[6000:]):
        partition.route(part)
        partition.drain()
        partition.commit(closing=True)
        partition.restart()
    assert partition.tables() == expected_tables(events, 4)

    used, sent = sorted(dict(events)), len(partition.messages)
    partition.miner.restate_before = time.time() + 1
    while partition.miner.due(closing=False):
        partition.commit()
    assert sorted(partition.resets_since(sent)) == used
    assert partition.tables() == expected_tables(events, 4)
    assert not partition.miner.audits.failed

    partition.miner.settled = 100
    while partition.miner.due(closing=False):
        partition.commit()
    assert (partition.tables(), partition.stored().names()) == ({}, [])
