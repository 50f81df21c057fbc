"""The counts on the FIMI data sets that LCM and pyfim agree on."""

from functools import lru_cache

import numpy as np
import pytest

from batch.negfin.mining import count_itemsets, mine_baskets
from stream_miner.files.reading import read_all
from stream_miner.settings.files import FileSettings
from stream_miner.settings.mining import MineSettings
from tests.benchmarks.batch_data import file_of
from tests.benchmarks.batch_rows import GROWN_ROWS, KINDS, ROWS
from tests.support import data_file


@lru_cache(1)
def baskets_of(name):
    return read_all(str(data_file(f"fimi/{name}.dat")), FileSettings())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("row", ROWS, ids=str)
def test_counts(row, kind):
    baskets, expected = baskets_of(row.data), getattr(row, kind)
    settings = MineSettings(min_support=row.support, kind=kind)
    assert settings.count_for(len(baskets)) == row.min_count
    assert count_itemsets(baskets, settings) == expected
    if expected < 1_000_000:
        listed = mine_baskets(baskets, settings)
        assert len(listed) == expected
        assert_counted_right(listed.take(range(0, expected, expected // 20)), baskets)


def test_counts_of_dense_data_with_many_distinct_rows(tmp_path):
    row = GROWN_ROWS[0]
    path = file_of(row.data, tmp_path)
    lines = path.read_text().splitlines()
    assert len(set(lines)) > 0.9 * len(lines)
    baskets = read_all(str(path), FileSettings())
    for kind in KINDS:
        listed = mine_baskets(baskets, MineSettings(min_count=row.min_count, kind=kind))
        assert len(listed) == getattr(row, kind)
        assert_counted_right(listed.take(range(0, len(listed), len(listed) // 20)), baskets)


def assert_counted_right(itemsets, baskets):
    for row, count in enumerate(itemsets.counts):
        items = itemsets.items[itemsets.offsets[row] : itemsets.offsets[row + 1]]
        wanted = np.zeros(baskets.names.size, np.int32)
        wanted[items] = 1
        held = np.add.reduceat(wanted[baskets.items], baskets.offsets[:-1])
        assert np.count_nonzero(held == len(items)) == count


def test_top_needs_no_threshold_on_dense_data():
    chess = baskets_of("chess")
    top = mine_baskets(chess, MineSettings(min_count=1, top=98392))
    assert top.digest() == mine_baskets(chess, MineSettings(min_count=1918)).digest()
