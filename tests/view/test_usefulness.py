"""Whether goes-with puts first what a person is looking for, on a real window's output."""

from collections import Counter

import polars as pl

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
    assert max(by_score.values()) < len(items) / 10
    (best,) = table.goes_with(["SET/6 RED SPOTTY PAPER CUPS"], limit=1)
    assert best.item == "SET/6 RED SPOTTY PAPER PLATES"
