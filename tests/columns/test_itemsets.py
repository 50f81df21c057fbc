import json
import pickle
import random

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


@pytest.mark.parametrize("names", [1, 64, 65, 4096, 4097, 13_000])
@pytest.mark.parametrize("most", [3, 2**62])
def test_items_are_spelt_in_order_of_code_point(names, most):
    rng = random.Random(names)
    words = [f"{rng.choice(['', 'é', 'Z', chr(0x1F600), 'a' * 20])}{n}" for n in range(names)]
    runs = [rng.sample(range(names), min(names, size)) for size in [names, *range(9)] * 3]
    counts = [rng.randint(1, most) for _ in runs]
    items = np.array([item for run in runs for item in run], np.int32)
    offsets = np.cumsum([0, *map(len, runs)])
    found = Itemsets(Texts.of(words), items, offsets, np.array(counts), most)
    spelt = [tuple(sorted(words[item] for item in run)) for run in runs]
    expected = list(zip(spelt, counts, strict=True))
    assert (found.tuples(), list(found)) == (spelt, expected)
    expected.sort(key=lambda each: (-each[1], len(each[0])))
    lines = map(json.loads, b"".join(found.json_lines(most_frequent_first=True)).splitlines())
    assert [(tuple(line["items"]), line["count"]) for line in lines] == expected


def test_a_pickle_holds_no_spare_memory():
    pickled = pickle.dumps(ITEMSETS)
    assert b"spare" not in pickled
    assert list(pickle.loads(pickled)) == list(ITEMSETS)
