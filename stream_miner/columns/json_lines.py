"""JSON Lines from columns, without a Python object for each line."""

from collections.abc import Mapping

import msgspec
import numpy as np

from stream_miner.columns.json_text import put
from stream_miner.columns.texts import Texts
from stream_miner.jit.dialect import Bytes, Floats, Longs, kernel

_COMMA = ord(",")


def _as_json(numbers: Longs | Floats) -> Texts:
    """Each number as JSON, where infinity is null."""
    distinct, which = np.unique(numbers, return_inverse=True)
    listed = np.frombuffer(msgspec.json.encode(distinct.tolist()), np.uint8)[1:-1]
    commas = np.flatnonzero(listed == _COMMA)
    digits = listed[listed != _COMMA]
    offsets = np.concatenate([[0], commas - np.arange(len(commas)), [len(digits)]])
    return Texts(digits, offsets).take(which.astype(np.int32))


def json_lines(arrays: Mapping[str, Texts], numbers: Mapping[str, Longs | Floats]) -> memoryview:
    """An object a line: first some arrays, each given without its brackets, then some numbers."""
    fields = [f'"{name}":[%]' for name in arrays] + [f'"{name}":%' for name in numbers]
    labels = Texts.of(("{" + ",".join(fields) + "}\n").split("%"))
    columns = [*arrays.values(), *map(_as_json, numbers.values())]
    lengths = np.sum([np.diff(column.offsets) for column in columns], 0) + len(labels.utf8)
    cursors = np.cumsum(lengths) - lengths
    lines = np.empty(lengths.sum(), np.uint8)
    nothing = Texts(lines[:0], np.zeros(len(cursors) + 1, np.int64))
    for index, column in enumerate([*columns, nothing]):
        label = labels.utf8[labels.offsets[index] : labels.offsets[index + 1]]
        _append_field(lines, cursors, label, column.utf8, column.offsets)
    return lines.data


@kernel
def _append_field(lines: Bytes, cursors: Longs, label: Bytes, utf8: Bytes, starts: Longs) -> None:
    for row, cursor in enumerate(cursors):
        value = utf8[starts[row] : starts[row + 1]]
        cursors[row] = put(lines, put(lines, cursor, label), value)
