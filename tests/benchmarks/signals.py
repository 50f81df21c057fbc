"""How well signals name planted incidents, what they say of real data, and what they cost.

    python -m tests.benchmarks.signals [--json FILE] [--seeds N] [--only PART] [--logs FOLDER]

The detector's constants were chosen on the "requests" shape, with seeds under 3000. Those here
start there. FOLDER holds Loghub's structured CSV files (*_structured.csv), and access logs in
Apache's combined format (*.log).
"""

import argparse
import csv
import json
import re
import statistics
import time
from collections import Counter
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.columns.labels import labels_of
from stream_miner.columns.packing import pack
from stream_miner.columns.texts import Texts
from stream_miner.files.reading import read_all
from stream_miner.settings.files import FileSettings
from stream_miner.settings.signals import SignalSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.signals.standalone import StandaloneDetector
from tests.signals.scenarios import SCENARIOS, judge, run_incidents, run_quiet, shuffled, signals_of
from tests.signals.traffic import TARGET, Shape, Traffic
from tests.support import data_file

FIRST_SEED = 3000
DAY = 86_400


SHAPES = {
    "requests": Shape(),
    "payments": Shape(
        events_a_second=10,
        error_rate=0.03,
        window="2h",
        fields={
            "acquirer": (8, 0.7),
            "method": (6, 1.0),
            "country": (25, 1.0),
            "device": (3, 0.4),
            "sdk": (4, 0.8),
            "merchant": (2000, 0.8),
        },
    ),
    "edge": Shape(
        events_a_second=200,
        error_rate=0.002,
        window="5m",
        fields={
            "origin": (20, 0.9),
            "route": (60, 1.1),
            "site": (9, 0.3),
            "protocol": (3, 1.2),
            "method": (4, 1.5),
            "cache": (2, 1.0),
            "agent": (15, 1.0),
            "build": (2, 0.5),
            "address": (20_000, 0.5),
        },
    ),
}
LOG_COLUMNS = ("Level", "Component", "EventId", "Node", "Process", "Program")
ACCESS = re.compile(r'(\S+) \S+ \S+ \[(.*?)] "(\S+) (/[^/ ?]*)\S* [^"]*" (\d+) \S+ ".*?" "([^ "]*)')


def summary(outcomes):
    delays = [each.delay for each in outcomes if each.delay is not None]
    lags = [each.lag for each in outcomes if each.lag is not None]
    return {
        "incidents": len(outcomes),
        "named_exactly": sum(each.exact for each in outcomes),
        "median_seconds_to_fire": round(statistics.median(delays)),
        "resolved": len(lags),
        "resolved_early": sum(lag < 0 for lag in lags),
        "median_seconds_to_resolve": round(statistics.median(lags)),
    }


def incidents(arguments):
    for name, shape in SHAPES.items():
        everything = []
        for scenario in SCENARIOS:
            seeds = range(FIRST_SEED, FIRST_SEED + arguments.seeds)
            runs = (run_incidents(shape, scenario, seed) for seed in seeds)
            outcomes = [outcome for run in runs for outcome in judge(*run)]
            everything += outcomes
            yield f"{name}, {scenario}", summary(outcomes)
        yield f"{name}, all", summary(everything)


