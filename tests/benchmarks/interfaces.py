"""Each feature through the library and through the command line, at two sizes of input."""

import argparse
import json
import os
import random
import tempfile
import time
from collections import deque
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from itertools import islice
from pathlib import Path

import batch
from stream_miner import Signals, Window
from stream_miner.cli.main import program
from tests.benchmarks.report import print_table, save

SIZES = (50_000, 500_000)  # events
ONE_AT_A_TIME = 5000  # events, in place of any size, for a case that makes a call for each
START = 1_700_000_000
FIELDS = "level,service,version,region"


def order_lines(size):
    """Orders of one to nine lines, whose products come from a long tail and tend to be related."""
    rng, lines = random.Random(7), []
    for order in range(size):
        first = int((size / 10) ** rng.random())
        for _ in range(rng.randint(1, 9)):
            sku = f"PRODUCT-{first + int(30 ** rng.random()):06}"
            lines.append({"order": order, "line": len(lines), "sku": sku, "time": START + order})
        if len(lines) >= size:
            return lines[:size]


def log_events(size):
    """Ten requests a second. For a twentieth of the time, one service fails often."""
    rng, events = random.Random(7), []
    for number in range(size):
        service, is_broken = rng.randrange(12), 0.7 < number / size < 0.75
        level = "error" if rng.random() < (0.4 if is_broken and service == 3 else 0.01) else "info"
        events.append(
            {
                "level": level,
                "service": f"service-{service}",
                "version": f"2.{rng.randrange(4)}",
                "region": rng.choice(["eu-west", "us-east", "ap-south"]),
                "time": START + number // 10,
            }
        )
    return events


def command(name, path, flags):
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
        program.main([name, str(path), *flags.split()], standalone_mode=False)


def each(call, *columns):
    """Returns how many events it took."""
    return sum(1 for _ in islice(map(call, *columns), ONE_AT_A_TIME))


def signal_cases(logs, path):
    baskets = [[f"{name}={event[name]}" for name in FIELDS.split(",")] for event in logs]
    times, target = [event["time"] for event in logs], {"target": "level=error"}
    yield "Signals.add, lists", lambda: each(Signals(9000, **target).add, baskets)
    yield "Signals.add, with times", lambda: each(Signals("15m", **target).add, baskets, times)
    yield "Signals.add, events", lambda: each(Signals("15m", fields=FIELDS, **target).add, logs)
    yield "Signals.extend, lists", lambda: Signals(9000, **target).extend(baskets)
    yield "Signals.extend, with times", lambda: Signals("15m", **target).extend(baskets, times)
    yield "Signals.extend, events", lambda: Signals("15m", fields=FIELDS, **target).extend(logs)
    flags = f"--fields {FIELDS} --window 15m"
    yield "signals", partial(command, "signals", path, flags)
    yield "signals --target", partial(command, "signals", path, f"{flags} --target level=error")


def order_cases(lines, path):
    mapping, flags = {"basket": "order", "items": "sku"}, "--basket order --items sku"

    def add_values():
        add = Window().add
        return each(lambda line: add([line["sku"]], basket=line["order"], id=line["line"]), lines)

    yield "Window.add, basket and id", add_values
    yield "Window.add, events", lambda: each(Window(**mapping).add, lines)
    yield "Window.extend, events", lambda: Window(**mapping).extend(lines)
    yield "Window.slide, events", lambda: deque(Window(**mapping).slide(lines), 0)
    yield "suggest(), iterated", lambda: deque(batch.suggest(lines, **mapping), 0)
    yield "suggest().to_arrow()", lambda: batch.suggest(lines, **mapping).to_arrow()
    yield "replay --basket", partial(command, "replay", path, flags)
    yield "replay --basket --id", partial(command, "replay", path, f"{flags} --id line")
    yield "suggest --evaluate", partial(command, "suggest", path, f"{flags} --evaluate")
    for name, more in (("suggest", ""), ("mine", "--min-count 3"), ("rules", "--min-count 10")):
        for form in ("jsonl", "csv", "table"):
            given = f"{flags} {more} --format {form}"
            yield f"{name} --format {form}", partial(command, name, path, given)


def cases(size, folder):
    for make_cases, make_events in ((signal_cases, log_events), (order_cases, order_lines)):
        events, path = make_events(size), Path(folder, "events.jsonl")
        path.write_text("\n".join(map(json.dumps, events)))
        yield from make_cases(events, path)


def main(argv):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the cases whose names hold this text")
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, help="in events")
    parser.add_argument("--json", type=Path)
    options, rows = parser.parse_args(argv), {}
    with tempfile.TemporaryDirectory() as folder:
        for size in (1000, *options.sizes):  # the first round loads the kernels
            for name, work in cases(size, folder):
                if options.only in name:
                    start = time.perf_counter()
                    taken = work()
                    microseconds = (time.perf_counter() - start) * 1e6
                    microseconds /= taken if ".add" in name else size
                    row = rows.setdefault(name, {"case": name})
                    row |= {f"{size:,}": microseconds} if size in options.sizes else {}
    print("Microseconds an event:")
    print_table(list(rows.values()))
    save(list(rows.values()), options.json)
