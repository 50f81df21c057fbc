"""Runs a little of everything, so that numba caches every kernel. Names any that it has missed."""

import json
import os
import pkgutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path

import numpy as np

from batch.worker import warming as batch
from batch.worker.suggesting import SuggestionsWanted
from stream_miner import Window
from stream_miner.cli.main import program
from stream_miner.decoding.choosing import compile_kernels
from stream_miner.settings.batch_worker import ResultSettings
from stream_miner.settings.decoding import DecodingSettings
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.view.store.rows import Rows
from stream_miner.view.web import server as view
from stream_miner.worker import warming as worker
from stream_miner.worker.outputs.rows_topic import warm_up_rows

COMMANDS = [
    "mine baskets.dat --kind all",
    "mine baskets.dat --kind maximal --format jsonl",
    "mine events.jsonl --basket order",
    "rules baskets.dat --drop-redundant --format jsonl",
    "suggest baskets.dat",
    "suggest baskets.dat --evaluate",
    "replay events.jsonl --format table",
]


def start_services() -> None:
    worker.warm_up(MappingSettings(), WindowSettings(), signals=True)
    timed = WindowSettings(window="1h", containing=["a"])
    worker.warm_up(MappingSettings(items="lines[].sku"), timed)
    worker.warm_up(MappingSettings(), WindowSettings(basket="order", id="line"), signals=True)
    warm_up_rows()
    compile_kernels(DecodingSettings(value_schema="any.avsc"))
    batch.warm_up(ResultSettings(consequent=["a"]), SuggestionsWanted("any", 20))
    view.warm_up()
    Rows().supersets(np.zeros(1, np.uint32))  # only a table with a past asks for these


def run_commands() -> None:
    baskets = [["a", "b", "c"], ["a", "b"], ["d"]] * 100
    events = ({"items": items, "order": number} for number, items in enumerate(baskets))
    with tempfile.TemporaryDirectory() as folder, Path(os.devnull).open("w") as nowhere:
        Path(folder, "baskets.dat").write_text("\n".join(map(" ".join, baskets)))
        Path(folder, "events.jsonl").write_text("\n".join(map(json.dumps, events)))
        for name, file, *flags in map(str.split, COMMANDS):
            with redirect_stdout(nowhere), redirect_stderr(nowhere):
                program.main([name, str(Path(folder, file)), *flags], standalone_mode=False)


def use_library() -> None:
    window = Window(min_count=2)
    for _ in range(3):
        list(window.add(["a"]).added)
    window.itemsets().digest()


def missed_kernels() -> Iterator[str]:
    for package in map(import_module, ("stream_miner", "batch")):
        for _, module, _ in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.endswith("__main__"):
                for name, value in vars(import_module(module)).items():
                    is_kernel = hasattr(value, "py_func") and value.stats.cache_path
                    if is_kernel and value.__module__ == module and not value.signatures:
                        yield f"{module}.{name}"


start_services()
run_commands()
use_library()
if missed := list(missed_kernels()):
    print("These will compile at their first use:", *missed, sep="\n  ", file=sys.stderr)
