"""`suggest`, in the library and as a command, against a plain model."""

import json
import random
from itertools import accumulate
from math import sqrt

import numpy as np
import polars as pl
import pytest

from batch import suggest
from batch.suggestions import evaluation, partners
from batch.suggestions.catalogue import catalogued
from batch.suggestions.table import suggestions_of
from stream_miner.errors import InputError
from stream_miner.files.frames import to_baskets
from stream_miner.settings.files import FileSettings
from tests.batch.suggestion_model import check_rows, for_cart, pair_table
from tests.support import run


def shop(seed, count=120, items=40, widest=9):
    chance = random.Random(seed)
    names = [f"{chance.choice('aZé😀')}{number}" for number in range(items)]
    popularity = list(accumulate(1 / (place + 1) for place in range(items)))
    sizes = [chance.randint(0, widest) for _ in range(count)]
    return [sorted(set(chance.choices(names, cum_weights=popularity, k=k))) for k in sizes]


def rows_of(found):
    return [row._asdict() for row in found]


@pytest.mark.parametrize("most", [1, 2, 7, 20, 10**6])
def test_rows_are_those_of_the_model(most, monkeypatch):
    monkeypatch.setattr(partners, "_STEPS_AT_ONCE", 300)
    for seed in range(8):
        baskets = shop(seed, count=1 + 20 * seed)
        check_rows(rows_of(suggest(baskets, partners=most)), baskets, most)


def test_the_manuals_example_by_hand():
    rows = list(suggest([["tea", "milk"], ["tea", "milk", "jam"], ["jam", "bread"]]))
    # (1/√2 + 1/√3) / 12 / 12^¼, squared; and (1/√3) / 12 / 12^¼, squared, over √2.
    assert rows[-2:] == [
        ("", "tea", 1, "milk", 2, 1.0, 0.00331),
        ("", "tea", 2, "jam", 1, 0.5, 0.000473),
    ]


def test_the_order_of_baskets_and_items_changes_nothing_and_ties_go_by_name():
    baskets = shop(1, count=400)
    shuffled = [basket[::-1] for basket in random.Random(0).sample(baskets, len(baskets))]
    assert list(suggest(baskets, partners=5)) == list(suggest(shuffled, partners=5))
    tied = suggest([list("zyxwvuta")], partners=3)
    assert [row.suggestion for row in tied if row.item == "u"] == ["a", "t", "v"]


@pytest.mark.parametrize("baskets", [[], [[]], [["a"], ["b"], []]])
def test_baskets_without_pairs_give_no_rows(baskets):
    found = suggest(baskets)
    assert list(found) == found.for_cart(["a"]) == []
    assert found.to_arrow().num_rows == len(found.to_pandas()) == 0


def test_each_key_has_its_own_rows_and_carts():
    shops = {"north": shop(1), "": shop(2), "south": shop(1, count=30)}
    events = [{"key": key, "items": items} for key in shops for items in shops[key]]
    frame = pl.DataFrame(random.Random(0).sample(events, len(events)))
    found = suggest(frame, key="key", items="items", partners=6)
    assert rows_of(found) == found.to_arrow().to_pylist() == found.to_pandas().to_dict("records")
    for key, baskets in shops.items():
        rows = [row for row in rows_of(found) if row["key"] == key]
        check_rows(rows, baskets, 6)
        for cart in baskets[:30]:
            listed = found.for_cart([*cart, "unknown"], key=key, limit=4)
            assert [each.suggestion for each in listed] == for_cart(rows, cart, 4)
    with pytest.raises(InputError, match="no basket has the key 'west'"):
        found.for_cart(["a"], key="west")
    with pytest.raises(InputError, match="give a list"):
        found.for_cart("tea")


def test_baskets_too_wide_to_search_are_still_counted(monkeypatch, caplog):
    monkeypatch.setattr(partners, "_MOST_PAIRS", 0)
    narrow = shop(3)
    wide = [[*{item for basket in narrow for item in basket}, *map(str, range(600))]] * 2
    rows, table = list(suggest(wide + narrow)), pair_table(wide + narrow)
    assert "too many pairs to search: 2, of 640 items" in caplog.text
    assert {row[1:4:2] for row in rows} >= {row[1:4:2] for row in suggest(narrow, partners=3)}
    for row in rows:
        strength, count, confidence = table[row.item][row.suggestion]
        assert (row.count, row.confidence) == (count, confidence)
        assert row.score == pytest.approx(strength**2 / sqrt(row.rank), rel=0.0051)