def quiet_days(arguments):
    for name, shape in SHAPES.items():
        seconds = DAY * min(1, 50 / shape.events_a_second)  # so that it fits in memory
        seeds = range(FIRST_SEED, FIRST_SEED + max(arguments.seeds // 8, 1))
        counts = [len(fired(run_quiet(shape, seconds, seed))) for seed in seeds]
        yield name, {"hours_each": seconds / 3600, "signals": counts}


def fired(signals):
    return [signal for signal in signals if signal.state == "firing"]


def described(signals, baskets):
    strongest = sorted(fired(signals), key=lambda signal: -signal.score)[:3]
    return {
        "baskets": len(baskets),
        "signals": len(fired(signals)),
        "resolved": dict(Counter(signal.reason for signal in signals if signal.reason)),
        "strongest": [
            f"{' + '.join(each.items)} at {each.time or each.seq}: "
            f"{each.count} of {each.of}, from {each.baseline_rate}"
            for each in strongest
        ],
    }


def online_retail(arguments):
    layout = FileSettings(basket="InvoiceNo", items="Description", time="InvoiceDate")
    baskets = read_all(str(data_file("named/online_retail.csv.gz")), layout)
    for window in (3600, 10_000, "56d"):
        yield f"window {window}", described(signals_of(baskets, window), baskets)
        seeds = range(FIRST_SEED, FIRST_SEED + arguments.seeds)
        counts = [len(fired(signals_of(shuffled(baskets, seed), window))) for seed in seeds]
        yield f"window {window}, shuffled", {"shuffles": len(counts), "signals": sum(counts)}


def logs(arguments):
    for path in sorted(arguments.logs.glob("*_structured.csv")) if arguments.logs else ():
        with path.open(newline="") as file:
            rows = [
                [f"{name}={row[name]}" for name in LOG_COLUMNS if name in row]
                for row in csv.DictReader(file)
            ]
        yield from _of_log(path.name, pack(rows, FileSettings()).baskets, 1000, None)
    for path in sorted(arguments.logs.glob("*.log")) if arguments.logs else ():
        lines = [ACCESS.match(line).groups() for line in path.read_text().splitlines()]
        names = ("address", "method", "path", "status", "agent")
        rows = [list(map("{}={}".format, names, (line[0], *line[2:]))) for line in lines]
        baskets = pack(rows, FileSettings()).baskets
        times = (datetime.strptime(line[1], "%d/%b/%Y:%H:%M:%S %z") for line in lines)
        baskets.times[:] = [each.timestamp() * 10**6 for each in times]
        for target in (None, "status=404"):
            yield from _of_log(path.name, baskets, "1d", target)


def _of_log(name, baskets, window, target):
    result = described(signals_of(baskets, window, target=target), baskets)
    mixed = signals_of(shuffled(baskets, FIRST_SEED), window, target=target)
    yield f"{name}, target {target}", result | {"signals_when_shuffled": len(fired(mixed))}


def cost(_):
    """Processor time in the detector alone, for each event."""
    retail, connect = (
        read_all(str(data_file(f"fimi/{name}.dat")), FileSettings())
        for name in ("retail", "connect")
    )
    retail = retail.take(np.arange(500_000) % len(retail))
    requests = Traffic(Shape(), 6000, FIRST_SEED).baskets()
    lines = np.repeat(np.arange(50_000), np.diff(retail.offsets[:50_001]))
    orders = Baskets.unkeyed(retail.names, retail.items[: len(lines)], np.arange(len(lines) + 1))
    orders = replace(orders, labels=labels_of(len(lines), lines.tolist()))
    with_ids = replace(requests, labels=labels_of(len(requests), ids=range(len(requests))))
    for name, baskets, keys, window, target in (
        ("retail", retail, 16, WindowSettings(), None),
        ("retail", retail, 16, WindowSettings(), "39"),
        ("retail", retail, 100_000, WindowSettings(), None),
        ("retail as order lines", orders, 1, WindowSettings(basket="order"), None),
        ("requests", requests, 1, WindowSettings(window="15m"), TARGET),
        ("requests", requests, 500, WindowSettings(window="15m"), TARGET),
        ("requests with ids", with_ids, 1, WindowSettings(window="15m", id="id"), TARGET),
        ("connect", connect, 1, WindowSettings(), None),
    ):
        rng = np.random.default_rng(FIRST_SEED)
        numbers = rng.integers(keys, size=len(baskets), dtype=np.int32)
        keyed = replace(baskets, keys=Texts.of(map(str, range(keys))), key_numbers=numbers)
        _detector_seconds(keyed.take(np.arange(100)), window, target)  # loads the kernels
        micros = _detector_seconds(keyed, window, target) / len(keyed) * 10**6
        yield f"{name}, {keys} keys, target {target}", {"microseconds": round(micros, 2)}


def _detector_seconds(baskets, window, target):
    standalone = StandaloneDetector(window, SignalSettings(target=target))
    seconds, rows = 0.0, np.arange(len(baskets))
    for start in range(0, len(baskets), 50_000):
        batch = baskets.take(rows[start : start + 50_000])
        intake, began = standalone.windows.append(batch), time.process_time()
        standalone.detector.look(batch, intake)
        seconds += time.process_time() - began
        standalone.slide()
    return seconds


PARTS = {part.__name__: part for part in (incidents, quiet_days, online_retail, logs, cost)}


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--json", metavar="FILE", type=Path, help="also write the figures here")
    parser.add_argument("--seeds", metavar="N", type=int, default=25, help="of each scenario")
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--logs", metavar="FOLDER", type=Path)
    arguments = parser.parse_args(argv)
    results = {part: {} for part in arguments.only or PARTS}
    for part, rows in results.items():
        for name, row in PARTS[part](arguments):
            rows[name] = row
            print(f"{part}: {name}: {json.dumps(row)}", flush=True)
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
