"""The batch miner beside its peers on one thread, once their results are known to be equal.

Each ratio is a peer's wall time over ours:

- "arrays x": the faster of pyfim and rusket, against `batch.mine`. We and pyfim start from the same
  lists of strings, and rusket is handed its matrix. Each returns its result in its own form.
- "iterated x": pyfim, against `list(batch.mine(...))`. Both end with a tuple for each itemset.
- "LCM x": LCM 3, against the `mine` command. Both read the file, and print the count of all
  itemsets or write each closed one. Ours are JSON Lines, sorted. The command runs in this process,
  so the start of Python is left out.
"""

import argparse
import gc
import io
import os
import re
import shlex
import subprocess
import time
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import fim
import numpy as np
import rusket
from scipy.sparse import csr_matrix

import batch
from stream_miner.cli.mine import mine as mine_command
from tests.benchmarks.batch_data import file_of
from tests.benchmarks.batch_rows import GROWN_ROWS, ROWS
from tests.benchmarks.report import print_table, save

# A task's kind, and whether it only counts.
TASKS = {
    "count all": ("all", True),
    "list all": ("all", False),
    "list closed": ("closed", False),
    "list maximal": ("maximal", False),
}
RATIOS = ("arrays x", "iterated x", "LCM x")
MOST_LISTED = 5_000_000  # beyond this, a peer's Python objects take gigabytes
MOST_COMPARED = 300_000  # item by item; larger results are compared by their number and their sum


def timed(work):
    """The result, and the least milliseconds of two to five runs; of one if it takes a second."""
    seconds = []
    while len(seconds) < 5 and sum(seconds) < (1 if len(seconds) < 2 else 0.2):
        result = None  # freeing the last result is no part of the next run
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, 1000 * min(seconds)


def pyfim(miner, baskets, row, kind, count_only):
    found = miner(baskets, target=kind[0], supp=-row.min_count, report="#" if count_only else "a")
    return int(sum(found.values())) if count_only else found


def check_pyfim(found, result, baskets):
    """pyfim leaves out the itemsets that are in every basket, and only those."""
    if isinstance(result, int):
        assert found == result - (2 ** len(set(baskets[0]).intersection(*baskets)) - 1)
    elif len(result) > MOST_COMPARED:
        counts = result.counts[result.counts < len(baskets)]
        assert (len(found), sum(count for _, count in found)) == (len(counts), counts.sum())
    else:
        expected = {each for each in result if each.count < len(baskets)}
        assert {(tuple(sorted(items)), count) for items, count in found} == expected


def time_pyfim(baskets, row, kind, count_only, result):
    times = []
    # pyfim's Eclat is sometimes the quicker on sparse data, and on dense data far slower.
    for miner in (fim.fpgrowth, fim.eclat)[: 1 if row.min_count > len(baskets) / 50 else 2]:
        found, milliseconds = timed(partial(pyfim, miner, baskets, row, kind, count_only))
        check_pyfim(found, result, baskets)
        times.append(milliseconds)
    return min(times)


def time_rusket(baskets, row):
    items = np.array([int(item) for basket in baskets for item in basket], np.int32)
    matrix = csr_matrix((np.ones(len(items), bool), items, np.cumsum([0, *map(len, baskets)])))
    if matrix.shape[1] < 1000 and matrix.nnz > np.prod(matrix.shape) / 10:
        matrix = matrix.toarray()  # its quicker form for dense data
    support = (row.min_count - 0.5) / len(baskets)
    found, milliseconds = timed(partial(rusket.mine, matrix, support, use_colnames=False))
    assert len(found) == row.all
    return milliseconds


