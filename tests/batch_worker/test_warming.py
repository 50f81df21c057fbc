"""A kernel that compiled in the middle of a round would get its key taken for a slow one."""

import gc
import pickle
import subprocess
import sys
from random import Random

from numba.core.dispatcher import Dispatcher

from batch.worker import results
from batch.worker.suggesting import SuggestionsWanted
from batch.worker.warming import warm_up
from stream_miner.events import snapshots
from stream_miner.settings.batch_worker import ResultSettings
from tests.batch_worker.apps import random_baskets, snapshot_of
from tests.batch_worker.test_regrouping import stored_after
from tests.support import ROOT
from tests.window.grouped import random_events

OPTIONS = (
    {},
    {"containing": ("c",), "min_count": 2},
    {"consequent": ("c",)},
    {"drop_redundant": True, "min_length": 3},
)


def loaded():
    kernels = (each for each in gc.get_objects() if isinstance(each, Dispatcher))
    return {(each.__name__, str(types)) for each in kernels for types in each.signatures}


def print_what_warming_misses():
    stored, wanted = pickle.load(sys.stdin.buffer), SuggestionsWanted("topic", 3)
    for options in OPTIONS:
        warm_up(settings := ResultSettings(**options), wanted)
        before = loaded()
        decoded = list(map(snapshots.decode, stored))
        for snapshot in decoded:
            results.of_key(snapshot, settings, "", wanted=wanted)
        results.of_all_keys(decoded, settings, "")
        for name, _ in loaded() - before:
            print(name, options)
    print(len(before))


def test_warming_leaves_no_kernel_to_compile():
    many_items = ["c", *(f"é{number}" for number in range(400))]
    rules = {"length": 50, "by_value": True, "by_id": True}
    stored = [
        snapshot_of("dense", random_baskets(0), min_count=2),
        snapshot_of("filtered", random_baskets(0), min_count=2, containing=("a",)),
        snapshot_of("sparse", random_baskets(0, 900, many_items), 900, min_count=2),
        stored_after(random_events(Random(0), rules, 120), rules),
    ]
    printed = subprocess.check_output(
        [sys.executable, "-c", f"import {__name__} as test; test.print_what_warming_misses()"],
        input=pickle.dumps(list(map(snapshots.encode, stored))),
        cwd=ROOT,
    )
    *missed, warmed = printed.decode().splitlines()
    assert not missed and int(warmed) > 10
