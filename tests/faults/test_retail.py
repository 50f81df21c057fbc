"""Real data sets, produced by another client, give the tables of brute force."""

import csv
import gzip
import json
import random
from collections import defaultdict
from itertools import islice

import pytest

from tests import naive
from tests.broker.client import wait_for
from tests.faults.workers import Worker
from tests.support import data_file, read_dat


@pytest.mark.parametrize("keys", [["north", "south", "east", "west"], [None]], ids=["keys", "none"])
def test_retail_equals_brute_force(kafka, tmp_path, keys):
    baskets = read_dat("retail")
    shares = {key or "": baskets[number :: len(keys)] for number, key in enumerate(keys)}
    # Events without a key go to any partition, so only a window of them all has one right table.
    window = 10_000 if keys[0] else len(baskets)
    source = kafka.topic(4)
    events = ((keys[n % len(keys)], {"items": basket}) for n, basket in enumerate(baskets))
    kafka.produce(source, events)
    ends = {key: len(share) for key, share in shares.items()}
    tables, _ = final_tables(kafka, tmp_path, {"input": source, "window": window}, ends)
    assert tables == {key: naive.window_table(share[-window:])[0] for key, share in shares.items()}
    assert all(len(table) > 100 for table in tables.values())


def test_online_retail_in_lines_with_repeats_gives_the_table_of_the_whole_orders(kafka, tmp_path):
    orders, events, rng = defaultdict(list), [], random.Random(1)
    with gzip.open(data_file("named/online_retail.csv.gz"), "rt") as file:
        for line, (order, item, *_) in enumerate(islice(csv.reader(file), 1, None)):
            orders[order].append(item)
            events.append(f'{{"order": "{order}", "line": {line}, "items": ["{item}"]}}')
    places = list(range(len(events)))
    places += [line + rng.uniform(0, 5000) for line in range(0, len(events), 10)]
    events = [event for _, event in sorted(zip(places, events + events[::10], strict=True))]
    # A new item, so that the last step changes the table and is published.
    for order in range(250):
        orders[f"end-{order}"].append("end")
        events.append(json.dumps({"order": f"end-{order}", "line": -1 - order, "items": ["end"]}))
    source = kafka.topic(1)
    kafka.produce(source, ((None, event) for event in events))

    options = {"input": source, "basket": "order", "id": "line", "window": 30_000, "min_count": 250}
    tables, sizes = final_tables(kafka, tmp_path, options, {"": len(events)})
    assert sizes == {"": len(orders)} == {"": 25_900 + 250}
    assert tables == {"": naive.closed(orders.values(), 250)}
    assert sum(len(items) > 1 for items in tables[""]) > 100


def final_tables(kafka, folder, settings, ends):
    """Run a worker until each key has reached its seq in `ends`. Returns the windows' sizes too."""
    output, tables, seqs, sizes = kafka.name(), defaultdict(dict), {}, {}
    app = {"brokers": kafka.address, "app": kafka.name(), "output": output, "partitions": 4}
    with Worker(folder, {**app, **settings}) as worker:
        worker.wait_until_ready()
        consumer = kafka.consumer(output)

        def all_read():
            for record in consumer.consume(100, 0.1):
                message = json.loads(record.value())
                naive.fold(tables[message["key"]], message)
                if message["part"] == message["parts"]:
                    seqs[message["key"]], sizes[message["key"]] = message["seq"], message["size"]
            return seqs == ends

        wait_for(all_read, "the last step of every key", pause=0)
        consumer.close()
    return tables, sizes
