"""What it costs to map each event shape and to read each file layout, at two sizes.

python -m tests.benchmarks.inputs [--json FILE] [--only NAME]
"""

import argparse
import gc
import gzip
import io
import json
import random
import tempfile
import time
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import polars as pl

from stream_miner.decoding.records import Event
from stream_miner.files.frames import to_baskets
from stream_miner.files.reading import read_all
from stream_miner.kafka.record_batches import RecordBatches
from stream_miner.mapping.mapper import Mapper
from stream_miner.settings.files import FileSettings
from stream_miner.settings.mapping import MappingSettings

BASKETS = 10_000  # and ten times as many
BATCH = 10_000  # records a call, as a busy worker fetches them
START = 1_700_000_000


def iso(second):
    return datetime.fromtimestamp(START + second, UTC).isoformat()


def lines(items, name):
    return [{name: item} for item in items]


def order_line(items, n):
    return {"order": f"order-{n // 10}", "line": n + 1, "sku": items[0], "t": (START + n) * 1000}


BY_LINE = {"basket": "order", "id": "line", "items": "sku", "time": "t"}

# A name, its mapping, and the value of the event that holds some items at some second.
SHAPES = {
    "default": ({}, lambda items, _: {"items": items}),
    "bare array": ({}, lambda items, _: items),
    "default, epoch time": ({}, lambda items, n: {"items": items, "time": (START + n) * 1000}),
    "default, ISO time": ({}, lambda items, n: {"items": items, "time": iso(n)}),
    "nested path": (
        {"items": "payload.items", "key": "payload.store"},
        lambda items, n: {"payload": {"items": items, "store": f"s{n % 16}"}},
    ),
    "line_items[].sku": (
        {"items": "line_items[].sku"},
        lambda items, _: {"line_items": lines(items, "sku")},
    ),
    "Shopify": (
        {"items": "line_items[].sku", "time": "created_at", "key": "header('shop')"},
        lambda items, n: {"id": 2**60 + n, "created_at": iso(n), "line_items": lines(items, "sku")},
    ),
    "Segment": (
        {"items": "properties.products[].id", "time": "timestamp", "where": "event == 'Order'"},
        lambda items, n: {
            "event": "Order",
            "timestamp": iso(n),
            "properties": {"products": lines(items, "id")},
        },
    ),
    "GA4 (split)": (
        {"split": "events", "items": "params.items[].id", "time": "micros"},
        lambda items, n: {
            "micros": (START + n) * 10**6,
            "events": [{"params": {"items": lines(items, "id")}}],
        },
    ),
    "ECS (fields)": (
        {"fields": "log.level,service.name,host.name", "time": "@timestamp"},
        lambda items, n: {
            "@timestamp": iso(n),
            "log.level": "info",
            "service": {"name": items[0]},
            "host": {"name": items[-1]},
        },
    ),
    "a filter": (
        {"items": "line_items[?sku != 'x'].sku"},
        lambda items, _: {"line_items": lines(items, "sku")},
    ),
    "any JMESPath": (
        {"items": "line_items[?length(sku) > `1`].sku"},
        lambda items, _: {"line_items": lines(items, "sku")},
    ),
    "order lines": (BY_LINE, order_line),
    "order lines, a list as id": (BY_LINE | {"id": "[order, sku]"}, order_line),
    "order lines, join as id": (BY_LINE | {"id": "join(':', [order, sku])"}, order_line),
    "sessions": ({"basket": "order", "basket_gap": "30m", "items": "sku", "time": "t"}, order_line),
    "Debezium": (
        {
            "basket": "after.order",
            "id": "after.line || before.line",
            "delete_when": "op == 'd'",
            "items": "after.sku",
            "time": "after.t",
        },
        lambda items, n: (
            {"op": "c", "before": None, "after": order_line(items, n)}
            if n % 20
            else {"op": "d", "before": {"line": n}, "after": None}
        ),
    ),
}


def make_baskets(count):
    """Ten items a basket on average, from a long tail of them."""
    rng = random.Random(1)
    return [
        [f"sku{int(5000 ** rng.random())}" for _ in range(rng.randint(1, 19))] for _ in range(count)
    ]


