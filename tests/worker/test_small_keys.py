"""A million keys of one event each must fit a worker, so each may take under 1 kB."""

import subprocess
import sys

from tests.support import ROOT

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
