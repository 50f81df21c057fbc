"""Whether the rankings put first what a person is looking for, on a real window's output."""

import random
from collections import Counter

import polars as pl
import pytest

from stream_miner.view import Where
from tests.support import data_file
from tests.view.streams import folded, mined


def test_postage_does_not_win_everywhere_in_france():
    rows = pl.read_csv(data_file("named/online_retail.csv.gz"), infer_schema=False)
    invoices = rows.filter(Country="France").group_by("InvoiceNo", maintain_order=True)
    table = folded(*mined(invoices.agg("Description")["Description"].to_list()))[""]
    items = {item for itemset in table for item in itemset.items} - {"POSTAGE"}
    by_count, by_score = Counter(), Counter()
    for item in items:
        if suggestions := table.goes_with([item], limit=1000):
            by_count[max(suggestions, key=lambda each: each.count).item] += 1
            by_score[suggestions[0].item] += suggestions[0].score > 0
    assert by_count["POSTAGE"] > len(items) / 2
    assert max(by_score.values()) < len(items) / 20
    (best,) = table.goes_with(["SET/6 RED SPOTTY PAPER CUPS"], limit=1)
    assert best.item == "SET/6 RED SPOTTY PAPER PLATES"


# At a count of 20, the baseline cannot tell the cause from a part of it: neither was frequent.
@pytest.mark.parametrize(("min_count", "places"), [(5, 1), (20, 2)])
def test_the_cause_of_an_error_burst_leads_by_growth_and_is_buried_by_count(min_count, places):
    rng = random.Random(0)
    fields = {"service": 8, "version": 3, "region": 4, "host": 20, "method": 3, "client": 5}
    cause = ("level=error", "service=3", "version=2")

    def log_line(burst):
        line = [f"{name}={rng.randrange(values)}" for name, values in fields.items()]
        broken = burst and set(cause[1:]) <= set(line)
        return [*line, "level=error" if rng.random() < (0.9 if broken else 0.01) else "level=info"]

    lines = [log_line(burst=number >= 22_000) for number in range(25_000)]
    table = folded(*mined(lines, min_count=min_count, slide=500))[""]
    by_count = [entry.items for entry in table.search(limit=len(table)).itemsets]
    assert by_count.index(cause) > 100
    for where in (Where(), Where(items=("level=error",))):
        assert cause in [riser.items for riser in table.rising(where, limit=places)]
