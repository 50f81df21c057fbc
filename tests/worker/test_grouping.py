"""Baskets that are made of events, in the mine agent: restarts, slow keys, letters, revisions."""

import json
import subprocess
import sys
import time
from datetime import timedelta
from random import Random

import pytest

from stream_miner.decoding.records import Event as Record
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.worker.route.router import Router
from tests import naive
from tests.batch_worker.apps import read_results
from tests.naive_baskets import TAKEN, Model
from tests.support import ROOT, run
from tests.window.grouped import COMBINATIONS, random_events, random_rules, settings_for
from tests.worker.partition import EPOCH, Partition, disturb
from tests.worker.support import folded

ORDERS = {"basket": "order"}
BY_ID = {"id": "line", "delete_when": "deleted"}


def record(key="k", second=0, items="", **fields):
    value = json.dumps({"items": list(items), **fields}).encode()
    return Record(key.encode(), value, (EPOCH + second) * 1000)


def as_record(key, event):
    fields = {"order": event.basket, "line": event.id, "deleted": event.withdraws}
    return record(key, event.time - EPOCH, event.items, **fields)


def baskets_in(partition, key="k"):
    return ["".join(sorted(each)) for each in partition.miner.windows.export(key).window.to_lists()]


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("options", COMBINATIONS, ids="+".join)
def test_every_step_is_the_models_whatever_the_restarts_and_background(
    small_budgets, options, timed
):
    for seed in range(3):
        rng = Random(f"{options} {timed} {seed}")
        rules, slide = random_rules(rng, options, timed), [None, 1, 7][seed]
        deletes = {"delete_when": "deleted"} if rules.get("by_id") else {}
        settings = settings_for(rules, min_count=2, slide=slide, **deletes)
        partition = Partition(settings=settings)
        streams = {
            key: [e._replace(time=e.time + EPOCH) for e in random_events(rng, rules, 90)]
            for key in "ab"
        }
        for start in range(0, 90, 9):
            partition.map([as_record(k, e) for k in "ab" for e in streams[k][start : start + 9]])
            disturb(partition, rng)
        partition.drain()

        for key, events in streams.items():
            model, baskets_at, table = Model(**rules), {0: []}, {}
            for event in events:
                if model.add(event) == TAKEN:
                    baskets_at[model.seq] = model.baskets
            for message in (each for each in partition.messages if each["key"] == key):
                naive.fold(table, message)
                if message["part"] == message["parts"]:
                    baskets = baskets_at[message["seq"]]
                    assert (table, message["size"]) == (naive.closed(baskets, 2), len(baskets))
            assert table == naive.closed(baskets_at[model.seq - model.seq % (slide or 1)], 2)


GROUPINGS = [{}, ORDERS, BY_ID, ORDERS | BY_ID, {"basket": "line", "id": "order"}]
GROUPINGS += [{"basket_gap": "2s"}, ORDERS | BY_ID | {"basket_every": "5s"}]


