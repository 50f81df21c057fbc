"""The batch miner beside its peers, in wall time, once their results are known to be equal.

Python packages start from the same lists of strings as `batch.mine`, except rusket, which is
handed its matrix for free. C programs read the file, and so do we when compared with them.
"x" is a peer's time over ours on one thread, as the peers have. For "pyfim x", our itemsets are
iterated into tuples, as pyfim's are. For "arrays x" they are not, so that is not like for like.
"""

import argparse
import gc
import os
import re
import shlex
import subprocess
import time
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import fim
import numpy as np
import rusket
from scipy.sparse import csr_matrix

import batch
from batch.negfin.mining import count_itemsets, mine_baskets
from stream_miner.files.reading import read_all
from stream_miner.settings.files import FileSettings
from stream_miner.settings.mining import MineSettings
from tests.benchmarks.batch_rows import ROWS
from tests.benchmarks.report import print_table, save
from tests.support import data_file, read_dat

# A task's kind, and whether it only counts.
TASKS = {
    "count all": ("all", True),
    "list all": ("all", False),
    "list closed": ("closed", False),
    "list maximal": ("maximal", False),
}
MOST_LISTED = 5_000_000  # beyond this, a peer's Python objects take gigabytes
MOST_COMPARED = 300_000  # item by item; larger results are compared by their number


def timed(work):
    """The result, and the least milliseconds of three to seven runs; fewer if they are slow."""
    seconds = []
    while len(seconds) < 7 and sum(seconds) < (2.5 if len(seconds) < 3 else 0.5):
        result = None  # freeing the last result is no part of the next run
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, 1000 * min(seconds)


def size(result):
    return result if isinstance(result, int) else len(result)


def ours(work, expected, column):
    result, together = timed(partial(work, threads=None))
    alone, one_thread = timed(partial(work, threads=1))
    assert size(result) == size(alone) == expected
    return result, {f"{column} ms": together, f"{column}, 1 thread ms": one_thread}


def pyfim(miner, baskets, row, kind, count_only):
    found = miner(baskets, target=kind[0], supp=-row.min_count, report="#" if count_only else "a")
    return int(sum(found.values())) if count_only else found


def check_pyfim(found, result, baskets):
    """pyfim leaves out the itemsets that are in every basket, and only those."""
    everywhere = set(baskets[0]).intersection(*baskets)
    if isinstance(result, int):
        assert found == result - (2 ** len(everywhere) - 1)
    elif len(result) > MOST_COMPARED:
        assert len(found) == np.count_nonzero(result.counts < len(baskets))
    else:
        expected = {each for each in result if each.count < len(baskets)}
        assert {(tuple(sorted(items)), count) for items, count in found} == expected


def python_peers(baskets, row, kind, count_only, result):
    times = {}
    # pyfim's Eclat is sometimes the quicker on sparse data, and on dense data far slower.
    for miner in (fim.fpgrowth, fim.eclat)[: 1 if row.min_count > len(baskets) / 50 else 2]:
        found, milliseconds = timed(partial(pyfim, miner, baskets, row, kind, count_only))
        check_pyfim(found, result, baskets)
        times["pyfim ms"] = min(milliseconds, times.get("pyfim ms", milliseconds))
    if kind == "all" and not count_only:
        items = np.array([int(item) for basket in baskets for item in basket], np.int32)
        starts = np.cumsum([0, *map(len, baskets)])
        matrix = csr_matrix((np.ones(len(items), bool), items, starts))
        if matrix.shape[1] < 1000 and matrix.nnz > np.prod(matrix.shape) / 10:
            matrix = matrix.toarray()  # its quicker form for dense data
        support = (row.min_count - 0.5) / len(baskets)
        found, times["rusket ms"] = timed(partial(rusket.mine, matrix, support, use_colnames=False))
        assert len(found) == row.all
    return times


def from_file(path, row, kind, count_only, threads):
    settings = MineSettings(min_count=row.min_count, kind=kind, threads=threads)
    search = count_itemsets if count_only else mine_baskets
    return search(read_all(str(path), FileSettings()), settings)


def program(command, path, row, baskets, expected):
    """A C peer's milliseconds, or None where it fails or its count is wrong."""
    # Such programs round support times size down.
    values = {"file": path, "count": row.min_count, "support": (row.min_count + 0.5) / baskets}
    words = [word.format(**values) for word in shlex.split(command)]
    # Left alone, glibc grows and trims the heap around each of LCM's itemsets: ten times the work.
    patient = dict.fromkeys(("MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"), "1000000000")
    environment = os.environ | patient
    done, milliseconds = timed(partial(subprocess.run, words, capture_output=True, env=environment))
    printed = {int(number) for number in re.findall(rb"\d+", done.stdout)}
    # LCM counts the empty set, unless some item is in every basket and it is not closed.
    return milliseconds if done.returncode == 0 and printed & {expected, expected + 1} else None


def measure(row, task, baskets, programs):
    kind, count_only = TASKS[task]
    expected = getattr(row, kind)
    settings = {"min_count": row.min_count, "kind": kind, "count_only": count_only}
    result, times = ours(partial(batch.mine, baskets, **settings), expected, "ours")
    peers = python_peers(baskets, row, kind, count_only, result)
    line = {"data": str(row), "task": task, "itemsets": expected, **times, **peers}
    alone = times["ours, 1 thread ms"]
    if not count_only:
        line["arrays x"] = min(peers.values()) / alone
        _, alone = timed(lambda: list(batch.mine(baskets, threads=1, **settings)))
        line["iterated ms"] = alone
    line["pyfim x"] = peers["pyfim ms"] / alone
    if programs:
        path = data_file(f"fimi/{row.data}.dat")
        line |= ours(partial(from_file, path, row, kind, count_only), expected, "from file")[1]
        for name, command in programs.items():
            milliseconds = program(command, path, row, len(baskets), expected)
            line[f"{name} ms"] = milliseconds or "wrong"
            if milliseconds:
                line[f"{name} x"] = milliseconds / line["from file, 1 thread ms"]
    return line


def main(argv):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lcm-all", help="its command, such as 'fim_all {file} {count}'")
    parser.add_argument("--lcm-closed", help="such as 'fim_closed {file} {count} /dev/null'")
    parser.add_argument("--negfin", help="such as 'negfin {file} {support} 0 0'")
    parser.add_argument("--only", default="", help="the rows whose data and task hold this text")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args(argv)
    commands = {
        "count all": {"LCM": options.lcm_all, "negFIN": options.negfin},
        "list closed": {"LCM": options.lcm_closed},
    }
    batch.mine([["compile"]])
    gc.disable()  # or its passes over the baskets would be charged to whoever makes objects
    cases = [
        (row, task)
        for row in ROWS
        for task, (kind, count_only) in TASKS.items()
        if options.only in f"{row} {task}" and (count_only or getattr(row, kind) <= MOST_LISTED)
    ]
    # Read first: strings made later would be scattered among the peers' freed results.
    baskets = {name: read_dat(name) for name in sorted({row.data for row, _ in cases})}
    lines = []
    for row, task in cases:
        programs = {name: each for name, each in commands.get(task, {}).items() if each}
        lines.append(measure(row, task, baskets[row.data], programs))
    for task in TASKS:
        if of_task := [line for line in lines if line["task"] == task]:
            print_table(of_task)
            print()
    for ratio in ("pyfim x", "arrays x", "LCM x", "negFIN x"):
        if ratios := [line[ratio] for line in lines if ratio in line]:
            print(f"{ratio}: geometric mean {geometric_mean(ratios):.2f}, least {min(ratios):.2f}")
    save(lines, options.json)
