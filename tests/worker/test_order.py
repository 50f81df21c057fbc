"""A backlog over several partitions gives the steps that `replay` gives on the merged events."""

import json
import random

import pytest

from tests.support import run
from tests.worker.support import App

PARTITIONS = 4
START = 1_700_000_000


def three_days_of_events(seed):
    rng = random.Random(seed)
    return [
        {
            "store": rng.choice("xy"),
            "time": second,
            "items": rng.sample("pqrstuv", rng.randrange(5)),
        }
        for second in range(START, START + 3 * 86_400, 20)
    ]


def steps(messages):
    def changes(message, kind):
        return sorted(message[kind], key=lambda change: change["items"])

    kinds = ("added", "updated", "removed")
    whole = (message for message in messages if message["seq"] % 100 == 0)
    return sorted(
        ({**each, **{kind: changes(each, kind) for kind in kinds}} for each in whole),
        key=lambda message: (message["key"], message["seq"]),
    )


@pytest.mark.parametrize(("window", "workers"), [("1h", 1), ("1h", 2), (300, 2)])
def test_a_backlog_on_four_partitions(kafka, tmp_path, window, workers):
    events, rng = three_days_of_events(1), random.Random(2)
    options = "--key", "store", "--window", window, "--slide", 100, "--min-count", 3
    file = tmp_path / "events.jsonl"
    file.write_text("".join(json.dumps(event) + "\n" for event in events))
    expected = steps(map(json.loads, run("replay", file, *options).stdout.splitlines()))
    assert len(expected) > 120

    with App(kafka, tmp_path, PARTITIONS) as app:
        started = [app.start(*options) for _ in range(workers)]
        # Running workers are the harder case, and one transaction makes the events a backlog.
        app.await_balance(started)
        producer = kafka.producer(transactional_id=kafka.name())
        producer.begin_transaction()
        for event in events:
            producer.produce(app.input, json.dumps(event), partition=rng.randrange(PARTITIONS))
        producer.commit_transaction(120)
        app.until(lambda: app.total("transactions_total", started) == len(events), "every event")
        assert steps(app.messages()) == expected