def shape_cases(baskets):
    for name, (options, value) in SHAPES.items():

        def prepare(options=options, value=value):
            mapper = Mapper(MappingSettings(**options))
            events = [
                Event(b"s%d" % (n % 16), json.dumps(value(items, n)).encode(), 0, [("shop", b"a")])
                for n, items in enumerate(baskets)
            ]
            starts = range(0, len(events), BATCH)
            batches = [RecordBatches.of(events[start : start + BATCH]) for start in starts]
            return lambda: sum(len(mapper.map(batch).baskets) for batch in batches)

        yield f"event: {name}", prepare


def layout_cases(baskets, folder):
    wide = pl.DataFrame({"item": baskets}).with_row_index("order")
    long = wide.explode("item").with_columns(
        time=pl.from_epoch(START + pl.col("order").cast(pl.Int64)), store=pl.col("order") % 16
    )
    one_hot = wide.select(
        pl.col("item").list.contains(f"sku{n}").cast(pl.Int8).alias(f"sku{n}") for n in range(100)
    )
    by_order = {"basket": "order", "items": "item", "key": "store", "time": "time"}

    def text(line):
        return lambda: "\n".join(map(line, baskets)).encode()

    def file(name, content, **options):
        path = folder / name
        path.write_bytes(content())
        return lambda: len(read_all(str(path), FileSettings(**options)))

    def frame(content):
        table = content()
        return lambda: len(to_baskets(table, FileSettings(**by_order)))

    def csv(table):
        return lambda: table.write_csv().encode()

    def parquet():
        long.write_parquet(data := io.BytesIO())
        return data.getvalue()

    day_first = long.with_columns(pl.col("time").dt.strftime("%d/%m/%Y %H:%M:%S"))
    cases = {
        "lines": partial(file, "a.dat", text(" ".join)),
        "events": partial(file, "a.jsonl", text(lambda items: json.dumps({"items": items}))),
        "baskets": partial(file, "a.csv", text(",".join)),
        "items": partial(file, "a.csv", csv(long), **by_order),
        "items, --where": partial(file, "a.csv", csv(long), **by_order, where="order >= `0`"),
        "items, day first": partial(file, "a.csv", csv(day_first), **by_order),
        "items, gzip": partial(file, "a.csv.gz", lambda: gzip.compress(csv(long)(), 1), **by_order),
        "items, Parquet": partial(file, "a.parquet", parquet, **by_order),
        "items, Polars": partial(frame, lambda: long),
        "items, pandas": partial(frame, long.to_pandas),
        "onehot": partial(file, "a.csv", csv(one_hot)),
        "table": partial(file, "a.csv", csv(one_hot[:, :20]), layout="table"),
    }
    for name, prepare in cases.items():
        yield f"file: {name}", prepare


def measure(run, expected, repeats):
    best = float("inf")
    gc.collect()
    gc.freeze()  # or the collector's passes over the test data would be timed too
    for _ in range(repeats):
        start = time.perf_counter()
        count = run()
        best = min(best, time.perf_counter() - start)
        assert count == expected, f"{count} baskets, not {expected}"
    gc.unfreeze()
    return best


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    parser.add_argument("--only", default="", help="run the cases whose names hold this text")
    arguments = parser.parse_args(argv)
    results = []
    print(f"{'case':32}{'baskets':>10}{'seconds':>10}{'µs a basket':>14}")
    for count, repeats in ((BASKETS, 5), (10 * BASKETS, 1)):
        baskets = make_baskets(count)
        with tempfile.TemporaryDirectory() as folder:
            for name, prepare in (*shape_cases(baskets), *layout_cases(baskets, Path(folder))):
                if arguments.only in name:
                    seconds = measure(prepare(), count, repeats)
                    results.append({"case": name, "baskets": count, "seconds": seconds})
                    print(f"{name:32}{count:10}{seconds:10.3f}{seconds / count * 1e6:14.2f}")
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
