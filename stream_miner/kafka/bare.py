"""Lets one consumer have records as aiokafka's parser makes them.

aiokafka copies each into a `ConsumerRecord` through three Python calls, which costs as much as
decoding its JSON. A bare record has `offset`, `timestamp`, `key`, `value` and `headers`.
"""

from typing import Any

from aiokafka.consumer.fetcher import FetchResult
from aiokafka.errors import CorruptRecordException

from stream_miner.errors import InputError

_getall = FetchResult.getall


def bare(key: bytes) -> bytes:
    """Give this as a consumer's `key_deserializer`. It must read committed, with `getmany`."""
    return key


def _getall_bare(result: Any, max_records: int | None = None) -> Any:
    fetch = result._partition_records
    if fetch is None or fetch._key_deserializer is not bare:
        return _getall(result, max_records)
    if not result.check_assignment(result._topic_partition):
        return []
    records: list[Any] = []
    while fetch._records.has_next():
        batch, start = fetch._records.next_batch(), fetch.next_fetch_offset
        if not batch.validate_crc():
            raise CorruptRecordException(f"Invalid CRC - {result._topic_partition}")
        if _is_committed_data(fetch, batch):
            # Only the first batch can begin before the position.
            whole = batch.base_offset >= start
            try:
                records += batch if whole else [each for each in batch if each.offset >= start]
            except UnicodeDecodeError:
                raise _bad_header(result._topic_partition, batch) from None
        fetch.next_fetch_offset = batch.next_offset
    result._update_position()
    # The unused generator refers back to the fetch, which would keep its bytes until a collection.
    result._partition_records = fetch._records_iterator = None
    return records


def _bad_header(where: Any, batch: Any) -> InputError:
    return InputError(
        f"a header's name is not UTF-8, which Kafka requires, in offsets {batch.base_offset} "
        f"to {batch.next_offset - 1} of partition {where.partition} of {where.topic}. Delete the "
        "records up to there, and start with --skip-lost-input"
    )


def _is_committed_data(fetch: Any, batch: Any) -> bool:
    fetch._consume_aborted_up_to(batch.base_offset)
    if batch.is_control_batch:
        if fetch._contains_abort_marker(batch):
            fetch._aborted_producers.discard(batch.producer_id)
        return False
    return not (batch.is_transactional and batch.producer_id in fetch._aborted_producers)


FetchResult.getall = _getall_bare
