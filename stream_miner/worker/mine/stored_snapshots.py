"""The newest snapshot of each key of a partition, from when it is read until it is loaded."""

import cramjam
import msgspec

from stream_miner.events.parts import Joiner, Stored, whole_in_one

_SMALL = 16 * 1024  # bytes
_PAGE = 256  # snapshots


class StoredSnapshots(Joiner):
    """Keeps small snapshots in compressed pages, since they mostly repeat one another.

    All partitions are read at once. As records, small snapshots would take more memory than the
    windows that they describe. They are quickest to read in the order of `names`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.written_at = 0  # the newest record's Kafka timestamp, in microseconds
        self._serials: dict[str, int] = {}  # each small snapshot's place in the pages
        self._pages: list[bytes] = []  # the full ones
        self._filling: list[bytes] = []
        self._in_use = [0]  # how many snapshots of each page are still the newest of their key
        self._opened: tuple[int, list[bytes]] = (-1, [])  # the page last read, with its number

    def add(self, record: Stored) -> str:
        value, name = record.value, whole_in_one(record)
        if name is None or not value or len(value) > _SMALL or name in self._parts:
            name = super().add(record)
            if (record.key or b"").startswith(b"1:"):
                self._forget_small(name)
            return name
        self._forget_small(name)
        self._serials[name] = len(self._pages) * _PAGE + len(self._filling)
        self._filling.append(value)
        self._in_use[-1] += 1
        if len(self._filling) == _PAGE:
            page = cramjam.zstd.compress(msgspec.msgpack.encode(self._filling), level=1)
            self._pages.append(bytes(page))
            self._filling = []
            self._in_use.append(0)
        return name

    def __contains__(self, name: str) -> bool:
        return name in self._serials or super().__contains__(name)

    def names(self) -> list[str]:
        return [*self._serials, *(name for name in self._parts if name not in self._serials)]

    def parts(self, name: str) -> int:
        return super().parts(name) if name in self._parts else int(name in self._serials)

    def whole(self, name: str) -> bytes | None:
        if name not in self._serials:
            return super().whole(name)
        page, place = divmod(self._serials[name], _PAGE)
        if page == len(self._pages):
            return self._filling[place]
        if page != self._opened[0]:
            self._opened = page, msgspec.msgpack.decode(cramjam.zstd.decompress(self._pages[page]))
        return self._opened[1][place]

    def forget(self, name: str) -> None:
        self._forget_small(name)
        self._parts.pop(name, None)

    def _forget_small(self, name: str) -> None:
        if name in self._serials:
            page = self._serials.pop(name) // _PAGE
            self._in_use[page] -= 1
            if not self._in_use[page] and page < len(self._pages):
                self._pages[page] = b""