def time_command(path, row, kind, count_only):
    """The `mine` command, once what it prints has been checked."""
    flags = [str(path), f"--min-count={row.min_count}", f"--kind={kind}", "--threads=1"]
    flags += ["--count-only"] if count_only else ["--format=jsonl"]

    def run(output):
        with redirect_stdout(output), redirect_stderr(io.StringIO()):
            mine_command.main(flags, standalone_mode=False)

    with io.TextIOWrapper(io.BytesIO()) as kept:
        run(kept)
        printed = kept.buffer.getvalue()
    assert (int(printed) if count_only else printed.count(b"\n")) == getattr(row, kind)
    with Path(os.devnull).open("w") as nowhere:
        return timed(partial(run, nowhere))[1]


def time_lcm(command, path, row, kind):
    words = [word.format(file=path, count=row.min_count) for word in shlex.split(command)]
    # Left alone, glibc grows and trims the heap around each of LCM's itemsets: ten times the work.
    patient = dict.fromkeys(("MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"), "1000000000")
    run = partial(subprocess.run, words, capture_output=True, check=True, env=os.environ | patient)
    done, milliseconds = timed(run)
    printed, expected = set(map(int, re.findall(rb"\d+", done.stdout))), getattr(row, kind)
    # LCM counts the empty set, unless some item is in every basket and it is not closed.
    assert printed & {expected, expected + 1}
    return milliseconds


def measure(row, task, path, baskets, lcm):
    kind, count_only = TASKS[task]
    mine = partial(batch.mine, baskets, min_count=row.min_count, kind=kind, count_only=count_only)
    result, ours = timed(partial(mine, threads=1))
    assert (result if count_only else len(result)) == getattr(row, kind)
    peers = {"pyfim ms": time_pyfim(baskets, row, kind, count_only, result)}
    if task == "list all":
        peers["rusket ms"] = time_rusket(baskets, row)
    line = {"data": str(row), "task": task, "itemsets": getattr(row, kind), "ours ms": ours}
    line |= {"all cores ms": timed(mine)[1], **peers, "arrays x": min(peers.values()) / ours}
    if not count_only:
        line["iterated ms"] = timed(lambda: list(mine(threads=1)))[1]
        line["iterated x"] = peers["pyfim ms"] / line["iterated ms"]
    if lcm:
        line["command ms"] = time_command(path, row, kind, count_only)
        line["LCM ms"] = time_lcm(lcm, path, row, kind)
        line["LCM x"] = line["LCM ms"] / line["command ms"]
    return line


def main(argv):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lcm-all", help="its command, such as 'fim_all {file} {count}'")
    parser.add_argument("--lcm-closed", help="such as 'fim_closed {file} {count} /dev/null'")
    parser.add_argument("--only", default="", help="the rows whose data and task hold this text")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args(argv)
    lcm = {"count all": options.lcm_all, "list closed": options.lcm_closed}
    os.environ["RAYON_NUM_THREADS"] = "1"  # for rusket
    for width in (1, 100):  # compile the kernels for dense baskets, and for sparse ones
        list(batch.mine([[item] for item in range(width)]))
    gc.disable()  # or its passes over the baskets would be charged to whoever makes objects
    cases = [
        (row, task)
        for row in ROWS + GROWN_ROWS
        for task, (kind, count_only) in TASKS.items()
        if options.only in f"{row} {task}" and (count_only or getattr(row, kind) <= MOST_LISTED)
    ]
    with TemporaryDirectory() as folder:
        paths = {row.data: file_of(row.data, Path(folder)) for row, _ in cases}
        # Read first: strings made later would be scattered among the peers' freed results.
        baskets = {
            name: [line.split() for line in path.read_text().splitlines()]
            for name, path in paths.items()
        }
        lines = [
            measure(row, task, paths[row.data], baskets[row.data], lcm.get(task))
            for row, task in cases
        ]
    for task in TASKS:
        if of_task := [line for line in lines if line["task"] == task]:
            print_table(of_task)
            print()
    for ratio in RATIOS:
        if ratios := [line[ratio] for line in lines if ratio in line]:
            print(f"{ratio}: geometric mean {geometric_mean(ratios):.2f}, least {min(ratios):.2f}")
    save(lines, options.json)
