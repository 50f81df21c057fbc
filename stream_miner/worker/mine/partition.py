"""All that the mine agent keeps for one routed partition: the merge, and the windows behind it."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import msgspec

from stream_miner.events.progress import BEFORE_ALL, MineProgress, ReleasePage, Watermark
from stream_miner.events.routed import RoutedRecord
from stream_miner.worker.mine import restoring
from stream_miner.worker.mine.forgetting import ForgetRequests
from stream_miner.worker.mine.merge import Merge
from stream_miner.worker.mine.mined import Mined
from stream_miner.worker.mine.miner import Miner
from stream_miner.worker.mine.releases import ReleaseLog
from stream_miner.worker.watermarks import InputEnds, NewestCheckpoints, received_watermark


class Segments(Protocol):
    """The log's next records, in chunks."""

    def __iter__(self) -> Iterator[Sequence[RoutedRecord]]: ...
    @property
    def position(self) -> int:
        """The offset after them, once they have been read."""


class SegmentBatch(NamedTuple):
    partition: int
    segments: Segments
    ends: InputEnds | None  # as seen after the segments were fetched; None while closing
    checkpoints: NewestCheckpoints


class MinedBatch(NamedTuple):
    mined: Mined
    progress: MineProgress
    pages: dict[int, ReleasePage]
    oldest: int | None  # the Kafka timestamp of the oldest event, in milliseconds


class _Barrier(NamedTuple):
    """Says which input some held baskets have to wait for.

    Those up to the watermark `last` were read before the input ended at `ends`. So they wait only
    for the input before `ends`, however much has come since.
    """

    ends: InputEnds
    last: Watermark


class PartitionWindows:
    """Passes segments through the merge to the miner. One thread uses it at a time."""

    def __init__(
        self, number: int, miner: Miner, progress: MineProgress, pages: Mapping[int, ReleasePage]
    ) -> None:
        self.miner = miner
        self.merge = Merge(progress.merge.segments)
        self._number = number
        self._releases = ReleaseLog(progress.merge, pages)
        self._to_replay = deque(self._releases.needed)
        self._requests = ForgetRequests()
        self._snapshot_ends: set[int] | None = None
        self._barriers: list[_Barrier] = []  # the oldest that holds anything, and the newest
        miner.position, miner.clock = progress.position, progress.clock
        miner.release = self._releases.last

    def mine(self, batch: SegmentBatch) -> MinedBatch:
        records = [record for chunk in batch.segments for record in chunk]
        position = batch.segments.position
        if records:
            self.merge.decode(records)
            self.merge.read_to(position)
        if batch.ends is not None and self.miner.accepting:
            self._release(position, batch.ends, batch.checkpoints, has_new=bool(records))
        to_forget = self._requests.read(records)
        arrivals = self._requests.spared(self.merge.collect())
        mined = self.miner.mine(arrivals, position, batch.ends is None, to_forget)
        self._requests.discard_before(self.merge.floor(position))
        progress = self.miner.progress()
        floor = min(progress.floor, self.merge.floor(position))
        merged, pages = self._releases.checkpoint(floor, self.merge.received)
        progress = msgspec.structs.replace(progress, floor=floor, merge=merged)
        return MinedBatch(mined, progress, pages, self.merge.oldest)

    def can_release(self, topic_id: str | None, checkpoints: NewestCheckpoints) -> bool:
        """Whether `mine` would get on with what is held, even without new records."""
        first = self.merge.first()
        if first is None or not self.miner.accepting:
            return False
        if not self._barriers or self._barriers[-1].ends.topic_id != topic_id:
            return True
        return first <= self._watermark(checkpoints)

    def _release(
        self, position: int, ends: InputEnds, checkpoints: NewestCheckpoints, has_new: bool
    ) -> None:
        # Keep the oldest barrier until it is passed. Under steady traffic the input's ends keep
        # moving, so the newest might never be.
        standing = [each for each in self._barriers[:1] if each.ends.topic_id == ends.topic_id]
        if has_new or not standing:
            self._barriers = [*standing, _Barrier(ends, self.merge.last())]
        watermark = max(self._watermark(checkpoints), self.merge.carried if has_new else BEFORE_ALL)
        if self.merge.release(watermark, self._releases.last + 1):
            self._releases.record(position, watermark)
        self._barriers = [each for each in self._barriers if each.last > watermark]

    def _watermark(self, checkpoints: NewestCheckpoints) -> Watermark:
        return max(
            min(last, received_watermark(ends, checkpoints, self._number, self.merge.received))
            for ends, last in self._barriers
        )

    def replay(self, records: Sequence[RoutedRecord], loaded: restoring.Loaded) -> None:
        """Replay the log's next records in a restore. Call it last with no records, to finish."""
        end = records[-1].offset + 1 if records else self.miner.position
        if records:
            self.merge.decode(records)
            self._requests.read(records)
        # A snapshot ends at the end of a release. So the releases between two such ends can be
        # replayed together.
        if self._snapshot_ends is None:
            ends = (end for group in loaded.values() for end in group.ends.values())
            self._snapshot_ends = {release for _, release in ends}
        arrivals = []
        while self._to_replay and self._to_replay[0].position <= end:
            release = self._to_replay.popleft()
            self.merge.read_to(release.position)
            self.merge.release(release.watermark, release.number)
            if release.number in self._snapshot_ends:
                arrivals += self.merge.collect()
        self.merge.read_to(end)
        for each in self._requests.spared(arrivals + self.merge.collect()):
            restoring.replay_log(self.miner, loaded, each)
