"""Dead letters: what was refused, where it came from, and why. See docs/formats.md."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from stream_miner.arrays.transactions import NO_TIME, Transactions
from stream_miner.events.parts import Headers, Write, count_parts
from stream_miner.window.windows import Windows

_LONGEST_DETAIL = 300


class Letter(NamedTuple):
    reason: str
    detail: str
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers = ()

    def writes(self, topic: str, partition: int, max_bytes: int) -> list[Write]:
        """One record, or several if the value is too large for one."""
        notes: dict[str, object] = {
            "reason": self.reason,
            "detail": self.detail[:_LONGEST_DETAIL],
            "topic": topic,
            "partition": partition,
            "offset": self.offset,
            "timestamp": self.timestamp,
        }
        key, headers, value = self.key, self.headers, self.value
        envelope = len(key or b"") + sum(4 * len(n) + len(v or b"") + 10 for n, v in headers)
        if envelope > max_bytes // 4:
            key, headers, notes["omitted"] = None, (), "key,headers"
        size = max_bytes // 2
        notes["parts"] = parts = count_parts(len(value or b""), size)
        return [
            Write(
                key,
                value and value[index * size : (index + 1) * size],
                [*headers, *_as_headers({**notes, "part": index + 1})],
            )
            for index in range(parts)
        ]


def refusals(
    transactions: Transactions, refused: dict[int, str], offsets: list[int], known: Windows
) -> Iterator[Letter]:
    """Letters for rows that no window took, in the default shape: their own bytes are gone."""
    taken, now = transactions.take(np.array(list(refused))), int(time.time() * 1000)
    keys = taken.keys.to_list()
    columns = taken.key_numbers.tolist(), taken.times.tolist(), taken.baskets()
    for (row, detail), number, micros, items in zip(refused.items(), *columns, strict=True):
        key = keys[number]
        event = {"items": items} if micros == NO_TIME else {"items": items, "time": micros}
        reason = "window_full" if key in known else "too_many_keys"
        yield Letter(reason, detail, offsets[row], now, key.encode(), msgspec.json.encode(event))


def _as_headers(notes: dict[str, object]) -> list[tuple[str, bytes]]:
    return [
        (f"stream-miner-{name}", str(note).encode(errors="backslashreplace"))
        for name, note in notes.items()
    ]
