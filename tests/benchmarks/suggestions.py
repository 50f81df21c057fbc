"""Hit rates of suggestions beside the usual methods, and the time and memory that they take.

python -m tests.benchmarks.suggestions [--only quality|speed] [--no-ease]
"""

import argparse
import random
import time
import tomllib
import tracemalloc
from itertools import pairwise

import numpy as np

from batch.suggestions.catalogue import catalogued
from batch.suggestions.evaluation import draw_trials, evaluate, hit_rates
from batch.suggestions.table import suggestions_of
from batch.suggestions.trials import SHOWN
from stream_miner.columns.baskets import Baskets
from stream_miner.columns.texts import Texts
from stream_miner.events.messages import encode
from stream_miner.files.reading import read_all
from stream_miner.settings.files import FileSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.view import Tables
from stream_miner.window.windows import Windows
from tests.benchmarks.report import print_table
from tests.support import ROOT, data_file

PARTNERS = 20
TRAINED_ON, TESTED_DAYS = 10_000, 14
# The score's constants were chosen on the fortnights that begin on the 15th of August to November.
DATES = ("2011-09-01", "2011-10-01", "2011-11-01")
EASE_PENALTY = 300
VIEWS = {
    "goes-with, by default": {},
    "goes-with, as in the recipe": {"window": 3000, "min_count": 3, "max_basket_size": 30},
}
# None of these had a part in that choice.
OTHER_SETS = {
    "fimi/retail.dat": {},
    "fimi/bms1.dat": {},
    "fimi/bms2.dat": {},
    "fimi/kosarak_prefix.dat": {},
    "named/Market_Basket_Optimisation.csv": {},
    "named/BreadBasket_DMS.csv": {
        "basket": "Transaction",
        "items": "Item",
        "ignore_items": ["NONE"],
    },
}


def online_retail():
    """As the manual's recipe reads it."""
    recipe = tomllib.loads((ROOT / "docs/examples/retail.toml").read_text())
    known = FileSettings.__dataclass_fields__
    options = {name.replace("-", "_"): value for name, value in recipe.items()}
    settings = FileSettings(**{name: options[name] for name in options.keys() & known.keys()})
    return read_all(str(data_file("named/online_retail.csv.gz")), settings)


def retail_splits(baskets):
    """For each date, the rows to train on and those to test on."""
    order = np.argsort(baskets.times, kind="stable")
    for date in map(np.datetime64, DATES):
        bounds = np.array([date, date + TESTED_DAYS], "datetime64[us]").astype(np.int64)
        start, end = baskets.times[order].searchsorted(bounds)
        yield order[:start][-TRAINED_ON:], order[start:end]


def only_items_of(training, testing):
    known = np.isin(testing.items, training.items)
    return testing._replace(
        items=testing.items[known], offsets=np.append(0, known.cumsum())[testing.offsets]
    )


def ease_weights(training, items):
    """EASE (Steck, 2019): each item regressed on all the others, through one dense inverse."""
    gram = np.zeros((items, items), np.float32)
    for start, end in pairwise(training.offsets.tolist()):
        gram[np.ix_(*[training.items[start:end]] * 2)] += 1
    inverse = np.linalg.inv(gram + EASE_PENALTY * np.eye(items, dtype=np.float32))
    return -inverse / np.diag(inverse)


def dense_hit_rates(weights, testing):
    trials = draw_trials(testing.take(np.flatnonzero(testing.sizes > 1)))

    def is_shown(hidden, cart):
        sums = weights[cart].sum(0)
        sums[cart] = -np.inf
        return np.count_nonzero(sums >= sums[hidden]) <= SHOWN

    drawn = np.split(trials.items, trials.offsets[1:-1])
    return np.mean([(is_shown(t[0], t[1:2]), is_shown(t[0], t[1:])) for t in drawn], 0)


