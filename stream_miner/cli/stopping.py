"""Runs a command that goes on until it is told to stop."""

import asyncio
import os
import signal
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

_EXIT_SECONDS = 2.0


def run_until_stopped(work: Coroutine[Any, Any, None], patience: float | None = None) -> None:
    """Ctrl-C and SIGTERM cancel the work and let it clean up. Neither is an error.

    With `patience`, the process ends so many seconds after the signal whatever its threads are
    doing, and soon after the work has ended.
    """

    async def stoppable() -> None:
        loop, task = asyncio.get_running_loop(), asyncio.ensure_future(work)

        def stop(*_: object) -> None:
            if not task.cancelling():  # a second signal must not cut the cleaning up short
                task.cancel()

        def on_signal(*_: object) -> None:
            exit_within(patience, 0)
            if not loop.is_closed():
                loop.call_soon_threadsafe(stop)

        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, on_signal)
        await task

    def exit_within(seconds: float | None, code: int) -> None:
        """Python would wait for a thread that is in a kernel. A killed worker loses nothing."""
        if patience is not None and seconds is not None:
            timer = threading.Timer(seconds, os._exit, [code])
            timer.daemon = True
            timer.start()

    try:
        with suppress(KeyboardInterrupt, asyncio.CancelledError):
            asyncio.run(stoppable())
    except BaseException:
        exit_within(_EXIT_SECONDS, 1)
        raise
    exit_within(_EXIT_SECONDS, 0)
