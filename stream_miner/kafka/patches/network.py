"""Replaces the part of our clients that sends requests and keeps the cluster's metadata.

Unlike aiokafka's, it shares its connections, does not wait for a silent address while another
answers, never lets a broker create a topic, and does not retry in a tight loop while a topic is
missing.
"""

import asyncio
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaClient, errors
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.group import HeartbeatRequest
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.protocol.transaction import AddPartitionsToTxnRequest

from stream_miner.kafka.patches.connections import WAIT_AT_THE_BROKER, Endpoint
from stream_miner.kafka.patches.pool import ConnectionPool, best_first

_MISSING_SECONDS = 2.0  # brokers learn of a new topic one by one, so it may only seem missing
_REFRESH_SECONDS, _FRUITLESS_REFRESH_SECONDS = 0.1, 0.5  # the least time between two
_UNKNOWN_TOPIC = errors.UnknownTopicOrPartitionError.errno
# These skip the endpoint's queue: a long poll would block it, and a heartbeat must not be late. A
# consumer has at most one of each under way.
_NEVER_QUEUED = WAIT_AT_THE_BROKER | {HeartbeatRequest}


def network_of(client: Any) -> "Network":
    network: Network = getattr(client, "_client", None) or client.client
    return network


def use_pool(client: Any, addresses: list[str], options: dict[str, Any]) -> None:
    """Call before a consumer, producer or admin client starts."""
    network = network_of(client)
    network.__class__ = Network
    network.attach(ConnectionPool.join(addresses, options))


def missing_topics_error(names: Collection[str]) -> errors.KafkaError:
    return errors.UnknownTopicOrPartitionError(f"there is no topic {', '.join(sorted(names))}")


def _has_only_errors(fetched: Any) -> bool:
    partitions = [each for _, own in fetched.topics for each in own]
    has_errors = any(code for _, code, *_ in partitions)
    return has_errors and not any(records for *_, records in partitions)


