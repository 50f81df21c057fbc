"""The headers of a record in the routed log, whose value is a segment. See docs/formats.md."""

from typing import NamedTuple, Protocol

from stream_miner.errors import MinerError
from stream_miner.events.parts import Headers
from stream_miner.events.progress import Watermark


class RoutedRecord(Protocol):
    @property
    def offset(self) -> int: ...
    @property
    def timestamp(self) -> int: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def headers(self) -> Headers: ...


class SegmentSource(NamedTuple):
    """Where a segment came from, and what the route agent knew when it wrote it."""

    partition: int  # of the input
    number: int  # counts that partition's segments in this routed partition, from 1
    watermark: Watermark  # all input up to here lies earlier in the routed log


def segment_headers(source: SegmentSource, oldest: int) -> Headers:
    """`oldest` is the Kafka timestamp of the first event of the segment's commit."""
    numbers = source.partition, source.number, *source.watermark
    return [("oldest", b"%d" % oldest), ("source", b"%d %d %d %d" % numbers)]


def read_segment_headers(headers: Headers) -> tuple[SegmentSource | None, int | None]:
    """The source, which a segment of format 1 does not have, and the oldest timestamp."""
    found = dict(headers)
    try:
        oldest = int(found["oldest"]) if "oldest" in found else None
        if "source" not in found:
            return None, oldest
        partition, number, time, tie = map(int, found["source"].split())
    except (ValueError, TypeError, AttributeError):
        raise MinerError("a segment's headers are damaged") from None
    return SegmentSource(partition, number, Watermark(time, tie)), oldest
