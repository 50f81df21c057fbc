"""Makes our producers fail soon, and with the error that was the cause."""

from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.producer.message_accumulator import MessageAccumulator
from aiokafka.producer.transaction_manager import TransactionManager, TransactionState
from aiokafka.util import create_future

from stream_miner.kafka.patches.network import missing_topics_error, network_of
from stream_miner.kafka.patches.pool import ignore_failure


def fail_plainly(producer: AIOKafkaProducer) -> None:
    """Call once a producer has started."""
    accumulator, transactions = producer._message_accumulator, producer._txn_manager
    accumulator.__class__ = _Accumulator
    transactional = transactions is not None and transactions.transactional_id is not None
    if transactional:
        transactions.__class__ = _Transactions
        transactions.accumulator = accumulator
        network_of(producer).mark_transactional()

    def fail_if_waiting(missing: set[str]) -> None:
        if awaited := missing & {where.topic for where in accumulator._batches}:
            if transactional:
                transactions.error_transaction(missing_topics_error(awaited))
            else:
                _drop_batches(accumulator, missing_topics_error(awaited))

    network_of(producer).on_missing = fail_if_waiting


def _drop_batches(accumulator: Any, error: Exception) -> None:
    accumulator.fail_all(error)
    accumulator._batches.clear()


class _Accumulator(MessageAccumulator):  # type: ignore[misc]
    def fail_all(self, exception: Exception) -> None:
        """As aiokafka's, without the errors that asyncio would log for each unsent batch."""
        queued = [batch for batches in self._batches.values() for batch in batches]
        # A batch that awaits a retry has left this set, but its callback removes it once more.
        self._pending_batches.update(b for b in queued if b.retry_count and not b.future.done())
        super().fail_all(exception)
        for batch in queued:
            batch._drain_waiter.add_done_callback(ignore_failure)


class _Transactions(TransactionManager):  # type: ignore[misc]
    """Once a transaction has failed, every later call raises the error that it failed with.

    aiokafka would raise IllegalOperation or AssertionError, which look like faults of ours.
    """

    accumulator: Any
    _transaction_waiter: Any
    _failure: Exception | None = None

    def error_transaction(self, error: Exception) -> None:
        # A topic is denied or missing. aiokafka would still send the batches, in no transaction.
        _drop_batches(self.accumulator, error)
        self.fatal_error(error)

    def fatal_error(self, error: Exception) -> None:
        self._failure = self._failure or error
        self._transaction_waiter = self._transaction_waiter or create_future()
        super().fatal_error(error)
        self._transaction_waiter.exception()  # or asyncio logs it as never retrieved

    def is_in_transaction(self) -> bool:
        if self._failure:
            raise self._failure
        return bool(super().is_in_transaction())

    def _transition_to(self, target: TransactionState) -> None:
        if self._failure and target is not TransactionState.FATAL_ERROR:
            raise self._failure
        super()._transition_to(target)
