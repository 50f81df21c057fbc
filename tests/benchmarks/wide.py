"""The window on other shapes of work than its peers are compared on, and at ten times the size."""

import argparse
import os
import subprocess
import tempfile
import time
from collections import deque
from dataclasses import replace
from datetime import timedelta
from functools import cache
from pathlib import Path

import numpy as np

from stream_miner import Window
from stream_miner.columns.packing import pack
from stream_miner.events.messages import encode
from stream_miner.settings.baskets import BasketSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.window.windows import Windows
from tests.benchmarks.report import best_of, print_table, save
from tests.support import PROGRAM, data_file, read_dat


@cache
def packed(name):
    return pack(read_dat(name), BasketSettings()).or_raise()


def sampled(name, size):
    """Baskets drawn at random from a file, about one a millisecond and a little out of order."""
    rng = np.random.default_rng(0)
    batch = packed(name).take(rng.integers(len(packed(name)), size=size))
    return replace(batch, times=1000 * (np.arange(size) + rng.integers(50, size=size)))


def sessions(size):
    """Log lines: an id of their own, a session's id, and a few common fields."""
    rng = np.random.default_rng(0)
    pages, codes = rng.zipf(1.5, size) % 300, rng.choice([200, 404, 500], size, p=[0.9, 0.07, 0.03])
    lines = zip(range(size), pages.tolist(), codes.tolist(), strict=True)
    baskets = [
        [f"id={n}", f"user={n // 8}", f"page={page}", f"code={code}"] for n, page, code in lines
    ]
    return pack(baskets, BasketSettings()).or_raise()


def stream(case, batch, filling, step, keys=1, **settings):
    """Fill the windows, then time the rest in steps, from arrays to JSON messages."""
    batch = batch.with_keys([str(row % keys) for row in range(len(batch))])
    windows = Windows(WindowSettings(**settings))
    pieces = [batch.take(np.arange(at, at + step)) for at in range(filling, len(batch), step)]
    first = batch.take(np.arange(filling))
    start = time.perf_counter()
    windows.append(first)
    windows.step(mute=True)
    filled, changed = time.perf_counter(), 0
    for piece in pieces:
        windows.append(piece)
        changes = windows.step()
        encode(changes, settings=windows.settings)
        changed += len(changes.changes)
    seconds, status, taken = time.perf_counter() - filled, windows.status(), len(batch) - filling
    return {
        "case": case,
        "step": step,
        "itemsets": int(status.total.sum()),
        "fill s": filled - start,
        "µs a basket": seconds / taken * 1e6,
        "changes a basket": changed / taken,
        "MB": status.memory / 1e6,
    }


def streams():
    for size in (1000, 10_000, 100_000, 1_000_000):
        yield stream(
            f"retail, window {size}", sampled("retail", 2 * size), size, size // 10, window=size
        )
    for size in (10_000, 1_000_000):
        yield stream(
            f"retail, window {size}", sampled("retail", size + 2000), size, 10, window=size
        )
    for size in (10_000, 100_000):
        batch, span = sampled("retail", 2 * size), timedelta(milliseconds=size)
        yield stream(f"retail, time window of {size}", batch, size, size // 10, window=span)
    batch = sampled("retail", 20_000)
    yield stream("retail, time window, slide 1", batch, 10_000, 1000, window="10s", slide=1)
    yield stream("retail, slide 1", batch, 10_000, 1000, slide=1)
    yield stream(
        "retail, top 100, slide 1", batch, 10_000, 1000, slide=1, min_count=2, max_itemsets=100
    )
    yield stream("bms2, support 0.1%", sampled("bms2", 20_000), 10_000, 1000, min_support=0.001)
    for name in ("chess", "accidents_prefix"):
        case = f"{name.removesuffix('_prefix')}, limited"
        yield stream(case, sampled(name, 15_000), 10_000, 1000)
    for size in (100_000, 1_000_000):
        batch = sessions(size + size // 2)
        yield stream(f"logs, {size} distinct items", batch, size, size // 10, window=size)
        yield stream(
            f"logs, {size} distinct, count 5", batch, size, size // 10, window=size, min_count=5
        )
    for keys in (1000, 10_000, 100_000):
        batch = sampled("retail", 35 * keys)
        yield stream(
            f"retail, {keys} keys, window 30", batch, 30 * keys, keys, keys, window=30, min_count=5
        )


def results():
    """What it costs to take a result out of its arrays."""
    window, baskets = Window(8000), read_dat("mushroom")
    window.extend(baskets[:8000])
    delta, table = window.extend(baskets[4000:4800]), window.itemsets()
    calls = {
        "itemsets()": (window.itemsets, len(table)),
        "iterate a table": (lambda: deque(table, 0), len(table)),
        "to_arrow()": (table.to_arrow, len(table)),
        "to_pandas()": (table.to_pandas, len(table)),
        "iterate a delta": (lambda: deque(delta.updated, 0), len(delta.updated)),
    }
    for case, (call, size) in calls.items():
        yield {
            "case": case,
            "itemsets": size,
            "µs each": best_of(lambda _, call=call: call()) / size * 1e6,
        }


def commands(cold):
    groceries, retail = data_file("named/groceries.csv"), data_file("fimi/retail.dat")
    orders = data_file("named/online_retail.csv.gz")
    with tempfile.TemporaryDirectory() as folder:
        larger = Path(folder, "larger.dat")
        larger.write_text(retail.read_text() * 10)
        cases = {
            "--help": ["--help"],
            "mine groceries.csv": ["mine", groceries],
            "rules, Online Retail": [
                "rules",
                orders,
                "--basket",
                "InvoiceNo",
                "--items",
                "StockCode",
            ],
            "replay retail.dat": ["replay", retail],
            "replay retail.dat --slide 1": ["replay", retail, "--slide", "1"],
            "replay ten times retail.dat": ["replay", larger],
        }
        for case, arguments in cases.items():
            yield {
                "case": case,
                "seconds": best_of(lambda _, given=arguments: _run(given), repeats=4),
            }
        if cold:
            name, start = "mine groceries.csv", time.perf_counter()
            _run(cases[name], NUMBA_CACHE_DIR=str(Path(folder, cases[name][0])))
            yield {"case": f"{name}, first ever run", "seconds": time.perf_counter() - start}


def _run(arguments, **variables):
    environment = {**os.environ, **variables}
    subprocess.run([*PROGRAM, *arguments], env=environment, stdout=subprocess.DEVNULL, check=True)


def main(argv):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["streams", "results", "commands"])
    parser.add_argument("--cold", action="store_true", help="also time a first run, which compiles")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args(argv)
    stream("warm-up", sampled("retail", 200), 100, 50)
    parts = {"streams": streams(), "results": results(), "commands": commands(options.cold)}
    tables = {name: list(rows) for name, rows in parts.items() if options.only in (None, name)}
    for rows in tables.values():
        print_table(rows)
        print()
    save(tables, options.json)
