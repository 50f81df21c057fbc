"""Wide baskets, long names and very many keys take bounded memory, and give the right table."""

import random
import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import pytest

from stream_miner.settings.window import WindowSettings
from stream_miner.window.key_state import UNKNOWN_SIZE
from stream_miner.window.windows import Windows
from tests import naive
from tests.support import ROOT
from tests.window.test_windows import Model, batch_of, check, offer_all


def lacking_one(baskets, shared):
    return [[*shared, *(f"x{n}" for n in range(baskets) if n != own)] for own in range(baskets)]


def with_flags():
    rng, constant = random.Random(1), [f"constant{n}" for n in range(300)]
    return [constant + [f"flag{n}" for n in range(30) if rng.random() < 0.8] for _ in range(40)]


def nine_tenths():
    rng = random.Random(1)
    return [[f"i{n}" for n in range(5000) if rng.random() < 0.9] for _ in range(20)]


def events_of(baskets):
    return [("k", 0, items) for items in baskets]


def in_a_new_process(program):
    """The numbers that a program prints. Its memory is not mixed up with that of other tests."""
    compiled = Windows(WindowSettings())  # here, because the compiler takes memory too
    compiled.append(batch_of(events_of([["a"]])))
    compiled.step()
    compiled.export("k")
    program = f"import psutil\nfrom tests.window.test_sizes import *\n{program}"
    result = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return [float(word) for word in result.stdout.split()]


LONG_NAMES = lacking_one(11, [f"{n}{'é' * 400}" for n in range(3)])


def test_the_size_limit_counts_bytes_before_the_filters():
    settings = WindowSettings(window=11, min_count=1, max_table_size=1, slide=1, containing=["x0"])
    windows, models = Windows(settings), {"k": Model(settings, 10**6)}
    offer_all(windows, models, events_of(LONG_NAMES + [["a"]] * 5))
    changes = windows.step()
    check(changes, models)
    assert changes.reports["limited"][[0, 10, -1]].tolist() == [False, True, False]


@pytest.mark.parametrize("remine", [False, True])
def test_a_state_from_before_the_size_limit_comes_under_it(remine):
    settings = WindowSettings(min_count=1)
    windows, models = Windows(settings), {"k": Model(settings)}
    offer_all(windows, models, events_of(LONG_NAMES))
    check(windows.step(), models)
    state = replace(windows.export("k"), table_bytes=UNKNOWN_SIZE, closed_below=0, bytes_below=0)

    windows, models["k"].megabytes = Windows(replace(settings, max_table_size=1)), 1
    windows.load(state, remine=remine)
    if remine:
        assert windows.export("k").limited
        check(windows.restate(["k"]), models)
    offer_all(windows, models, events_of([["a"]]))
    check(windows.step(), models)
    assert windows.export("k").table_bytes == naive.name_bytes(models["k"].table)
    windows.load(state)
    assert windows.restate(["k"]).mismatches == []


def test_a_restatement_tells_of_a_wrong_digest():
    windows = Windows(WindowSettings(min_count=1))
    windows.append(batch_of([("k", 0, ["a"]), ("sound", 0, ["a"])]))
    windows.step()
    state = windows.export("k")
    windows.load(replace(state, digest=7, total=2))
    assert windows.restate(["sound", "k"]).mismatches == [("k", 1, 2, 7, 1, state.digest)]
    assert windows.restate(["k"]).mismatches == []


def test_long_names_leave_steps_for_another_call():
    windows = Windows(WindowSettings(min_count=1, slide=1))
    windows.append(batch_of(events_of([[f"{n}{'.' * 900}" for n in range(100)]] * 1000)))
    changes = windows.step(max_changes=2000)
    assert changes.more
    assert len(changes.changes) < 100


def test_wide_random_baskets_give_the_largest_table_that_fits():
    baskets = nine_tenths()
    windows = Windows(WindowSettings(max_table_size=3))
    windows.append(batch_of(events_of(baskets)))
    windows.step(mute=True)
    # Any 17 or more of these baskets share items that no other basket has.
    sets = list(map(set, baskets))
    shared = {
        tuple(sorted(set.intersection(*group))): count
        for count in range(17, 21)
        for group in combinations(sets, count)
    }
    table = {items: count for items, count in shared.items() if count >= 18}
    assert naive.name_bytes(table) <= 3 * 10**6 < naive.name_bytes(shared)
    assert dict(windows.itemsets("k")) == table


def test_wide_baskets_give_limited_tables_in_little_memory():
    *sizes, megabytes = in_a_new_process("""
for baskets in with_flags(), lacking_one(17, [f"s{n}" for n in range(2000)]), nine_tenths():
    windows = Windows(WindowSettings())
    for part in baskets[:-1], baskets[-1:]:
        windows.append(batch_of(events_of(part)))
        assert not windows.step(seconds=20).unfinished
    assert windows.export("k").limited
    print(windows.export("k").table_bytes)
print(int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]) / 1000)
""")
    assert len(sizes) == 3
    assert all(10**7 < size <= 50 * 10**6 for size in sizes)
    assert megabytes < 700


def test_a_small_key_takes_under_500_bytes():
    (each,) = in_a_new_process("""
windows, resident = Windows(WindowSettings()), []
for start in range(0, 150_000, 5000):
    batch = batch_of([(f"order-{n:09}", n, ["a", "b", "c"]) for n in range(start, start + 5000)])
    windows.append(batch)
    windows.step(batch.keys.to_list())
    resident.append(psutil.Process().memory_info().rss)
assert windows.export("order-000099999").window.to_lists() == [["a", "b", "c"]]
print((resident[-1] - resident[0]) / 145_000)
""")
    assert each < 500


def test_small_keys_keep_their_items_while_names_are_forgotten():
    windows = Windows(WindowSettings(window=2, min_count=1))
    for turn in range(60):
        events = [(str(key), 2**40 * turn - key, [f"{key}-{turn}", "a"]) for key in range(2000)]
        windows.append(batch_of(events))
        windows.step()
    assert windows.status().memory < 4 * 10**6
    for key in range(0, 2000, 37):
        window = windows.export(str(key)).window
        assert window.to_lists() == [[f"{key}-58", "a"], [f"{key}-59", "a"]]
        assert window.times.tolist() == [2**40 * 58 - key, 2**40 * 59 - key]
