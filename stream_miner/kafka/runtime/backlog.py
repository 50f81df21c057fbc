"""Records that have been fetched for a partition, and wait for a transaction."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any

from stream_miner.kafka.patches.fetching import Fetched, KafkaRecord
from stream_miner.kafka.patches.parsing import Part
from stream_miner.kafka.record_batches import RecordBatches

BUDGET = 8 * 2**20  # of one transaction's input, in bytes
_RECORD_OVERHEAD = 32

_value = attrgetter("value")


class Slice:
    """One transaction's input, in chunks. Read it once, in any thread.

    Its fetches were chosen by their compressed size. If they decompress to more than the budget,
    reading stops early and leaves the rest in `unread`.
    """

    def __init__(self, fetches: Iterable[Fetched], end: int) -> None:
        self.unread = deque(fetches)
        self._reached = self._end = end

    @property
    def position(self) -> int:
        """The offset after what has been read. Ask once reading is over."""
        return self._reached if self.unread else self._end

    def __iter__(self) -> Iterator[Sequence[Any]]:
        """Whole batches that follow each other come as one chunk, to be read as columns."""
        room, whole = BUDGET, []
        while room > 0 and (part := self._next_part()) is not None:
            if isinstance(part, RecordBatches):
                whole += part.batches
                room -= part.size + _RECORD_OVERHEAD * len(part)
                self._reached = part.end
            elif part:
                if whole:
                    yield RecordBatches(whole)
                    whole = []
                room -= self._trim(part)
                self._reached = part[-1].offset + 1
                yield part
        if whole:
            yield RecordBatches(whole)

    def _next_part(self) -> Part | None:
        while self.unread:
            if (part := next(self.unread[0].parts, None)) is not None:
                return part
            self.unread.popleft()
        return None

    def _trim(self, records: list[KafkaRecord]) -> int:
        """Put back the later half until the rest fits the budget, and return its weight."""
        while (weight := _weight_of_records(records)) > BUDGET and len(records) > 1:
            later = records[len(records) // 2 :]
            del records[len(records) // 2 :]
            size, end = _weight_of_records(later), later[-1].offset + 1
            self.unread.appendleft(Fetched(iter([later]), size, 0, end))
        return weight


class Backlog:
    """Its weight estimates the memory that it needs: bytes, plus an overhead for each record."""

    def __init__(self, position: int) -> None:
        self.end = position  # the next offset to fetch, which may lie past transaction markers
        self.limit = BUDGET  # the weight at which it is full
        self._fetches: deque[Fetched] = deque()
        self._weight = 0

    def __bool__(self) -> bool:
        return bool(self._fetches)

    @property
    def full(self) -> bool:
        return self._weight >= self.limit

    def add(self, fetched: Fetched) -> None:
        self._fetches.append(fetched)
        self._weight += _weight_as_sent(fetched)
        self.end = fetched.end

    def take(self) -> Slice:
        fetches, weight = [], 0
        while self._fetches and weight < BUDGET:
            fetches.append(self._fetches.popleft())
            weight += _weight_as_sent(fetches[-1])
        self._weight -= weight
        return Slice(fetches, fetches[-1].end if self._fetches else self.end)

    def put_back(self, taken: Slice) -> None:
        """Keep what was not read of a slice."""
        self._fetches.extendleft(reversed(taken.unread))
        self._weight += sum(map(_weight_as_sent, taken.unread))


def _weight_as_sent(fetched: Fetched) -> int:
    return fetched.size + _RECORD_OVERHEAD * fetched.most_records


def _weight_of_records(records: list[KafkaRecord]) -> int:
    return sum(map(len, filter(None, map(_value, records)))) + _RECORD_OVERHEAD * len(records)