def retail_rates(baskets, with_ease=False):
    """{(whether new items are tested, method): (from one item, from a cart, baskets)}."""
    catalogue, numbered = catalogued(baskets)
    measured = {}
    for trained, tested in retail_splits(baskets):
        training, testing = numbered.take(trained), numbered.take(tested)
        weights = ease_weights(training, catalogue.size) if with_ease else None
        for new_items, held_out in ((True, testing), (False, only_items_of(training, testing))):
            rates = hit_rates(training, held_out, catalogue.size, PARTNERS)
            found = {rate.method: (rate.from_one_item, rate.from_cart) for rate in rates}
            if with_ease:
                found["EASE"] = dense_hit_rates(weights, held_out)
            for method, both in found.items():
                measured.setdefault((new_items, method), []).append((*both, rates[0].tested_on))
    return {
        name: (*np.average(rows[:, :2], 0, rows[:, 2]), int(rows[:, 2].sum()))
        for name, rows in zip(measured, map(np.array, measured.values()), strict=True)
    }


def view_rates(baskets, max_basket_size=np.inf, **window):
    """The view's goes-with on a real window's table, with one trial for each basket."""
    settings, hits = WindowSettings(**window), []
    for trained, tested in retail_splits(baskets):
        training = baskets.take(trained)
        sizes = np.diff(training.offsets)
        training = training.take(np.flatnonzero(sizes <= max_basket_size))
        windows, folded = Windows(settings), Tables()
        windows.append(training)
        for _, message in encode(windows.step(flush=True), 900_000, settings):
            folded.fold(message)
        table, chance = folded[""], random.Random(0)
        for basket in baskets.take(tested).to_lists():
            if len(basket) > 1:
                hidden, *cart = chance.sample(basket, len(basket))
                answers = (table.goes_with(asked, limit=SHOWN) for asked in (cart[:1], cart))
                hits.append([hidden in {each.item for each in answer} for answer in answers])
    return *np.mean(hits, 0), len(hits)


def quality(with_ease):
    def row(data, method, from_one_item, from_cart, tested):
        rates = {"from one item": f"{from_one_item:.1%}", "from a cart": f"{from_cart:.1%}"}
        return {"data": data, "method": method, **rates, "baskets tested": tested}

    retail = online_retail()
    for (new_items, method), rates in retail_rates(retail, with_ease).items():
        tested = "every item" if new_items else "items seen in training"
        yield row(f"Online Retail, {tested}", method, *rates)
    for name, options in VIEWS.items():
        yield row("Online Retail, every item", name, *view_rates(retail, **options))
    for name, options in OTHER_SETS.items():
        for rate in evaluate(read_all(str(data_file(name)), FileSettings(**options)), PARTNERS):
            yield row(name, rate.method, rate.from_one_item, rate.from_cart, rate.tested_on)


def generated(count, items, size):
    """Baskets of about this size, from items of which a few are popular."""
    chance = np.random.default_rng(0)
    drawn = (items * chance.random((count, size)) ** 2).astype(np.int32)
    drawn.sort()
    is_new = np.diff(drawn, prepend=-1) != 0
    offsets = np.append(0, is_new.sum(1).cumsum())
    return Baskets.unkeyed(Texts.of(map(str, range(items))), drawn[is_new], offsets)


def speed():
    retail = online_retail()
    shapes = {
        "Online Retail": retail.take(np.arange(len(retail))[-TRAINED_ON:]),
        "generated": generated(10_000, 4_000, 20),
        "ten times that": generated(100_000, 40_000, 20),
        "wide": generated(2_000, 5_000, 10_000),
        "wide, of many items": generated(200, 200_000, 10_000),
    }
    suggestions_of(generated(10, 10, 3), PARTNERS)  # loads the kernels
    for name, baskets in shapes.items():
        tracemalloc.start()
        started = time.process_time()
        rows = len(suggestions_of(baskets, PARTNERS))
        seconds, (_, peak) = time.process_time() - started, tracemalloc.get_traced_memory()
        tracemalloc.stop()
        yield {
            "data": name,
            "baskets": len(baskets),
            "items": baskets.names.size,
            "mean size": len(baskets.items) / len(baskets),
            "rows": rows,
            "seconds": seconds,
            "peak MB": peak / 1e6,
        }


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("quality", "speed"))
    parser.add_argument("--no-ease", action="store_true", help="EASE takes most of the time")
    options = parser.parse_args(arguments)
    if options.only != "speed":
        print_table(list(quality(not options.no_ease)))
    if options.only != "quality":
        print_table(list(speed()))


if __name__ == "__main__":
    main()
