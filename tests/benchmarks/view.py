"""Times the view: folding, and each API call over HTTP, on sparse and dense tables.

    python -m tests.benchmarks.view [--json FILE]

A step is folded before every request, so no answer can use anything cached from the last.
"""

import argparse
import json
import random
import statistics
import time
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import msgspec

from stream_miner.view import Tables
from tests.support import read_dat
from tests.view.served import serving
from tests.view.streams import encoded, folded, message, mined

# Name, data set, window, slide, and the least count that --max-itemsets then raises.
SHAPES = (("sparse", "retail", 30_000, 15_000, 2), ("dense", "chess", 1000, 500, 300))
SIZES = (1000, 100_000)
SECONDS_PER_CALL = 0.8


def calls(itemset, cart):
    return {
        "goes-with": ("goes-with", {"item": cart, "limit": 10}),
        "count": ("count", {"item": itemset}),
        "itemsets": ("itemsets", {}),
        "search": ("itemsets", {"q": itemset[0], "sort": "lift"}),
        "rising": ("rising", {}),
        "turnover": ("turnover", {}),
        "trend": ("trend", {"item": itemset}),
        "graph": ("graph", {"limit": 40}),
    }


def changes_per_second(messages):
    steps = list(map(msgspec.json.decode, messages))
    changes = sum(len(step[kind]) for step in steps for kind in ("added", "updated", "removed"))
    best = float("inf")
    for _ in range(3):
        tables, began = Tables(), time.perf_counter()
        for text in messages:
            tables.fold(text)
        best = min(best, time.perf_counter() - began)
    return changes / best


def nudges(table, rng):
    """Two steps that undo each other: 500 itemsets leave, and return."""
    whole = dict(iter(table))
    gone = set(rng.sample(list(whole), min(500, len(whole) // 10)))
    part = {items: count for items, count in whole.items() if items not in gone}
    state = {"key": "", "seq": table.seq, "size": table.size, "min_count": table.min_count}
    return encoded(message(part, whole, **state)), encoded(message(whole, part, **state))


def request_millis(served, steps, requests):
    connection = HTTPConnection(urlsplit(served.address).netloc)
    millis, deadline = [], time.monotonic() + SECONDS_PER_CALL
    for route, query in cycle(requests):
        served.fold(*steps)
        began = time.perf_counter()
        connection.request("GET", f"/api/{route}?{urlencode(query, doseq=True)}")
        response = connection.getresponse()
        body = response.read()
        millis.append(1000 * (time.perf_counter() - began))
        assert response.status == 200, body
        if len(millis) >= 3 and time.monotonic() > deadline:
            connection.close()
            return millis


def measure(shape, size):
    name, data, window, slide, min_count = shape
    baskets = read_dat(data)[: window + 2 * slide]
    messages = mined(baskets, window=window, slide=slide, min_count=min_count, max_itemsets=size)
    table, rng = folded(*messages)[""], random.Random(0)
    rows = rng.choices(list(table), k=50)
    carts = [rng.sample(basket, min(5, len(basket))) for basket in rng.choices(baskets, k=50)]
    requests = [calls(row.items, cart) for row, cart in zip(rows, carts, strict=True)]
    steps = nudges(table, rng)
    result = {"table": name, "itemsets": len(table), "calls": {}}
    result["folded_changes_per_second"] = round(changes_per_second(messages))
    with serving() as served:
        served.fold(*messages)
        for call in requests[0]:
            millis = sorted(request_millis(served, steps, [each[call] for each in requests]))
            result["calls"][call] = {
                "median_ms": round(statistics.median(millis), 2),
                "p99_ms": round(millis[int(0.99 * len(millis))], 2),
                "requests": len(millis),
            }
    return result


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--json", metavar="FILE", type=Path, help="also write the figures here")
    arguments = parser.parse_args(argv)
    results = []
    for shape in SHAPES:
        for size in SIZES:
            results.append(result := measure(shape, size))
            rate = result["folded_changes_per_second"]
            print(f"{result['table']}, {result['itemsets']:,} itemsets: folds {rate:,} changes/s")
            for call, times in result["calls"].items():
                print(f"  {call:10} {times['median_ms']:7.2f} ms, 99% in {times['p99_ms']:7.2f}")
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
