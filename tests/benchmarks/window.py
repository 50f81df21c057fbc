"""`Window` beside Moment and pyfim, from lists of strings to deltas."""

import argparse
import shlex
import subprocess
import tempfile
import time
from collections import Counter, deque
from fractions import Fraction
from itertools import cycle, islice
from math import ceil
from pathlib import Path
from typing import NamedTuple

import psutil

from stream_miner import Window
from tests.benchmarks.report import best_of, print_table, save
from tests.support import read_dat

SLIDES = 2000
STEPS = 10  # of a tenth of the window each


class Row(NamedTuple):
    data: str
    window: int
    support: str
    closed: int  # after SLIDES slides
    compared: int = SLIDES  # fewer where Moment would take minutes

    def __str__(self):
        return f"{self.data.removesuffix('_prefix')} {self.window} {self.support}"

    @property
    def min_count(self):
        return ceil(Fraction(self.support[:-1]) / 100 * self.window)

    def baskets(self):
        return list(islice(cycle(read_dat(self.data)), 2 * self.window + SLIDES))


ROWS = [
    Row("mushroom", 8000, "20%", 1192),
    Row("mushroom", 8000, "10%", 4862),
    Row("mushroom", 8000, "5%", 12785),
    Row("mushroom", 8000, "1%", 51937),
    Row("mushroom", 1000, "5%", 3097),
    Row("chess", 1000, "70%", 4045, compared=200),
    Row("retail", 10000, "0.2%", 3390),
    Row("T10I4D100K", 10000, "0.2%", 6997),
    Row("bms1", 10000, "0.2%", 1327),
    Row("kosarak_prefix", 30000, "0.5%", 1480),
    Row("T40I10D100K_prefix", 5000, "2%", 2466),
]


def filled(row, baskets):
    window = Window(row.window, min_count=row.min_count, max_itemsets=10_000_000)
    window.extend(baskets[: row.window])
    return window


def ours(row, baskets):
    """Seconds for each basket or fill, and the table's size after each slide and step."""
    slides = baskets[row.window : row.window + row.compared]
    steps, tenth = baskets[row.window : 2 * row.window], row.window // STEPS
    window = filled(row, baskets)
    totals = [delta.total for delta in window.slide(baskets[row.window : row.window + SLIDES])]
    assert totals[-1] == row.closed
    step_totals = [delta.total for delta in filled(row, baskets).slide(steps, tenth)]
    window = filled(row, baskets)
    deque(map(window.add, slides), 0)

    def timed(work):
        return best_of(lambda window: deque(work(window), 0), lambda: filled(row, baskets))

    figures = {
        "slide": timed(lambda window: window.slide(slides)) / len(slides),
        "add": timed(lambda window: map(window.add, slides)) / len(slides),
        "tenth": timed(lambda window: window.slide(steps, tenth)) / len(steps),
        "fill": best_of(lambda _: filled(row, baskets)),
        "megabytes": window._windows.status().memory / 1e6,
    }
    return figures, totals, step_totals


def moment(command, row, baskets, totals):
    """Run Moment with its items rarest first, and check its table's size after every slide."""
    baskets = baskets[: row.window + row.compared]
    counts = Counter(item for basket in baskets for item in basket)
    numbers = {item: number for number, item in enumerate(sorted(counts, key=counts.get))}
    with tempfile.TemporaryDirectory() as folder:
        source, report = Path(folder, "input"), Path(folder, "report")
        lines = (
            [tid, tid, len(basket), *sorted(map(numbers.get, basket))]
            for tid, basket in enumerate(baskets, 1)
        )
        source.write_text("".join(" ".join(map(str, line)) + "\n" for line in lines))
        arguments = map(str, [row.window, row.min_count, len(numbers), source, report])
        process = psutil.Popen([*shlex.split(command), *arguments], stdout=subprocess.DEVNULL)
        resident = 0
        while process.poll() is None:
            resident = max(resident, process.memory_info().rss)
            time.sleep(0.005)
        lines = report.read_text().splitlines()
    fill, *slides = [line.split() for line in lines if line[:1].isdigit()]
    assert [int(line[2]) for line in slides] == totals[: row.compared], "Moment's counts differ"
    seconds = sum(float(line[1]) for line in slides) / len(slides)
    return {"slide": seconds, "fill": float(fill[1]), "megabytes": resident / 1e6}


def pyfim(row, baskets, step_totals):
    """Seconds for each basket, mining every tenth's window again with the quicker method."""
    import fim

    tenth = row.window // STEPS
    windows = [baskets[at : at + row.window] for at in range(tenth, row.window + 1, tenth)]
    # pyfim leaves out the itemset of the items that are in every basket.
    omitted = [bool(set(window[0]).intersection(*window)) for window in windows]
    seconds = []
    for method in (fim.fpgrowth, fim.eclat):
        start = time.perf_counter()
        sizes = [len(method(window, target="c", supp=-row.min_count)) for window in windows]
        seconds.append(time.perf_counter() - start)
        assert list(map(sum, zip(sizes, omitted, strict=True))) == step_totals
    return min(seconds) / row.window


def measure(row, moment_command):
    baskets = row.baskets()
    own, totals, step_totals = ours(row, baskets)
    result = {
        "row": str(row),
        "slide µs": own["slide"] * 1e6,
        "add µs": own["add"] * 1e6,
        "tenth µs": own["tenth"] * 1e6,
        "fill ms": own["fill"] * 1e3,
        "MB": own["megabytes"],
        "tenth x pyfim": pyfim(row, baskets, step_totals) / own["tenth"],
    }
    if moment_command:
        peer = moment(moment_command, row, baskets, totals)
        result["Moment µs"] = peer["slide"] * 1e6
        result |= {f"{name} x": peer["slide"] / own[name] for name in ("slide", "add", "tenth")}
        result["fill x"] = peer["fill"] / own["fill"]
        result["MB x"] = peer["megabytes"] / own["megabytes"]
    return result


def main(argv):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moment", help="its command; it must slide to the end of its input")
    parser.add_argument("--only", default="", help="the rows that hold this text")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args(argv)
    results = [measure(row, options.moment) for row in ROWS if options.only in str(row)]
    print_table(results)
    save(results, options.json)