def test_too_many_rows_are_refused_before_the_search():
    with pytest.raises(InputError, match="lower --partners"):
        suggest([range(6000)], partners=6000)


def test_progress_can_stop_the_search(monkeypatch):
    monkeypatch.setattr(partners, "_STEPS_AT_ONCE", 100)
    shares = []
    suggestions_of(to_baskets(shop(1), FileSettings()), 20, shares.append)
    assert shares == sorted(shares) and shares[0] < 0.2 and shares[-1] == pytest.approx(1)


def peer_rows(baskets, most, power):
    """Cosine at a power of ½, and co-occurrence at 0."""
    table = pair_table(baskets)
    discounts = {
        item: 1 / sqrt(sum(item in basket for basket in baskets)) if power else 1 for item in table
    }
    for item, pairs in table.items():
        values = {name: count * discounts[name] for name, (_, count, _) in pairs.items()}
        for name in sorted(values, key=lambda name: (-values[name], name))[:most]:
            yield {"item": item, "suggestion": name, "score": values[name] * discounts[item]}


def test_hit_rates_are_those_of_asking_for_each_cart():
    baskets = shop(5, count=150, items=70)
    catalogue, numbered = catalogued(to_baskets(baskets, FileSettings()))
    held_out = [number for number in range(120, 150) if len(baskets[number]) > 1]
    drawn = evaluation.draw_trials(numbered.take(np.array(held_out)))
    names = np.array(catalogue.names)[drawn.items]
    trials = [list(trial) for trial in np.split(names, drawn.offsets[1:-1])]
    assert [sorted(trial) for trial in trials] == [baskets[number] for number in held_out] * 20
    assert len({trial[0] for trial in trials}) > 30

    tables = {
        "stream-miner": rows_of(suggest(baskets[:120], partners=12)),
        "cosine": list(peer_rows(baskets[:120], 12, 0.5)),
        "co-occurrence": list(peer_rows(baskets[:120], 12, 0)),
    }
    rates = suggest(baskets, partners=12, evaluate=True)
    assert [rate.method for rate in rates] == list(tables)
    for rate, rows in zip(rates, tables.values(), strict=True):
        one = np.mean([trial[0] in for_cart(rows, trial[1:2]) for trial in trials])
        cart = np.mean([trial[0] in for_cart(rows, trial[1:]) for trial in trials])
        assert 0 < one < 1 and rate.from_one_item == pytest.approx(one)
        assert rate.from_cart == pytest.approx(cart, abs=0.004)  # sums in another order can tie
        assert (rate.trained_on, rate.tested_on) == (120, len(held_out))


def test_the_newest_baskets_are_held_out_and_never_trained_on():
    old = [{"time": f"2024-03-1{day}", "items": ["a", "b"]} for day in range(8)]
    new = [{"time": f"2024-03-1{day}", "items": ["c", "d"]} for day in (8, 9)]
    for events, hit_rate in [(new + old, 0), (old + old[:2], 1)]:
        rates = suggest(pl.DataFrame(events), items="items", time="time", evaluate=True)
        assert {rate[1:] for rate in rates} == {(hit_rate, hit_rate, 8, 2)}
    with pytest.raises(InputError, match="none of those has two items"):
        suggest([["a", "b"]] * 4, evaluate=True)


def test_the_command_prints_the_librarys_rows_and_hit_rates(tmp_path):
    baskets = [basket for basket in shop(7) if basket]
    lines = [f"{order},{item}\n" for order, basket in enumerate(baskets) for item in basket]
    (path := tmp_path / "orders.csv").write_text("order,sku\n" + "".join(lines), "utf-8")
    for evaluate in (False, True):
        flags = ["--basket", "order", "--items", "sku", "--partners", 3, *["--evaluate"] * evaluate]
        printed = list(map(json.loads, run("suggest", path, *flags).stdout.splitlines()))
        assert printed == rows_of(suggest(baskets, partners=3, evaluate=evaluate)) != []
