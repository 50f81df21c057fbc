"""How far in time the input has been routed: what the merge of its partitions waits for."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from stream_miner.events.progress import AFTER_ALL, BEFORE_ALL, RouteProgress, Watermark

NewestCheckpoints = Mapping[int, RouteProgress]  # by input partition

_UNREAD = RouteProgress(position=0, bad_run=0)


class InputEnds(NamedTuple):
    """The high watermarks of the input's partitions at one moment.

    They include any open transaction, so the merge waits for it. Otherwise its events, and those
    after it, would be late when they came.
    """

    topic_id: str | None  # None if there is no such topic
    offsets: Sequence[int]


def watermarks_behind(ends: InputEnds, checkpoints: NewestCheckpoints) -> list[Watermark]:
    """The watermark of each partition that has not been routed to its end.

    A partition that has been is left out, and so holds nobody back.
    """
    return [
        Watermark(progress.merge_time, partition)
        for partition, end, progress in _against_ends(ends, checkpoints)
        if progress.position < end
    ]


def unrouted(ends: InputEnds, checkpoints: NewestCheckpoints) -> int:
    """About how many events are still to be routed."""
    return sum(
        max(0, end - progress.position) for _, end, progress in _against_ends(ends, checkpoints)
    )


def _against_ends(
    ends: InputEnds, checkpoints: NewestCheckpoints
) -> Iterator[tuple[int, int, RouteProgress]]:
    for partition, end in enumerate(ends.offsets):
        progress = checkpoints.get(partition, _UNREAD)
        yield partition, end, progress if progress.topic_id in ("", ends.topic_id) else _UNREAD


def routed_watermark(ends: InputEnds, checkpoints: NewestCheckpoints) -> Watermark:
    """All input up to here is in the routed log."""
    reached = (Watermark(progress.merge_time, source) for source, progress in checkpoints.items())
    return min([max(reached, default=BEFORE_ALL), *watermarks_behind(ends, checkpoints)])


def received_watermark(
    ends: InputEnds, checkpoints: NewestCheckpoints, partition: int, received: Mapping[int, int]
) -> Watermark:
    """How far a routed partition has all of its input, given the segments that it has read."""
    for source, progress in checkpoints.items():
        if progress.segments.get(partition, 0) > received.get(source, 0):
            return BEFORE_ALL  # a checkpoint tells nothing until its segments have come
    return min(watermarks_behind(ends, checkpoints), default=AFTER_ALL)
