"""Dead letters: what was refused, where it came from, and why. See docs/formats.md."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_miner.columns.baskets import Baskets
from stream_miner.events.input_events import event_values
from stream_miner.events.parts import Headers, Write, count_parts
from stream_miner.kafka.runtime.stage import Writes
from stream_miner.kafka.runtime.transaction import add
from stream_miner.window.windows import Windows
from stream_miner.worker.deployment import Deployment
from stream_miner.worker.salting import toggle_salt

_LONGEST_DETAIL = 300


class DeadLetter(NamedTuple):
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


def add_dead_letters(
    writes: Writes, dead_letters: list[DeadLetter], app: Deployment, topic: str, partition: int
) -> None:
    records = [
        w for letter in dead_letters for w in letter.writes(topic, partition, app.value_bytes)
    ]
    add(writes, app.kafka.dead_letters, partition % app.dead_letter_partitions, records)


def refusals(
    baskets: Baskets, refused: dict[int, str], offsets: list[int], known: Windows
) -> Iterator[DeadLetter]:
    """Dead letters for baskets that their windows refused.

    The mine agent does not have the original events, so each is written anew in the default shape.
    """
    taken, now = baskets.take(np.array(list(refused))), int(time.time() * 1000)
    # Take the salt out, since the route agent adds it again if the letter is replayed.
    toggle_salt(taken, known.settings)
    keys = taken.keys.to_list()
    columns = taken.key_numbers.tolist(), event_values(taken)
    for (row, detail), number, value in zip(refused.items(), *columns, strict=True):
        key = keys[number]
        reason = "window_full" if key in known else "too_many_keys"
        yield DeadLetter(reason, detail, offsets[row], now, key.encode(), value)


def _as_headers(notes: dict[str, object]) -> list[tuple[str, bytes]]:
    return [
        (f"stream-miner-{name}", str(note).encode(errors="backslashreplace"))
        for name, note in notes.items()
    ]
