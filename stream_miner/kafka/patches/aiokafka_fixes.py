"""What we change in aiokafka, or reach into it for. Only this and fetched.py touch it."""

import asyncio
import copy
import logging
import time
from typing import Any

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.consumer.fetcher import READ_UNCOMMITTED
from aiokafka.errors import KafkaError, NodeNotReadyError
from aiokafka.producer.transaction_manager import TransactionManager, TransactionState
from aiokafka.util import create_future

_random_node = AIOKafkaClient.get_random_node
_REPEAT_SECONDS = 10
_RETRYING = ("", ".consumer.fetcher", ".consumer.group_coordinator", ".producer.sender")


def install() -> None:
    AIOKafkaClient.get_random_node = _any_node
    # At DEBUG, aiokafka logs each request in full, the one with the SASL password included.
    logging.getLogger("aiokafka.conn").addFilter(lambda record: record.levelno > logging.DEBUG)
    # A command that sets up no logging prints our one message, without aiokafka's retries.
    logging.getLogger("aiokafka").addHandler(logging.NullHandler())
    for name in _RETRYING:
        logging.getLogger(f"aiokafka{name}").addFilter(_Repeats())
    logging.getLogger("asyncio").addFilter(_is_not_an_abandoned_request)


class _Repeats(logging.Filter):
    """While a broker is down, aiokafka says so at each retry: a hundred lines a second."""

    def __init__(self) -> None:
        super().__init__()
        self._quiet_until: dict[int, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        now = time.monotonic()
        if record.levelno >= logging.WARNING:
            if now < self._quiet_until.get(record.lineno, now):
                return False
            self._quiet_until[record.lineno] = now + _REPEAT_SECONDS
        return True


def _is_not_an_abandoned_request(record: logging.LogRecord) -> bool:
    """A call that passed its deadline can leave a request behind, to fail with nobody waiting."""
    error = record.exc_info[1] if record.exc_info else None
    return not (isinstance(error, KafkaError) and "never retrieved" in record.getMessage())


def _any_node(client: Any) -> Any:
    """A broker that is coming back can list no brokers at all. aiokafka asserts that it cannot."""
    node = _random_node(client)
    if node is None:
        raise NodeNotReadyError("the cluster lists no brokers")
    return node


class _Transactions(TransactionManager):  # type: ignore[misc]
    """Once a transaction has failed, every later call raises the error that it failed with.

    aiokafka would raise IllegalOperation or AssertionError, which look like faults of ours.
    """

    accumulator: Any
    _transaction_waiter: Any
    _failure: Exception | None = None

    def error_transaction(self, error: Exception) -> None:
        # A topic was denied. aiokafka would still send the waiting batches, in no transaction.
        self.accumulator.fail_all(error)
        self.accumulator._batches.clear()
        self.fatal_error(error)

    def fatal_error(self, error: Exception) -> None:
        self._failure = self._failure or error
        self._transaction_waiter = self._transaction_waiter or create_future()
        super().fatal_error(error)

    def is_in_transaction(self) -> bool:
        if self._failure:
            raise self._failure
        return bool(super().is_in_transaction())

    def _transition_to(self, target: TransactionState) -> None:
        if self._failure and target is not TransactionState.FATAL_ERROR:
            raise self._failure
        super()._transition_to(target)


def keep_failure(producer: AIOKafkaProducer) -> None:
    producer._txn_manager.__class__ = _Transactions
    producer._txn_manager.accumulator = producer._message_accumulator


async def high_watermarks(
    consumer: AIOKafkaConsumer, partitions: list[TopicPartition]
) -> dict[TopicPartition, int]:
    """Where each log ends. `end_offsets` would stop at the first transaction still open."""
    fetcher = copy.copy(consumer._fetcher)
    fetcher._isolation_level = READ_UNCOMMITTED
    return dict(await fetcher.end_offsets(partitions, consumer._request_timeout_ms))


async def abandon(client: Any) -> None:
    """End a client's tasks and connections without waiting for any broker."""
    network = getattr(client, "_client", None) or client.client
    names = ("_sender", "_message_accumulator", "_coordinator", "_fetcher")
    parts = [network, *filter(None, (getattr(client, name, None) for name in names))]
    client._closed = True
    # Some of its tasks answer a cancellation by waiting for others, so it takes a few rounds.
    while tasks := [task for task in asyncio.all_tasks() if _runs_method_of(task, parts)]:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=0.05)
    for connection in list(network._conns.values()):
        connection._on_close_cb = None
        if connection._writer is not None:
            connection._writer.transport.abort()
        connection.close()


def _runs_method_of(task: asyncio.Task[Any], owners: list[Any]) -> bool:
    frame = getattr(task.get_coro(), "cr_frame", None)
    return frame is not None and any(frame.f_locals.get("self") is owner for owner in owners)
