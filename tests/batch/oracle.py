"""Brute force for what only the batch miner offers, and random baskets to try it on."""

from collections import Counter
from fractions import Fraction
from itertools import combinations

from tests import naive


def table(itemsets):
    found = {each.items: each.count for each in itemsets}
    assert len(found) == len(itemsets), "an itemset is listed twice"
    return found


def frequent(baskets, min_count):
    """As `naive.frequent`, but quick on dense baskets: grow each itemset by one item at a time."""
    holders = Counter()
    for position, basket in enumerate(baskets):
        holders.update(dict.fromkeys(basket, 1 << position))
    found = {(): -1}
    for item, held in sorted(holders.items()):
        longer = (((*items, item), held & theirs) for items, theirs in found.items())
        found |= {items: theirs for items, theirs in longer if theirs.bit_count() >= min_count}
    return {items: held.bit_count() for items, held in found.items() if items}


def itemsets(baskets, min_count, kind, min_length=1, max_length=None, containing=(), top=None):
    found = (frequent if kind == "all" else naive.closed)(baskets, min_count)
    if kind == "maximal":
        maximal = {}
        for items in sorted(found, key=len, reverse=True):
            if not any(other.issuperset(items) for other in maximal.values()):
                maximal[items] = set(items)
        found = {items: found[items] for items in maximal}
    found = {
        items: count
        for items, count in found.items()
        if min_length <= len(items) <= (max_length or len(items))
        and (not containing or set(containing) & set(items))
    }
    least = min(sorted(found.values(), reverse=True)[:top], default=0)
    return {items: count for items, count in found.items() if count >= least}


def rules(
    baskets,
    min_count,
    min_confidence,
    min_lift,
    consequent,
    max_consequent,
    antecedent=(),
    drop_redundant=False,
    **filters,
):
    """{(antecedent, consequent): (count, lift)}"""
    counts = naive.frequent(baskets, min_count)
    found = {}
    for items, count in itemsets(baskets, min_count, "all", **filters).items():
        for length in range(1, min(max_consequent, len(items) - 1) + 1):
            for after in combinations(items, length):
                before = tuple(item for item in items if item not in after)
                confidence = Fraction(count, counts[before])
                lift = confidence * len(baskets) / counts[after]
                wanted = not consequent or set(consequent) & set(after)
                if antecedent and not set(antecedent) & set(before):
                    continue
                if drop_redundant and confidence <= best_of_shorter(counts, before, after):
                    continue
                if wanted and confidence >= min_confidence and lift >= min_lift:
                    found[before, after] = count, lift
    return found


def best_of_shorter(counts, before, after):
    """The highest confidence that a part of the antecedent gives."""
    parts = (part for length in range(1, len(before)) for part in combinations(before, length))
    return max(
        (Fraction(counts[tuple(sorted(part + after))], counts[part]) for part in parts), default=0
    )


def random_baskets(rng, sizes=(0, 1, 2, 5, 12, 30, 63, 64, 65, 130)):
    """Dense or sparse, with repeated baskets and with items that always come together."""
    names = rng.choice([3, 7, 10, 40, 150])
    longest = rng.randint(1, 7)
    kinds = [
        {f"i{int(names * rng.random() ** 1.5)}" for _ in range(rng.randint(0, longest))}
        for _ in range(rng.choice([3, 20, 200]))
    ]
    everywhere = ["u"] if rng.random() < 0.2 else []
    return [
        sorted(kind) + everywhere + (["twin"] if "i1" in kind else [])
        for kind in rng.choices(kinds, k=rng.choice(sizes))
    ]


def random_filters(rng):
    min_length = rng.choice([1, 1, 1, 2, 3])
    return {
        "min_length": min_length,
        "max_length": rng.choice([None, None, min_length, min_length + 2]),
        "containing": random_items(rng),
    }


def random_items(rng):
    pool = ["u", "twin", "absent", *(f"i{number}" for number in range(9))]
    return rng.sample(pool, rng.choice([0, 0, 0, 1, 1, 2, 10]))
