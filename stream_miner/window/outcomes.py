"""What `Windows` says of a batch that it was given, and of the keys that it holds."""

from typing import NamedTuple

from stream_miner.jit.dialect import Bytes, Flags, Longs


class Intake(NamedTuple):
    late: int
    refused: dict[int, str]  # why, by row
    verdicts: Bytes  # by row: zero for a basket that was taken
    late_by_key: dict[str, int]


class Status(NamedTuple):
    keys: list[str]
    seq: Longs
    waiting: Longs
    size: Longs
    total: Longs
    limited: Flags
    work: Longs  # itemsets that the key's last search visited
    memory: int  # bytes


class WindowTotals(NamedTuple):
    size: int
    total: int
    limited: int
    memory: int
