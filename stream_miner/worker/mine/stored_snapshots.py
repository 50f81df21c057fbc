"""The newest snapshot of each key of a partition, from when it is read until it is loaded."""

import zlib

from stream_miner.events.parts import Joiner, Stored

_SMALL = 1024  # bytes
_WINDOW_BITS = 11  # enough for the example and one small value, and quick to set up


class StoredSnapshots(Joiner):
    """Keeps small snapshots compressed, against the first of them, which they mostly repeat.

    All partitions are read at once. As records, small snapshots would take more memory than the
    windows that they describe.
    """

    def __init__(self) -> None:
        super().__init__()
        self.written_at = 0  # the newest record's Kafka timestamp, in microseconds
        self._small: dict[str, bytes] = {}
        self._example = b""

    def add(self, record: Stored) -> str:
        name = super().add(record)
        if (record.key or b"").startswith(b"1:"):
            self._small.pop(name, None)
            if len(record.value or b"") <= _SMALL and super().parts(name) == 1:
                self._compress(name)
        return name

    def _compress(self, name: str) -> None:
        if value := super().whole(name):
            self._example = self._example or value
            deflater = zlib.compressobj(1, wbits=-_WINDOW_BITS, memLevel=1, zdict=self._example)
            self._small[name] = deflater.compress(value) + deflater.flush()
            super().forget(name)

    def __contains__(self, name: str) -> bool:
        return name in self._small or super().__contains__(name)

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self._small, *super().names()]))

    def parts(self, name: str) -> int:
        return max(super().parts(name), int(name in self._small))

    def whole(self, name: str) -> bytes | None:
        if name not in self._small:
            return super().whole(name)
        return zlib.decompressobj(-_WINDOW_BITS, self._example).decompress(self._small[name])

    def forget(self, name: str) -> None:
        self._small.pop(name, None)
        super().forget(name)
