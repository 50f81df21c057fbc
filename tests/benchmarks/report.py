"""Timing and printing that the benchmarks share."""

import json
import time
from statistics import geometric_mean


def best_of(work, prepare=lambda: None, repeats=3):
    """The least wall time of `work(prepare())`, with the preparing left out."""
    seconds = []
    for _ in range(repeats):
        prepared = prepare()
        start = time.perf_counter()
        work(prepared)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def print_table(rows):
    """Print dicts as a Markdown table. A column with " x" in its name is a ratio, with a mean."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    means = {
        name: geometric_mean(row[name] for row in rows if row.get(name))
        for name in columns
        if " x" in name
    }
    print("| " + " | ".join(columns) + " |\n|" + "---|" * len(columns))
    for row in [*rows, {columns[0]: "geometric mean", **means}] if means else rows:
        print("| " + " | ".join(_cell(row.get(name, "")) for name in columns) + " |", flush=True)


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return str(value)


def save(rows, path):
    if path:
        path.write_text(json.dumps(rows, indent=1))
