"""Records that have been fetched for a partition, and wait for a transaction."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from operator import attrgetter

from stream_miner.kafka.patches.fetching import Fetched, KafkaRecord

BUDGET = 4 * 2**20  # of one transaction's input, in bytes
_RECORD_OVERHEAD = 32
_CHUNK = 2048  # records that are parsed at a time

_value = attrgetter("value")


class Slice:
    """One transaction's input, in chunks. Read it once, in any thread.

    Fetches are weighed as they were sent. Where they decompress to more than the budget, reading
    stops early, and leaves some of them `unread`.
    """

    def __init__(self, fetches: Iterable[Fetched], end: int) -> None:
        self.unread = deque(fetches)
        self._reached = self._end = end

    @property
    def position(self) -> int:
        """The offset after what has been read. Ask once reading is over."""
        return self._reached if self.unread else self._end

    def __iter__(self) -> Iterator[list[KafkaRecord]]:
        room = BUDGET
        while room > 0 and (chunk := self._next_chunk()):
            while (weight := _weight_of_records(chunk)) > BUDGET and len(chunk) > 1:
                self._put_back(chunk[len(chunk) // 2 :])
                del chunk[len(chunk) // 2 :]
            room -= weight
            self._reached = chunk[-1].offset + 1
            yield chunk

    def _next_chunk(self) -> list[KafkaRecord]:
        chunk: list[KafkaRecord] = []
        while self.unread and len(chunk) < _CHUNK:
            chunk += islice(self.unread[0].records, _CHUNK - len(chunk))
            if len(chunk) < _CHUNK:
                self.unread.popleft()
        return chunk

    def _put_back(self, records: list[KafkaRecord]) -> None:
        size = _weight_of_records(records)
        self.unread.appendleft(Fetched(iter(records), size, 0, records[-1].offset + 1))


class Backlog:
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
    return fetched.size + _RECORD_OVERHEAD * fetched.most


def _weight_of_records(records: list[KafkaRecord]) -> int:
    return sum(map(len, filter(None, map(_value, records)))) + _RECORD_OVERHEAD * len(records)
