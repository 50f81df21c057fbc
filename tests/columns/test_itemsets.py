import pickle

import numpy as np
import pytest

from stream_miner.columns.itemsets import Itemsets
from stream_miner.columns.texts import Texts

NAMES = Texts(np.frombuffer(bytearray(b"abc spare room"), np.uint8), np.arange(4))
ITEMSETS = Itemsets(NAMES, np.arange(3, dtype=np.int32), np.arange(4), np.array([7, 8, 9]), 10)


@pytest.mark.parametrize(
    ("rows", "taken"),
    [([2, 0], "ca"), ([-1], "c"), ([], ""), (slice(2), "ab"), (ITEMSETS.counts > 7, "bc")],
)
def test_rows_are_taken_as_numpy_takes_them(rows, taken):
    expected = [((name,), 7 + "abc".index(name)) for name in taken]
    assert list(ITEMSETS.take(rows)) == expected


@pytest.mark.parametrize("row", [3, -4, 10**9, 2**32])
def test_a_row_that_does_not_exist_is_an_index_error(row):
    with pytest.raises(IndexError):
        ITEMSETS.take([row])


def test_a_pickle_holds_no_spare_memory():
    pickled = pickle.dumps(ITEMSETS)
    assert b"spare" not in pickled
    assert list(pickle.loads(pickled)) == list(ITEMSETS)
