"""Cuts a connection's bytes into replies as they come.

aiokafka would gather them in asyncio's stream buffer. For a fetch of megabytes, that costs one more
copy, and a task that wakes for every piece.
"""

import asyncio
import weakref
from collections.abc import Callable

from aiokafka.conn import AIOKafkaConnection

_LENGTH_BYTES = 4


class ReplySplitter:
    """On the wire, each reply follows its length."""

    def __init__(self, take: Callable[[bytes], None]) -> None:
        self._take = take
        self._pieces: list[memoryview] = []
        self._in_reply, self._lacking = False, _LENGTH_BYTES

    def feed(self, data: bytes) -> None:
        rest = memoryview(data)
        while len(rest) >= self._lacking:
            whole, rest = b"".join([*self._pieces, rest[: self._lacking]]), rest[self._lacking :]
            self._pieces.clear()
            if self._in_reply:
                self._in_reply, self._lacking = False, _LENGTH_BYTES
                self._take(whole)
            else:
                self._in_reply, self._lacking = True, int.from_bytes(whole)
        if rest:
            self._pieces.append(rest)
            self._lacking -= len(rest)


class SplittingConnection(AIOKafkaConnection):  # type: ignore[misc]
    def _create_reader_task(self) -> asyncio.Task[None]:
        """aiokafka's task gets no bytes, but still closes the connection at an error or its end."""
        this = weakref.ref(self)  # so that a connection that nobody holds is closed

        def take(reply: bytes) -> None:
            connection = this()
            if connection and connection._reader and not connection._reader.exception():
                try:
                    connection._handle_frame(reply)
                except Exception as error:
                    connection._reader.set_exception(error)

        self._reader.feed_data = ReplySplitter(take).feed
        task: asyncio.Task[None] = super()._create_reader_task()
        return task
