"""Ends a client at once. aiokafka's own `stop` can wait for ever on a dead broker."""

import asyncio
from typing import Any

from stream_miner.kafka.patches.network import network_of

_PARTS = ("_sender", "_message_accumulator", "_coordinator", "_fetcher")

_Tasks = dict[int, list[asyncio.Task[Any]]]
_found: dict[asyncio.AbstractEventLoop, _Tasks] = {}


async def abandon(client: Any) -> None:
    """End a client's tasks, and with them the requests that it has under way."""
    network = network_of(client)
    parts = [network, *filter(None, (getattr(client, name, None) for name in _PARTS))]
    client._closed = True
    try:
        # A task that began after the cached search is missing from it, so look once more.
        for _ in range(2):
            # Some tasks answer a cancellation by waiting for others, so it takes a few rounds.
            while tasks := [task for part in parts for task in _tasks_by_owner().get(id(part), ())]:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks, timeout=0.05)
            await asyncio.sleep(0)
    finally:
        network.detach()


def _tasks_by_owner() -> _Tasks:
    """The loop's tasks, by the id of the object whose method each one runs.

    Hundreds of producers may stop together, so the result is cached for one turn of the loop.
    """
    loop = asyncio.get_running_loop()
    if loop not in _found:
        _found[loop] = {}
        loop.call_soon(_found.pop, loop)
        for task in asyncio.all_tasks():
            if frame := getattr(task.get_coro(), "cr_frame", None):
                _found[loop].setdefault(id(frame.f_locals.get("self")), []).append(task)
    return _found[loop]
