"""A real data set, produced by another client, gives the tables of brute force."""

import json
from collections import defaultdict

import pytest

from tests import naive
from tests.broker.client import wait_for
from tests.faults.workers import Worker
from tests.support import read_dat


@pytest.mark.parametrize("keys", [["north", "south", "east", "west"], [None]], ids=["keys", "none"])
def test_retail_equals_brute_force(kafka, tmp_path, keys):
    baskets = read_dat("retail")
    shares = {key or "": baskets[number :: len(keys)] for number, key in enumerate(keys)}
    # Events without a key go to any partition, so only a window of them all has one right table.
    window = 10_000 if keys[0] else len(baskets)
    source, output = kafka.topic(4), kafka.name()
    events = ((keys[n % len(keys)], {"items": basket}) for n, basket in enumerate(baskets))
    kafka.produce(source, events)
    settings = {"brokers": kafka.address, "app": kafka.name(), "input": source, "output": output}
    tables, seqs = defaultdict(dict), {}
    with Worker(tmp_path, {**settings, "window": window, "partitions": 4}) as worker:
        worker.wait_until_ready()
        consumer = kafka.consumer(output)

        def all_read():
            for record in consumer.consume(100, 0.1):
                message = json.loads(record.value())
                naive.fold(tables[message["key"]], message)
                if message["part"] == message["parts"]:
                    seqs[message["key"]] = message["seq"]
            return seqs == {key: len(share) for key, share in shares.items()}

        wait_for(all_read, "the last step of every key", pause=0)
        consumer.close()
    assert tables == {key: naive.window_table(share[-window:])[0] for key, share in shares.items()}
    assert all(len(table) > 100 for table in tables.values())
