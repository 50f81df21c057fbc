"""Finds the tombstones for a reset whose old table is not known, by asking the rows topic."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence

from stream_miner.events.rows import prefix_of_key, prefix_of_row
from stream_miner.worker.mine.publishing import PublishedRows

# Gives the record keys of the committed rows that have one of these prefixes.
ReadRows = Callable[[Collection[bytes]], Awaitable[Iterable[bytes]]]


class StaleRows:
    """Rows are grouped by `prefix_of_key`, since a long key is shortened in its rows."""

    def __init__(self, read: ReadRows) -> None:
        self._read = read
        # The rows of keys that will write nothing more before their next reset.
        self._held: dict[bytes, list[bytes]] = {}
        self._unmined: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._held)

    def hold(self, record_keys: Iterable[bytes]) -> None:
        """Delete these rows at their key's next reset, unless that writes them again."""
        for record_key in record_keys:
            self._held.setdefault(prefix_of_row(record_key), []).append(record_key)

    def note_unmined(self, keys: Collection[str]) -> None:
        """Call before each cut, with the keys whose published rows their windows cannot give."""
        self._unmined = set(keys)

    async def tombstones(self, published: Sequence[PublishedRows]) -> list[bytes]:
        """The record keys to delete after all the rows of one transaction."""
        unlisted = {key for each in published for key in each.unlisted}
        if not (unlisted or self._unmined or self._held):
            return []
        reset = {key for each in published for key in each.reset}
        unknown = unlisted | (reset & self._unmined)
        if any(prefix_of_key(key) not in self._held for key in unknown):
            await self._read_back(unknown | self._unmined)  # one read serves the later resets too
        stale = {
            key: set(self._held.pop(prefix))
            for key in reset
            if (prefix := prefix_of_key(key)) in self._held
        }
        return _not_rewritten(stale, published) if stale else []

    async def _read_back(self, keys: set[str]) -> None:
        prefixes = set(map(prefix_of_key, keys)) - self._held.keys()
        record_keys = await self._read(prefixes)
        self._held |= {prefix: [] for prefix in prefixes}
        self.hold(record_keys)


def _not_rewritten(stale: dict[str, set[bytes]], published: Sequence[PublishedRows]) -> list[bytes]:
    """The rows from before each key's last reset, less those that it has written since."""
    written: defaultdict[bytes, set[bytes]] = defaultdict(set)
    for each in published:
        for key in stale.keys() & each.reset:
            stale[key] |= written.pop(prefix_of_key(key), set())
        if not stale.keys().isdisjoint(each.keys):
            for record_key in map(str.encode, each.records.keys.to_list()):
                written[prefix_of_row(record_key)].add(record_key)
    return [row for key, rows in stale.items() for row in rows - written[prefix_of_key(key)]]
