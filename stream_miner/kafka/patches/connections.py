"""The connections to one address. A request borrows one, and gives it back with its reply.

A broker works on one request of a connection at a time, so none is sent behind another.
"""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from aiokafka.errors import KafkaError, NodeNotReadyError
from aiokafka.protocol.metadata import MetadataRequest

from stream_miner.kafka.patches.login import LoginConnection

_CONNECT_SECONDS = 10.0
_RECONNECT_SECONDS = 0.1
_IDLE_MS = 120_000


class Endpoint:
    def __init__(
        self,
        host: str,
        port: int,
        options: dict[str, Any],
        limit: int,
        report: Callable[["Endpoint", str | None], None],
    ) -> None:
        """`report` is given the cause of each failure to connect, and None once it answers."""
        self.address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        self.answers: bool | None = None  # None until it has been tried
        self._host, self._port, self._options, self._report = host, port, options, report
        self._idle: list[_Connection] = []
        self._lent: set[_Connection] = set()
        self._turns = asyncio.Semaphore(limit)
        self._connecting = asyncio.Lock()
        self._reconnect_at = 0.0
        self._closed = False

    async def send(self, request: Any, seconds: float) -> Any:
        """Send a request once fewer than `limit` others are under way."""
        if self._turns.locked():
            async with asyncio.timeout(seconds):
                await self._turns.acquire()
        else:
            await self._turns.acquire()
        try:
            return await self.send_now(request, seconds)
        finally:
            self._turns.release()

    async def send_now(self, request: Any, seconds: float) -> Any:
        connection = self._take_idle() or await self._connect()
        connection._request_timeout = seconds
        self._lent.add(connection)
        try:
            reply = await connection.send(request)
        except BaseException as error:
            connection.abort()  # its reply may never come
            if isinstance(error, TimeoutError):
                self.answers = False
                self._close_idle()  # each of them might cost another timeout
            raise
        finally:
            self._lent.discard(connection)
        self._idle.append(connection)
        if not self.answers:
            self.answers = True
            self._report(self, None)
        return reply

    async def check(self) -> None:
        """Raises `NodeNotReadyError` unless there is a connection, or one can be made."""
        if not self._lent:
            self._idle.append(self._take_idle() or await self._connect())

    def fail(self, cause: str) -> None:
        self.answers = False
        self._report(self, cause)

    def close(self) -> None:
        self._closed = True
        self._close_idle()
        for connection in self._lent:
            connection.abort()

    def _take_idle(self) -> "_Connection | None":
        """The one that was used last, so that those which a burst left over expire."""
        while self._idle:
            if (connection := self._idle.pop()).connected():
                return connection
            connection.abort()
        return None

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().abort()

    async def _connect(self) -> "_Connection":
        # One at a time: meanwhile others come back, and most who wait here need no new one.
        async with self._connecting:
            if connection := self._take_idle():
                return connection
            if not self._closed and time.monotonic() >= self._reconnect_at:
                try:
                    connection = await _open(self._host, self._port, self._options)
                except (OSError, KafkaError, UnicodeError) as error:
                    self._reconnect_at = time.monotonic() + _RECONNECT_SECONDS
                    self.fail(repr(error))
                else:
                    if not self._closed:
                        return connection
                    connection.abort()
            raise NodeNotReadyError(f"no connection to {self.address}")


async def try_once(host: str, port: int, options: dict[str, Any]) -> None:
    """Make one request on a connection of its own, and raise whatever goes wrong."""
    connection = await _open(host, port, options)
    try:
        await connection.send(MetadataRequest([]))
    finally:
        connection.abort()


async def _open(host: str, port: int, options: dict[str, Any]) -> "_Connection":
    timeouts = {"request_timeout_ms": _CONNECT_SECONDS * 1000, "max_idle_ms": _IDLE_MS}
    connection = _Connection(host, port, **timeouts, **options)
    await connection.connect()
    return connection


class _Connection(LoginConnection):
    def abort(self) -> None:
        """Close without sending what is buffered, and without waiting for the broker."""
        if self._writer is not None:
            self._writer.transport.abort()
        self.close()
