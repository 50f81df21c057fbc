"""The connections to one address. A request borrows one, and gives it back with its reply.

A broker works on one request of a connection at a time, so none is sent behind another.
"""

import asyncio
import time
from collections import deque
from typing import Any, NamedTuple, Protocol

from aiokafka.errors import KafkaError, NodeNotReadyError
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.group import JoinGroupRequest, SyncGroupRequest
from aiokafka.protocol.metadata import MetadataRequest

from stream_miner.kafka.patches.login import LoginConnection
from stream_miner.kafka.patches.pacing import ConnectionPace
from stream_miner.kafka.patches.replies import SplittingConnection
from stream_miner.kafka.patches.throttling import Throttles

_CONNECT_SECONDS = 10.0
_RECONNECT_SECONDS = 0.1
_IDLE_MS = 120_000
WAIT_AT_THE_BROKER = frozenset({FetchRequest, JoinGroupRequest, SyncGroupRequest})


class Pool(Protocol):
    """What the endpoints of one pool share."""

    options: dict[str, Any]  # of a connection
    pace: ConnectionPace
    throttles: Throttles

    def report(self, endpoint: "Endpoint", failure: str | None) -> None:
        """Called with the cause of each failure to connect, and with None at an answer."""


class _Borrower(NamedTuple):
    loan: asyncio.Future["_Connection"]
    since: float


class Endpoint:
    """One broker's address, with its connections and the requests that wait for one."""

    def __init__(self, host: str, port: int, limit: int, pool: Pool) -> None:
        self.address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        self.answers: bool | None = None  # None until it has been tried
        self._host, self._port, self._pool = host, port, pool
        self._idle: list[_Connection] = []
        self._lent: set[_Connection] = set()
        self._held: set[_Connection] = set()  # borrowed ones that may be long in coming back
        self._turns = asyncio.Semaphore(limit)
        self._borrowers: deque[_Borrower] = deque()
        self._opener: asyncio.Task[None] | None = None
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
        connection = await self._borrow()
        connection._request_timeout = seconds
        if type(request) in WAIT_AT_THE_BROKER:
            self._held.add(connection)
        try:
            reply = await connection.send(request)
        except BaseException as error:
            connection.abort()  # the reply may never come, so it cannot be used again
            self._give_back(connection)
            if isinstance(error, TimeoutError):
                self.answers = False
                self._close_idle()  # they may be dead too, and each would cost another timeout
            raise
        if throttle := getattr(reply, "throttle_time_ms", 0) / 1000:
            self._pool.throttles.note(self.address, type(request), throttle)
            self._held.add(connection)  # the broker reads nothing from it meanwhile
            asyncio.get_running_loop().call_later(throttle, self._give_back, connection)
        else:
            self._give_back(connection)
        if not self.answers:
            self.answers = True
            self._pool.report(self, None)
        return reply

    async def check(self) -> None:
        """Raises `NodeNotReadyError` unless there is a connection, or one can be made."""
        if not self._lent:
            self._give_back(await self._borrow())

    def count_open(self) -> int:
        return len(self._lent) + sum(connection.connected() for connection in self._idle)

    def fail(self, cause: str) -> None:
        self.answers = False
        self._pool.report(self, cause)

    def close(self) -> None:
        self._closed = True
        if self._opener:
            self._opener.cancel()
        self._refuse_borrowers()
        self._close_idle()
        for connection in self._lent:
            connection.abort()

    async def _borrow(self) -> "_Connection":
        """Take the most recently used idle connection, so that spare ones stay idle and expire.

        If none is idle, wait for one to be given back or opened.
        """
        while self._idle:
            if (connection := self._idle.pop()).connected():
                self._lent.add(connection)
                return connection
            connection.abort()
        if self._closed or time.monotonic() < self._reconnect_at:
            raise self._not_ready()
        loan = asyncio.get_running_loop().create_future()
        self._borrowers.append(_Borrower(loan, time.monotonic()))
        if self._opener is None or self._opener.done():
            self._opener = asyncio.create_task(self._open_for_borrowers())
        try:
            lent: _Connection = await loan
        except asyncio.CancelledError:
            if not loan.cancelled() and not loan.exception():
                self._give_back(loan.result())
            raise
        return lent

    def _give_back(self, connection: "_Connection") -> None:
        self._lent.discard(connection)
        self._held.discard(connection)
        if self._closed or not connection.connected():
            connection.abort()
        elif self._has_borrowers():
            self._lent.add(connection)
            self._borrowers.popleft().loan.set_result(connection)
        else:
            self._idle.append(connection)

    def _has_borrowers(self) -> bool:
        while self._borrowers and self._borrowers[0].loan.cancelled():
            self._borrowers.popleft()
        return bool(self._borrowers)

    async def _open_for_borrowers(self) -> None:
        """Open them one at a time. Others come back meanwhile, so few new ones are needed."""
        pace = self._pool.pace
        while self._has_borrowers():
            delay = pace.delay(self._borrowers[0].since, len(self._lent) > len(self._held))
            if delay > 0:
                await asyncio.sleep(min(delay, _RECONNECT_SECONDS))
                continue
            attempt = pace.note_attempt()
            try:
                self._give_back(await _open(self._host, self._port, self._pool.options))
            except (OSError, KafkaError, UnicodeError) as error:
                pace.note_failure(attempt)
                self._reconnect_at = time.monotonic() + _RECONNECT_SECONDS
                self.fail(repr(error))
                self._refuse_borrowers()
            except Exception as error:
                self._refuse_borrowers(error)

    def _refuse_borrowers(self, error: Exception | None = None) -> None:
        while self._has_borrowers():
            self._borrowers.popleft().loan.set_exception(error or self._not_ready())

    def _not_ready(self) -> Any:
        return NodeNotReadyError(f"no connection to {self.address}")

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().abort()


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


class _Connection(LoginConnection, SplittingConnection):
    def abort(self) -> None:
        """Close without sending what is buffered, and without waiting for the broker."""
        if self._writer is not None:
            self._writer.transport.abort()
        self.close()
