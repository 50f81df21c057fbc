"""Hit rates on public data. Each bar is a little under its figure, to allow for other draws."""

import pytest

from batch.suggestions.evaluation import evaluate
from stream_miner.files.reading import read_all
from stream_miner.settings.files import FileSettings
from tests.benchmarks.suggestions import PARTNERS, online_retail, retail_rates
from tests.support import data_file


def test_online_retail():
    rates = retail_rates(online_retail())
    for new_items, least in ((True, (0.127, 0.325)), (False, (0.131, 0.335))):
        ours, cosine = rates[new_items, "stream-miner"], rates[new_items, "cosine"]
        for rate, peer, bar in zip(ours[:2], cosine[:2], least, strict=True):
            assert rate >= bar > peer


@pytest.mark.parametrize("name", ["fimi/bms1.dat", "fimi/bms2.dat"])
def test_it_beats_cosine_on_sets_that_it_was_not_tuned_on(name):
    ours, cosine, _ = evaluate(read_all(str(data_file(name)), FileSettings()), PARTNERS)
    assert ours.from_one_item > cosine.from_one_item + 0.01
    assert ours.from_cart > cosine.from_cart + 0.01