@pytest.mark.parametrize("seed", range(40))
def test_a_restore_finds_what_was_published_while_revisions_change_the_grouping(
    small_budgets, seed
):
    """Events are mapped under any revision, as by workers that adopt it sooner or later."""
    rng = Random(seed)
    plans = [
        {"window": rng.choice([6, 30, "8s"]), "slide": rng.choice([None, 4]), **grouping}
        for grouping in rng.choices(GROUPINGS, k=4)
    ]
    partition = Partition(**plans[0])
    for second in range(32):
        if second and second % 8 == 0:
            partition.revise(**plans[second // 8])
        mapped_under = rng.choice(plans[max(second - 2, 0) // 8 : (second + 2) // 8 + 1])
        records = []
        for _ in range(8):
            labels = {name: second + rng.randrange(5) for name in ("order", "line")}
            deleted = "delete_when" in mapped_under and rng.random() < 0.2
            items = "" if deleted else rng.sample("pqrs", rng.randint(1, 2))
            records.append(record(rng.choice("abc"), second, items, deleted=deleted, **labels))
        partition.map(records, WindowSettings(**mapped_under))
        disturb(partition, rng)
    partition.drain()
    partition.restart()
    tables = partition.tables()  # folding fails where a restore has changed a window
    for key in "abc":
        assert tables.get(key, {}) == naive.closed(baskets_in(partition, key), 2)
        assert "" not in baskets_in(partition, key), "a withdrawal was taken for a basket"
        assert not partition.snapshot(key).failed_audit


def test_values_and_ids_of_different_expressions_do_not_meet():
    old, new = {"basket": "order", "id": "line"}, {"basket": "customer", "id": "click"}
    partition = Partition(**new)
    partition.map([record(items="a", order=7, line=1)], WindowSettings(**old))
    partition.map([record(items=item, customer=7, click=n) for n, item in enumerate("bc")])
    partition.drain()
    assert baskets_in(partition) == ["a", "bc"]


@pytest.mark.parametrize(
    ("limit", "is_named"), [({"max_items": 3}, True), ({"max_basket_size": 3}, False), ({}, False)]
)
def test_a_basket_that_outgrows_a_limit_is_named_unless_that_was_asked_for(caplog, limit, is_named):
    partition = Partition(**ORDERS, **limit)
    for items in ("ab", "cd"):
        partition.map([record("small", items="ab", order=1), record("large", items=items, order=1)])
        partition.drain()
    assert baskets_in(partition, "large") == ([] if limit else ["abcd"])
    assert [line.partition(",")[0] for line in caplog.messages] == is_named * [
        "a basket of 'large' does not count"
    ]


def test_a_revision_that_keeps_the_grouping_keeps_the_ids_and_the_open_baskets():
    partition = Partition(**ORDERS, **BY_ID)
    partition.map([record(items=item, order=1, line=item) for item in "ab"])
    partition.map([record(second=10**9, items="z", order=2, line="z")])
    partition.drain()
    partition.revise(window="1h", **ORDERS, **BY_ID)
    partition.map([record(line="a", deleted=True), record(items="c", order=1, line="c")])
    partition.drain()
    assert baskets_in(partition) == ["bc", "z"]


@pytest.mark.parametrize("restarts", [False, True])
def test_events_wait_until_their_key_has_switched_to_grouping(small_budgets, restarts):
    partition = Partition()
    partition.map([record(key, items="a") for key in "wxyz"])
    partition.drain()
    partition.revise(**ORDERS)
    partition.map([record(key, items=item, order=1) for key in "wxyz" for item in "bc"])
    for _ in range(2 * restarts):
        partition.commit()
        partition.restart()
    partition.drain()
    assert [baskets_in(partition, key) for key in "wxyz"] == [["a", "bc"]] * 4


def test_a_withdrawal_without_a_time_does_not_move_a_time_window():
    partition = Partition(window="1m", **BY_ID)
    partition.router = Router(MappingSettings(time="at"), 10**7, 1)
    partition.map([record(items=item, line=item, at=EPOCH) for item in "ab"])
    partition.map([record(line="a", deleted=True)])
    partition.drain()
    assert baskets_in(partition) == ["b"]


@pytest.mark.parametrize("slow", [False, True])
def test_a_key_that_was_restated_empty_begins_again_with_a_reset(slow):
    partition = Partition(**BY_ID)
    for deleted in (False, True):
        partition.map([record(items="a", line=line, deleted=deleted) for line in (1, 2)])
        partition.drain()
    if slow:
        partition.miner.slow.add("k")
    partition.revise(window=9, **BY_ID)
    partition.drain()
    partition.restart()
    partition.map([record(items="b", line=line) for line in (1, 2)])
    partition.drain()
    heads = [(each["seq"], each["size"], each["reset"]) for each in partition.messages]
    assert heads == [(2, 2, True), (4, 0, False), (4, 0, True), (6, 2, True)]
    assert partition.tables() == {"k": {("b",): 2}}


def test_letters_that_are_sent_again_join_their_baskets_and_withdraw_their_events():
    partition = Partition({"max_keys": 1, "key_ttl": timedelta(seconds=10)}, **ORDERS, **BY_ID)
    partition.map([record("first", items="a", order=1, line=1)])
    partition.map([record(items=item, order=1, line=item) for item in "abc"])
    partition.map([record(line="b", deleted=True)])
    partition.drain()
    partition.miner.clock = partition.miner.settled = 100
    assert partition.commit().expired == 1

    writes = [write for each in partition.dead_letters for write in each.writes("log", 0, 10**6)]
    assert len(writes) == 4
    partition.map([Record(each.key, each.value, EPOCH * 1000, each.headers) for each in writes])
    partition.map([record(items="d", order=1, line="a")])
    partition.drain()
    assert baskets_in(partition) == ["cd"]


_NEWLY_COMPILED = """
import gc
from numba.core.dispatcher import Dispatcher
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.worker.warming import warm_up
from tests.worker import test_grouping

def loaded():
    kernels = (each for each in gc.get_objects() if isinstance(each, Dispatcher))
    return {(each.__name__, str(types)) for each in kernels for types in each.signatures}

warm_up(MappingSettings(), WindowSettings(basket="order"))
before = loaded()
test_grouping.test_a_revision_that_keeps_the_grouping_keeps_the_ids_and_the_open_baskets()
test_grouping.test_letters_that_are_sent_again_join_their_baskets_and_withdraw_their_events()
print(len(before), *(name for name, _ in loaded() - before))
"""


def test_warming_leaves_no_kernel_to_compile():
    printed = subprocess.check_output([sys.executable, "-c", _NEWLY_COMPILED], cwd=ROOT, text=True)
    warmed, *others = printed.split()
    assert int(warmed) > 20 and not others


def test_grouping_needs_a_higher_revision_which_a_running_worker_maps_by(app):
    first = app.start("--min-count", 2)
    app.send([("k", ["a"])] * 2)
    app.settles(10_000)
    refused = app.start("--min-count", 2, "--basket", "order")
    assert refused.ended() == 2 and "--basket: stored unset, given order" in refused.log()

    second = app.start("--min-count", 2, "--basket", "order", "--revision", 1)
    app.until(lambda: "settings of revision 1" in first.log(), "the first worker to adopt it")
    app.await_balance([first, second])
    second.stop()
    app.workers.append(first)  # so that `until` watches this one
    lines = [{"order": order, "items": [item]} for item in "bc" for order in (1, 2)]
    app.kafka.produce(app.input, [("k", line) for line in lines])
    expected = {"k": {("a",): 2, ("b", "c"): 2}}
    app.until(lambda: folded(app.messages()) == expected, "the lines to make orders")
    first.stop()
    audit = run("batch", "--once", *app.flags())
    assert audit.returncode == 0, audit.stderr
    (result,) = read_results(app.kafka, app.settings.app).values()
    assert (result["audit"]["passed"], result["seq"], result["size"]) == (True, 6, 4)


@pytest.mark.parametrize("cure", [("--max-items", 50, "--revision", 1), ()], ids=["items", "bytes"])
def test_an_itemset_too_large_for_a_record_names_its_key_and_either_cure_works(app, cure):
    options, small = ("--min-count", 2, "--basket", "order"), ("--max-record-bytes", 4096)
    stuck = app.start(*options, *small)
    items = sorted(Random(number).randbytes(50).hex() for number in range(200))
    lines = [{"order": order, "items": [item]} for item in items for order in (1, 2)]
    lines += [{"order": order, "items": ["tea"]} for order in (3, 4)]
    app.kafka.produce(app.input, [("k", line) for line in lines])
    assert stuck.ended() == 1 and "Traceback" not in stuck.log()
    assert "an itemset of the key 'k' needs" in stuck.log() and "--max-items" in stuck.log()

    app.start(*options, *(cure and (*small, *cure)))
    expected = {("tea",): 2} | ({} if cure else {tuple(items): 2})
    app.until(lambda: folded(app.messages()) == {"k": expected}, "the worker to go on")


def test_a_bad_expression_is_refused_before_it_is_stored(app):
    worker = app.start("--basket", "order[")
    assert worker.ended() == 2 and "not JMESPath" in worker.log()
    assert not app.kafka.partitions(app.settings.progress)


@pytest.mark.parametrize("ids", [{}, BY_ID])
def test_a_snapshot_is_due_after_a_windows_worth_of_events(ids):
    partition, due = Partition(window=10, **ORDERS, **ids), []
    for orders in (range(10), range(10, 15), range(15, 20)):
        partition.map([record(items=i, order=n, line=f"{n}{i}") for n in orders for i in "abc"])
        partition.commit()
        due.append(partition.miner.schedule.to_snapshot(time.time() + 11, closing=False))
    assert due == [[], [], ["k"]]
