"""The merge's releases, kept for as long as a restore could need them.

The newest are part of the partition's checkpoint. Earlier ones fill pages in the progress topic.
A page that is no longer needed is written over, since a tombstone would be kept for a day.
"""

from collections import deque
from collections.abc import Mapping
from itertools import chain, count

from stream_miner.errors import MinerError
from stream_miner.events.progress import MergeProgress, Release, ReleasePage, Watermark

_PAGE_SIZE = 16


class ReleaseLog:
    def __init__(self, progress: MergeProgress, pages: Mapping[int, ReleasePage]) -> None:
        self.last = progress.last_release
        self._unpaged = list(progress.unpaged)
        self._page_ends = {slot: page.releases[-1].number for slot, page in pages.items()}
        stored = chain(self._unpaged, *(page.releases for page in pages.values()))
        self.needed = deque(
            sorted(each for each in stored if each.number >= progress.first_release)
        )
        numbers = [each.number for each in self.needed]
        if numbers != list(range(progress.first_release, self.last + 1)):
            raise MinerError(
                "the progress topic has lost records that tell the order of events. "
                "Restore it, or start again with `stream-miner reset`"
            )

    def record(self, position: int, watermark: Watermark) -> None:
        self.last += 1
        release = Release(self.last, position, watermark)
        self.needed.append(release)
        self._unpaged.append(release)

    def checkpoint(
        self, floor: int, received: dict[int, int]
    ) -> tuple[MergeProgress, dict[int, ReleasePage]]:
        """What to store when restores begin at `floor`: the progress, and pages by their slots."""
        while self.needed and self.needed[0].position <= floor:
            self.needed.popleft()
        first = self.needed[0].number if self.needed else self.last + 1
        self._unpaged = [each for each in self._unpaged if each.number >= first]
        pages = {}
        if len(self._unpaged) >= _PAGE_SIZE:
            slot = next(slot for slot in count() if self._page_ends.get(slot, 0) < first)
            pages[slot], self._page_ends[slot] = ReleasePage(self._unpaged), self.last
            self._unpaged = []
        return MergeProgress(dict(received), first, self.last, list(self._unpaged)), pages
