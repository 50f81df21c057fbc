"""Texts as JSON strings, spelt as change messages spell them."""

import numpy as np

from stream_miner.columns.json_text import quoted_lists
from stream_miner.columns.texts import Texts
from stream_miner.jit.dialect import Longs


def quoted(texts: Texts) -> Texts:
    each = np.arange(texts.size, dtype=np.int32)
    return Texts(*quoted_lists(*texts, each, np.arange(len(each) + 1), each))


def quoted_widths(texts: Texts) -> Longs:
    """The bytes that each text takes in a JSON list, with its comma."""
    return np.diff(quoted(texts).offsets) + 1
