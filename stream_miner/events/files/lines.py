"""One basket a line, its items split on spaces: the layout of the FIMI data sets."""

import logging
import re
from collections.abc import Iterator

import numpy as np

from stream_miner.arrays.dictionary import new_dictionary, number_of
from stream_miner.arrays.jit import Bytes, Ints, Longs, kernel
from stream_miner.arrays.packing import clean
from stream_miner.arrays.texts import Texts
from stream_miner.arrays.transactions import Transactions
from stream_miner.errors import InputError
from stream_miner.events.files.source import Source
from stream_miner.settings.files import FileSettings

_SPACE, _LINE_FEED, _RETURN = b" \n\r"
_BLANK = bytes(range(_SPACE + 1))
_OTHER_SPACES = re.compile(r"[^\S\r\n ]")

_log = logging.getLogger(__name__)


def read_lines(source: Source, settings: FileSettings) -> Iterator[Transactions]:
    first_line = 1
    for block in source.blocks(guess_encoding=True):
        if not block.isascii():
            block = _OTHER_SPACES.sub(" ", block.decode()).encode()
        utf8, name_offsets, items, offsets = _split(np.frombuffer(block + b"\n", np.uint8))
        names = Texts(utf8, name_offsets)
        if first_line == 1 and block.count(b",") > len(items) / 4:
            _log.warning("Splitting on spaces. To split on commas, give --layout baskets.")
        packed = clean(names, items, offsets, settings)
        for row, reason in packed.refused.items():
            filled = [
                number for number, line in enumerate(block.splitlines()) if line.strip(_BLANK)
            ]
            raise InputError(f"line {first_line + filled[row]}: {reason}")
        yield packed.transactions
        first_line += block.count(b"\n") or block.count(b"\r")


@kernel
def _split(text: Bytes) -> tuple[Bytes, Longs, Ints, Longs]:
    """The distinct words, and each line's by number. The text must end with a line feed."""
    names = new_dictionary()
    items = np.empty(len(text) // 2, np.int32)
    offsets = np.empty(len(text) // 2 + 1, np.int64)
    offsets[0] = words = lines = start = 0
    for end, byte in enumerate(text):
        if byte > _SPACE:
            continue
        if end > start:
            items[words] = number_of(names, text[start:end])
            words += 1
        start = end + 1
        if byte in (_LINE_FEED, _RETURN) and words > offsets[lines]:
            lines += 1
            offsets[lines] = words
    ends = names.offsets[: names.size + 1]
    return names.utf8[: ends[-1]], ends, items[:words], offsets[: lines + 1]
