"""JSON Lines from columns, without a Python object for each line."""

from collections.abc import Mapping

import msgspec
import numpy as np

from stream_miner.arrays.jit import Bytes, Floats, Ints, Longs, copy, kernel
from stream_miner.arrays.texts import Texts

_COMMA, _OPEN, _CLOSE = b",[]"


def json_numbers(numbers: Longs | Floats) -> Texts:
    """Each number as JSON, where infinity is null."""
    distinct, which = np.unique(numbers, return_inverse=True)
    listed = np.frombuffer(msgspec.json.encode(distinct.tolist()), np.uint8)[1:-1]
    commas = np.flatnonzero(listed == _COMMA)
    digits = listed[listed != _COMMA]
    offsets = np.concatenate([[0], commas - np.arange(len(commas)), [len(digits)]])
    return Texts(digits, offsets).take(which.astype(np.int32))


def json_strings(texts: Texts) -> Texts:
    return Texts.of(msgspec.json.encode(text).decode() for text in texts.to_list())


def json_arrays(elements: Texts, numbers: Ints, offsets: Longs) -> Texts:
    """An array for each run of `numbers`, of the JSON values that they stand for."""
    return Texts(*_arrays(elements.utf8, elements.offsets, numbers, offsets))


def json_lines(columns: Mapping[str, Texts]) -> memoryview:
    """An object a line, from columns of JSON values that are all as long."""
    first, *others = columns
    labels = Texts.of([f'{{"{first}":', *(f',"{name}":' for name in others), "}\n"])
    lengths = sum(np.diff(column.offsets) for column in columns.values()) + len(labels.utf8)
    cursors = np.cumsum(lengths) - lengths
    lines = np.empty(np.sum(lengths), np.uint8)
    nothing = Texts(lines[:0], np.zeros(len(cursors) + 1, np.int64))
    for index, column in enumerate([*columns.values(), nothing]):
        label = labels.utf8[labels.offsets[index] : labels.offsets[index + 1]]
        _append_field(lines, cursors, label, column.utf8, column.offsets)
    return lines.data


@kernel
def _arrays(utf8: Bytes, starts: Longs, numbers: Ints, offsets: Longs) -> tuple[Bytes, Longs]:
    room = 2 * len(offsets)
    for number in numbers:
        room += starts[number + 1] - starts[number] + 1
    text = np.empty(room, np.uint8)
    ends = np.zeros(len(offsets), np.int64)
    end = 0
    for row in range(len(offsets) - 1):
        text[end] = _OPEN
        end += 1
        for number in numbers[offsets[row] : offsets[row + 1]]:
            for index in range(starts[number], starts[number + 1]):
                text[np.uint64(end)] = utf8[np.uint64(index)]
                end += 1
            text[end] = _COMMA
            end += 1
        end -= text[end - 1] == _COMMA
        text[end] = _CLOSE
        end += 1
        ends[row + 1] = end
    return text[:end], ends


@kernel
def _append_field(lines: Bytes, cursors: Longs, label: Bytes, utf8: Bytes, starts: Longs) -> None:
    for row, cursor in enumerate(cursors):
        length = starts[row + 1] - starts[row]
        copy(lines[cursor:], label, len(label))
        copy(lines[cursor + len(label) :], utf8[starts[row] :], length)
        cursors[row] += len(label) + length
