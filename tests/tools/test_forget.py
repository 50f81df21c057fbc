"""`forget`: through the command on Kafka, and at every point of the merge with lists for topics."""

import random
from collections import Counter

import pytest

from stream_miner.events import segments
from stream_miner.events.forget_requests import forget_request
from stream_miner.tools.operating.stored_keys import partition_of
from tests.batch_worker.apps import read_results
from tests.support import run
from tests.worker.partition import Partition
from tests.worker.support import decoded, folded, random_events
from tests.worker.test_merge import TARGETS, Pipeline, Stored

OPTIONS = ["--window", 50, "--min-count", 2]


def without(events, key):
    return [event for event in events if event[0] != key]


def stored_keys(app):
    newest = {record.key(): record.value() for record in app.kafka.read(app.settings.snapshots)}
    return {key.decode().partition(":")[2] for key, value in newest.items() if value}


def test_forget_with_workers_running_and_stopped(app):
    app.send(random_events(1, 300))
    worker = app.start(*OPTIONS)
    app.settles(50)
    assert run("batch", *app.flags(), "--once").returncode == 0
    assert len(read_results(app.kafka, app.settings.app)) == 4

    declined = run("forget", *app.flags(), "ç", stdin="n\n")
    assert declined.returncode == 2 and "nothing was dropped" in declined.stderr
    assert "ç" in folded(app.messages())

    (outcome,) = app.report("forget", "ç", stdin="y\n")
    assert outcome["forgotten"] and outcome["result_deleted"]
    assert {app.input, app.output} < {each["topic"] for each in outcome["retained"]}
    app.events = without(app.events, "ç")
    app.settles(50)
    last = [message for message in app.messages() if message["key"] == "ç"][-1]
    assert last["reset"] and last["size"] == 0
    assert stored_keys(app) == {"a", "b", ""}
    assert len(read_results(app.kafka, app.settings.app)) == 3
    assert {each["key"] for each in app.status()["largest"]} == {"a", "b", ""}
    again = run("forget", *app.flags(), "ç", "--yes")
    assert again.returncode == 2 and "has no key" in again.stderr

    app.send([("ç", ["new"])] * 3)
    app.settles(50)
    assert [message for message in app.messages() if message["key"] == "ç"][-1]["seq"] == 3

    worker.kill()
    (outcome,) = app.report("forget", "a", "--yes")
    assert not outcome["forgotten"] and outcome["result_deleted"]
    assert app.status("a")["forget_pending"]
    app.events = without(app.events, "a")
    app.send(random_events(2, 30))
    app.start(*OPTIONS)
    app.settles(50)


@pytest.mark.parametrize("seed", range(12))
def test_a_key_keeps_exactly_what_was_routed_after_the_request(seed):
    rng, pipeline, keys = random.Random(seed), Pipeline(3, window=1000), "abc"
    for source, events in enumerate(pipeline.input):
        events += [(n + 20 * source, rng.choice(keys), [f"{source}-{n}"]) for n in range(150)]
    requests = {}
    for _ in range(4):
        pipeline.disturb(rng, 12)
        key = rng.choice(keys)
        log = pipeline.logs[partition_of(key, TARGETS)]
        requests[key] = len(log)
        log.append(Stored(len(log), 0, *forget_request(key)[1:]))
    pipeline.disturb(rng, 30)
    pipeline.drain()
    for target in range(TARGETS):
        pipeline.restart(target)

    tables = folded(pipeline.messages)
    for key in keys:
        target = partition_of(key, TARGETS)
        later = [record.value for record in pipeline.logs[target][requests.get(key, 0) :]]
        baskets = segments.decode(later).baskets
        owners = baskets.keys.take(baskets.key_numbers).to_list()
        kept = [b for owner, b in zip(owners, baskets.to_lists(), strict=True) if owner == key]
        assert tables.get(key, {}) == Counter(map(tuple, kept))
        windows = pipeline.windows[target].miner.windows
        assert windows.status([key]).seq.tolist() == [len(kept)] * bool(kept)


@pytest.mark.parametrize("state", ["in the background", "of an earlier revision"])
def test_a_key_is_forgotten_whatever_it_is_in_the_middle_of(state):
    partition = Partition(window=20)
    partition.route(random_events(1, 60, "ab"))
    partition.drain()
    miner = partition.miner
    if state == "in the background":
        miner.slow.add("a")
        partition.route(random_events(2, 10, "a"))
        partition.commit()
        assert "a" in miner.slow.running
    else:
        partition.revise(window=10)
        miner.revise(partition.revision)
    mined = miner.mine([], miner.position, to_forget=["a", "unknown"])
    partition.messages += decoded(mined.messages())
    partition.snapshots += mined.snapshots
    partition.drain()
    assert (mined.forgotten, mined.expired) == (1, 0)
    assert list(partition.tables()) == partition.stored().names() == ["b"]
    partition.restart()
