"""The connections that all of a process's clients share, if they have the same settings.

aiokafka gives each client two connections to each broker, and a worker has a producer for each
partition. With the pool, the number of connections follows the requests that are under way.
"""

import asyncio
import random
from collections.abc import Coroutine, Hashable, Iterable
from contextlib import suppress
from typing import Any, ClassVar

from aiokafka.conn import collect_hosts
from aiokafka.errors import KafkaConnectionError, KafkaError
from aiokafka.protocol.metadata import MetadataRequest

from stream_miner.kafka.patches.connections import Endpoint
from stream_miner.kafka.patches.pacing import ConnectionPace
from stream_miner.kafka.patches.throttling import Throttles
from stream_miner.monitoring import silence

CONNECTIONS = 256  # divided among the brokers; each consumer may add a few
PROBE_SECONDS = 5.0
PROBE_INTERVAL = 30.0
_FEWEST_A_BROKER, _MOST_A_BROKER = 4, 32
_HEDGE_SECONDS = 0.3
_RANKS = {True: 0, None: 1, False: 2}


def hosts_and_ports(addresses: list[str]) -> list[tuple[str, int]]:
    return [(host, port) for host, port, _ in collect_hosts(addresses, randomize=False)]


def ignore_failure(done: asyncio.Future[Any]) -> None:
    """A callback for a future that nobody may await. It keeps asyncio from logging its error."""
    if not done.cancelled():
        done.exception()


def best_first(endpoints: Iterable[Endpoint]) -> list[Endpoint]:
    """Those that answer, those not tried, then those that have failed: each in random order."""
    return sorted(set(endpoints), key=lambda each: (_RANKS[each.answers], random.random()))


class ConnectionPool:
    _in_use: ClassVar[dict[Hashable, "ConnectionPool"]] = {}

    def __init__(self, key: Hashable, addresses: list[str], options: dict[str, Any]) -> None:
        self._key, self.options = key, options
        self.pace, self.throttles = ConnectionPace(self._count_open), Throttles()
        self._users = 0
        self._endpoints: dict[tuple[str, int], Endpoint] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._reached = False
        self.configured = [
            self.endpoint(host, port, len(addresses)) for host, port in hosts_and_ports(addresses)
        ]

    @classmethod
    def join(cls, addresses: list[str], options: dict[str, Any]) -> "ConnectionPool":
        """`options` are those of a connection. Call `leave` once for each call of this."""
        key = asyncio.get_running_loop(), tuple(addresses), tuple(options.items())
        if key not in cls._in_use:
            cls._in_use[key] = cls(key, addresses, options)
        cls._in_use[key]._users += 1
        return cls._in_use[key]

    def leave(self) -> None:
        self._users -= 1
        if not self._users:
            del self._in_use[self._key]
            for task in self._tasks:
                task.cancel()
            for endpoint in self._endpoints.values():
                endpoint.close()

    def endpoint(self, host: str, port: int, brokers: int) -> Endpoint:
        if (host, port) not in self._endpoints:
            limit = max(_FEWEST_A_BROKER, min(_MOST_A_BROKER, CONNECTIONS // brokers))
            self._endpoints[host, port] = Endpoint(host, port, limit, self)
        return self._endpoints[host, port]

    def _count_open(self) -> int:
        return sum(endpoint.count_open() for endpoint in self._endpoints.values())

    async def ask_any(self, endpoints: Iterable[Endpoint], request: Any, seconds: float) -> Any:
        """The first reply. Another broker is asked as soon as one fails or is slow to answer."""
        unasked = best_first(endpoints)
        asked: set[asyncio.Task[Any]] = set()
        while unasked or asked:
            if unasked:
                asked.add(self.start(unasked.pop(0).send(request, seconds)))
            patience = _HEDGE_SECONDS if unasked else None
            done, asked = await asyncio.wait(asked, timeout=patience, return_when="FIRST_COMPLETED")
            for task in done:
                if not task.cancelled() and not task.exception():
                    return task.result()
        raise KafkaConnectionError("no broker answers")

    def report(self, endpoint: Endpoint, failure: str | None) -> None:
        if failure is None:
            silence.note_answer(endpoint.address)
            if not self._reached:
                self._reached = True
                for each in self.configured:
                    self.start(self._keep_probing(each))
        elif self._reached:  # before any answer, the client's failure to start reports it
            silence.note_silence(endpoint.address, failure, configured=endpoint in self.configured)

    async def _keep_probing(self, endpoint: Endpoint) -> None:
        """Requests avoid an address that is silent, so nothing else would keep track of it."""
        if endpoint.answers is not None:
            await asyncio.sleep(PROBE_INTERVAL if endpoint.answers else PROBE_SECONDS / 10)
        while True:
            try:
                with suppress(KafkaError):  # the endpoint reports a failure to connect
                    async with asyncio.timeout(PROBE_SECONDS):
                        await endpoint.send_now(MetadataRequest([]), 2 * PROBE_SECONDS)
            except TimeoutError:
                endpoint.fail(f"nothing came for {PROBE_SECONDS:g} s")
            await asyncio.sleep(PROBE_INTERVAL)

    def start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """A task that lasts no longer than the pool."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(ignore_failure)
        return task
