"""`Window` and `batch.mine` under threads, Ctrl-C, lack of memory, copying and wrong clocks."""

import copy
import inspect
import itertools
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial

import pandas as pd
import pytest

import batch
from stream_miner import InputError, MinerError, Window
from tests import naive
from tests.support import ROOT, unavailable
from tests.window.test_library import NOON, fold

CLONES = [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]


def random_baskets(seed, count):
    rng = random.Random(seed)
    return [rng.sample("abcdefgh", rng.randint(1, 5)) for _ in range(count)]


def seconds(start, end):
    return [NOON + timedelta(seconds=second) for second in range(start, end)]


@pytest.fixture
def frequent_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def test_threads_that_share_a_window_take_turns(frequent_switches):
    window = Window(10_000, min_count=3)
    shares = [random_baskets(seed, 300) for seed in range(4)]

    def read():
        for _ in range(100):
            assert all(count >= 3 for _, count in window.itemsets())
            copy.copy(window)
        return []

    with ThreadPoolExecutor(5) as pool:
        work = [
            pool.submit(read),
            pool.submit(lambda: [window.add(basket) for basket in shares[0]]),
            pool.submit(lambda: [window.extend(shares[1][at::30]) for at in range(30)]),
            pool.submit(lambda: list(window.slide(shares[2]))),
            pool.submit(lambda: list(window.slide(shares[3], step=3))),
        ]
    table = {}
    for delta in sorted((each for job in work for each in job.result()), key=lambda d: d.seq):
        fold(table, delta)
    assert table == dict(window.itemsets()) == naive.closed([*itertools.chain(*shares)], 3)


def test_threads_may_mine_one_list_at_once(frequent_switches):
    baskets, counts = random_baskets(0, 3000), [*range(50, 450, 50)] * 3
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda count: dict(batch.mine(baskets, min_count=count)), counts))
    assert found == [naive.closed(baskets, count) for count in counts]


def call_with_hook(action, nth, hook):
    """Run `hook` at the nth point where Python could run a signal's handler. Was there one?"""
    points = itertools.count()

    def profile(frame, event, _):
        ours = frame.f_globals.get("__name__", "").startswith("stream_miner")
        # Python drops an error that is raised as an abandoned generator is closed.
        closing = event == "call" and frame.f_code.co_flags & inspect.CO_GENERATOR
        if ours and not closing and event in ("call", "c_return") and next(points) == nth:
            hook()

    sys.setprofile(profile)
    try:
        action()
    finally:
        sys.setprofile(None)
    return next(points) > nth


def press_ctrl_c():
    raise KeyboardInterrupt


def slide_and_look(window, baskets, times):
    for delta in window.slide(baskets, 1, times):
        if delta.seq == 25:
            window.itemsets()


@pytest.mark.parametrize("extent", [12, "12s"])
@pytest.mark.parametrize(
    ("call", "seqs"),
    [
        (lambda window, baskets, times: window.add(baskets[0], times[0]), {20, 21}),
        (Window.extend, {20, 29}),
        (slide_and_look, set(range(20, 30))),
    ],
    ids=["add", "extend", "slide"],
)
def test_ctrl_c_at_any_moment_takes_each_step_whole_or_not_at_all(extent, call, seqs):
    baskets = random_baskets(1, 30)
    for nth in itertools.count():
        window = Window(extent, min_count=2)
        window.extend(baskets[:20], seconds(0, 20))
        action = partial(call, window, baskets[20:29], seconds(20, 29))
        try:
            assert not call_with_hook(action, nth, press_ctrl_c)
            break
        except KeyboardInterrupt:
            table = dict(window.itemsets())
        seq = window.extend([], []).seq
        assert seq in seqs
        assert table == naive.closed(baskets[seq - 12 : seq], 2)
        delta = window.add(baskets[seq], *seconds(seq, seq + 1))
        assert fold(table, delta) == naive.closed(baskets[seq - 11 : seq + 1], 2)
    assert nth > 10


