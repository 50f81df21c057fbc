"""Ends a client at once. aiokafka's own `stop` can wait for ever on a dead broker."""

import asyncio
from typing import Any

from stream_miner.kafka.patches.network import network_of

_PARTS = ("_sender", "_message_accumulator", "_coordinator", "_fetcher")


async def abandon(client: Any) -> None:
    """End a client's tasks, and with them the requests that it has under way."""
    network = network_of(client)
    parts = [network, *filter(None, (getattr(client, name, None) for name in _PARTS))]
    client._closed = True
    try:
        # Some of its tasks answer a cancellation by waiting for others, so it takes a few rounds.
        while tasks := _tasks_of(parts):
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=0.05)
    finally:
        network.detach()


def _tasks_of(owners: list[Any]) -> list[asyncio.Task[Any]]:
    """The tasks that run a method of one of these objects."""
    identities = set(map(id, owners))
    return [
        task
        for task in asyncio.all_tasks()
        if (frame := getattr(task.get_coro(), "cr_frame", None))
        and id(frame.f_locals.get("self")) in identities
    ]
