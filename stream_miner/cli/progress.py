"""Tells the user on stderr what is taking time."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import click

_QUIET_SECONDS = 0.5


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the share done, from 0 to 1.

    The bar shows only on a terminal and once the work has proved slow, and leaves nothing behind.
    """
    shown_from = time.monotonic() + _QUIET_SECONDS
    on_terminal = sys.stderr.isatty()
    with ExitStack() as stack:

        @cache
        def start() -> Any:
            from rich import console, progress

            bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeElapsedColumn(),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            return bar, stack.enter_context(bar).add_task(label, total=1)

        def report(share: float) -> None:
            if on_terminal and time.monotonic() >= shown_from:
                bar, task = start()
                bar.update(task, completed=share)

        yield report


@cache
def announce_compiling() -> None:
    """From now on, say so the first time that numba has to compile. This imports numba."""
    from stream_miner.jit.compiler import on_compiling

    @cache
    def announce() -> None:
        click.echo("stream-miner: compiling for this machine; later runs start at once", err=True)

    on_compiling(announce)