def test_a_signal_handler_that_uses_the_window_is_served_or_refused():
    window, answers = Window(100, min_count=1), set()

    def look():
        try:
            answers.add(len(window.itemsets()) <= 1)
        except MinerError as error:
            answers.add(str(error))

    steps = 1
    while call_with_hook(partial(window.add, ["a"]), steps - 1, look):
        steps += 1
    assert answers == {True, "this window is in the middle of a call on the same thread"}
    assert dict(window.itemsets()) == {("a",): min(steps, 100)}


SHORT_OF_MEMORY = """
import resource, psutil, pytest
from stream_miner import MinerError, Window

small = [["a", "b"]] * 40_000
Window(10).extend(small)
window = Window(100, min_count=1, max_itemsets=10**8, max_table_size=100_000)
every_subset_is_closed = [set(range(24)) - {lacking} for lacking in range(24)]
room = psutil.Process().memory_info().vms + 50 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (room, resource.RLIM_INFINITY))
with pytest.raises(MemoryError):
    window.extend(every_subset_is_closed)
resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
with pytest.raises(MinerError, match="ran out of memory"):
    window.itemsets()
assert Window(10).extend(small).total == 1
"""


def test_a_window_that_ran_out_of_memory_refuses_further_use():
    if sys.platform != "linux":
        unavailable("only Linux enforces a limit on a process's memory")
    result = subprocess.run(
        [sys.executable, "-c", SHORT_OF_MEMORY], cwd=ROOT, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("clone", CLONES)
@pytest.mark.parametrize("extent", [30, "30s"])
def test_a_copy_carries_on_alone_even_from_inside_a_slide(clone, extent):
    baskets, window = random_baskets(2, 100), Window(extent, min_count=2, ignore_items=["z"])
    for delta in window.slide(baskets, 1, seconds(0, 100)):
        if delta.seq == 50:
            twin = clone(window)
    table = dict(twin.itemsets())
    assert table == naive.closed(baskets[20:50], 2)
    delta = twin.add(["a", "h", "z"], *seconds(50, 51))
    assert (delta.seq, fold(table, delta)) == (51, naive.closed([*baskets[21:50], "ah"], 2))
    assert dict(window.itemsets()) == naive.closed(baskets[70:], 2)


@pytest.mark.parametrize("clone", CLONES)
def test_an_empty_window_a_delta_and_itemsets_can_be_copied(clone):
    window = clone(Window(10, min_count=1))
    delta, itemsets = window.extend(naive.baskets_of("pq p")), window.itemsets()
    assert fold({}, clone(delta)) == dict(clone(itemsets)) == naive.table_of("p:2 pq:1")


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_basket_from_a_fast_clock_counts_at_its_arrival(as_frame):
    now = datetime.now(UTC)
    times = [now - timedelta(minutes=1), now + timedelta(minutes=59), now]
    if as_frame:
        window = Window("15m", min_count=1, basket="order", items="sku", time="at")
        delta = window.extend(pd.DataFrame({"order": [1, 2, 3], "sku": list("abc"), "at": times}))
    else:
        window = Window("15m", min_count=1)
        *_, delta = window.slide(naive.baskets_of("a b c"), times=times)
    assert dict(window.itemsets()) == naive.table_of("a:1 b:1 c:1")
    assert now <= delta.time <= datetime.now(UTC)


def test_a_basket_slightly_ahead_keeps_its_time():
    ahead = datetime.now(UTC) + timedelta(seconds=80)
    assert Window("15m").add(["a"], ahead).time == ahead


def test_a_step_that_would_overfill_a_time_window_is_refused_in_its_turn():
    window, seqs = Window("1h", min_count=1, max_window_size=20), []
    with pytest.raises(InputError, match="--max-window-size"):
        for delta in window.slide([["a"]] * 90, 3, [NOON] * 90):
            seqs.append(delta.seq)
    assert (seqs[-1], dict(window.itemsets())) == (18, {("a",): 18})
