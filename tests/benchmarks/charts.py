"""Draws the chart of docs/performance.md from the other benchmarks' --json files."""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt


def bars(axes, title, values, unit):
    drawn = axes.barh(list(values), list(values.values()), color="#2f6f9f")
    axes.bar_label(
        drawn, fmt=lambda value: f"{value:.0f}" if value >= 10 else f"{value:.1f}", padding=3
    )
    axes.set(title=title, xlabel=unit, xlim=(0, max(values.values()) * 1.15))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)


def main(argv):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds window.json, batch.json and service.json")
    parser.add_argument("picture", type=Path)
    options = parser.parse_args(argv)
    window, batch, service = (
        json.loads((options.folder / f"{name}.json").read_text())
        for name in ("window", "batch", "service")
    )
    figure, axes = plt.subplots(1, 3, figsize=(15, 5), layout="constrained")
    slides = {row["row"]: row["add x"] for row in window}
    bars(axes[0], "Window.add, one basket at a time", slides, "times as fast as Moment")
    ratios = defaultdict(list)
    for row in batch:
        ratios[row["data"]].append(row["arrays x"])
    means = {data: geometric_mean(each) for data, each in ratios.items()}
    bars(
        axes[1], "Batch mining to arrays, on one thread", means, "times as fast as pyfim or rusket"
    )
    drains = {name: each["times_peer"] for name, each in service.items() if "times_peer" in each}
    bars(axes[2], "Draining a Kafka backlog", drains, "times as fast as Kafka Streams forwards it")
    figure.savefig(options.picture, dpi=90)