class Network(AIOKafkaClient):  # type: ignore[misc]
    _sync_task: asyncio.Task[None] | None

    def attach(self, pool: ConnectionPool) -> None:
        self.on_missing: Callable[[set[str]], None] = lambda names: None
        self._pool, self._attached = pool, True
        self.throttles = pool.throttles
        self._transactional = False
        self._seconds = self._request_timeout_ms / 1000
        self._missing_since: dict[str, float] = {}
        self._refreshed: list[str] | None = []  # the topics that were last asked about
        self._refresh_at = 0.0

    def mark_transactional(self) -> None:
        self._transactional = True
        self._pool.pace.writers += 1

    def detach(self) -> None:
        if self._attached:
            self._attached = False
            self._pool.pace.writers -= self._transactional
            self._pool.leave()

    async def close(self) -> None:
        await super().close()
        self.detach()

    async def bootstrap(self) -> None:
        request = MetadataRequest([])
        reply = await self._pool.ask_any(self._pool.configured, request, self._seconds)
        self.cluster.update_metadata(reply)
        if not any(endpoint.answers for endpoint in self._listed()):
            with suppress(errors.KafkaError):  # this finds one for `get_random_node`
                await self._pool.ask_any(self._listed(), request, self._seconds)
        self._sync_task = asyncio.create_task(self._md_synchronizer())

    def get_random_node(self) -> int:
        if listed := self._listed():
            return listed[best_first(listed)[0]]
        # A broker that is starting can list no brokers, at which aiokafka's assertion fails.
        self.force_metadata_update()
        raise errors.NodeNotReadyError("the cluster lists no brokers")

    async def ready(self, node_id: int, *, group: int = 0) -> bool:
        try:
            await self._endpoint(node_id).check()
        except errors.NodeNotReadyError:
            self.force_metadata_update()
            return False
        return True

    async def send(self, node_id: int, request: Any, *, group: int = 0) -> Any:
        kind = type(request)
        if kind is MetadataRequest:
            request._allow_auto_topic_creation = False
        try:
            reply = await self._send_to(self._endpoint(node_id), request)
        except (errors.NodeNotReadyError, errors.KafkaConnectionError, TimeoutError) as error:
            self.force_metadata_update()
            if isinstance(error, TimeoutError):
                raise errors.RequestTimedOutError from error
            raise
        if kind is AddPartitionsToTxnRequest:
            # aiokafka would ask again for ever, and never learn that the topic is gone.
            for _, partitions in reply.errors:
                if any(code == _UNKNOWN_TOPIC for _, code in partitions):
                    self.force_metadata_update()
        return reply

    async def _send_to(self, endpoint: Endpoint, request: Any) -> Any:
        kind = type(request)
        # A transaction waits out a quota before it begins: once open, it might time out.
        if not (self._transactional and kind is ProduceRequest):
            await self.throttles.wait(kind, endpoint.address)
        send = endpoint.send_now if kind in _NEVER_QUEUED else endpoint.send
        if kind is FetchRequest and self._attached:
            # A consumer usually stops in the middle of a fetch. Cancelling it would close the
            # connection, so it is left to finish.
            reply = await asyncio.shield(self._pool.start(send(request, self._seconds)))
            # aiokafka would fetch again at once, and go on so until new metadata explains the
            # error.
            if _has_only_errors(reply):
                await asyncio.sleep(_REFRESH_SECONDS)
            return reply
        return await send(request, self._seconds)

    def _endpoint(self, node_id: int) -> Endpoint:
        broker = self.cluster.broker_metadata(node_id)
        if broker is None or not self._attached:
            raise errors.NodeNotReadyError(f"no connection to broker {node_id}")
        return self._pool.endpoint(broker.host, broker.port, len(self.cluster._brokers))

    def _listed(self) -> dict[Endpoint, int]:
        return {self._endpoint(node_id): node_id for node_id in self.cluster._brokers}

    async def _metadata_update(self, cluster_metadata: Any, topics: set[str] | None) -> bool:
        """For a client that uses no topic, aiokafka would ask about all that the cluster has."""
        if topics is not None and sorted(topics) == self._refreshed:
            await asyncio.sleep(self._refresh_at - time.monotonic())
        self._refreshed = None if topics is None else sorted(topics)
        request = MetadataRequest(self._refreshed, allow_auto_topic_creation=False)
        try:
            endpoints = [*self._listed(), *self._pool.configured]
            reply = await self._pool.ask_any(endpoints, request, self._seconds)
        except errors.KafkaError:
            reply = None
        if updated := bool(reply and reply.brokers):
            self._note_missing([name for code, name, *_ in reply.topics if code == _UNKNOWN_TOPIC])
            # aiokafka would log an error for each of those.
            reply.topics = [topic for topic in reply.topics if topic[0] != _UNKNOWN_TOPIC]
            cluster_metadata.update_metadata(reply)
        fruitless = self._missing_since or not updated
        pause = _FRUITLESS_REFRESH_SECONDS if fruitless else _REFRESH_SECONDS
        self._refresh_at = time.monotonic() + pause
        return updated

    def _note_missing(self, names: list[str]) -> None:
        now = time.monotonic()
        self._missing_since = {name: self._missing_since.get(name, now) for name in names}
        if missing := self._missing():
            self.on_missing(missing)

    def _missing(self) -> set[str]:
        before = time.monotonic() - _MISSING_SECONDS
        return {name for name, since in self._missing_since.items() if since < before}

    async def _wait_on_metadata(self, topic: str) -> Any:
        deadline = time.monotonic() + self._seconds
        while (partitions := self.cluster.partitions_for_topic(topic)) is None:
            if time.monotonic() > deadline:
                raise errors.KafkaTimeoutError(f"no broker describes the topic {topic}")
            self._topics.add(topic)
            await self.force_metadata_update()
            if topic in self.cluster.unauthorized_topics:
                raise errors.TopicAuthorizationFailedError(topic)
            if topic in self._missing():
                raise missing_topics_error([topic])
        return partitions
