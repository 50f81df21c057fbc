"""Suggestions as docs/suggestions.md defines them, in the plainest Python."""

from collections import Counter, defaultdict
from itertools import permutations
from math import sqrt

from pytest import approx


def pair_table(baskets):
    """{item: {partner: (strength, count, confidence)}}. The score is strength² / √rank."""
    baskets = [set(basket) for basket in baskets]
    counts = Counter(item for basket in baskets for item in basket)
    both, together = Counter(), Counter()
    for basket in baskets:
        for pair in permutations(basket, 2):
            both[pair] += 1
            together[pair] += 1 / sqrt(len(basket))
    table = defaultdict(dict)
    for (item, partner), count in both.items():
        strength = together[item, partner] / (counts[item] + 10) / (counts[partner] + 10) ** 0.25
        table[item][partner] = strength, count, count / counts[item]
    return table


def check_rows(rows, baskets, partners=20):
    """Assert that one key's rows, as dicts in any order, are those of its baskets.

    Partners whose strengths are equal but for rounding may come in either order.
    """
    table = pair_table(baskets)
    listed = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["rank"]):
        listed[row["item"]].append(row)
    assert listed.keys() == table.keys()
    for item, pairs in table.items():
        best = sorted((strength for strength, _, _ in pairs.values()), reverse=True)[:partners]
        assert [row["rank"] for row in listed[item]] == list(range(1, len(best) + 1))
        assert len({row["suggestion"] for row in listed[item]}) == len(best)
        for row, expected in zip(listed[item], best, strict=True):
            strength, count, confidence = pairs[row["suggestion"]]
            assert abs(strength - expected) <= 1e-5 * expected
            assert (row["count"], row["confidence"]) == (count, confidence)
            assert row["score"] == approx(strength**2 / sqrt(row["rank"]), rel=0.0051, abs=0)
            assert row["score"] == float(f"{row['score']:.3g}")


def for_cart(rows, cart, limit=10):
    """The names with the highest sum of score over the cart's items."""
    sums = Counter()
    for row in rows:
        if row["item"] in cart and row["suggestion"] not in cart:
            sums[row["suggestion"]] += row["score"]
    return sorted(sums, key=lambda name: (-sums[name], name))[:limit]


def cart_scores(baskets, cart, min_count):
    """As the view has them: from the frequent pairs, with baskets of equal weight."""
    counts = Counter(item for basket in baskets for item in set(basket))
    sums = Counter()
    for item in cart:
        both = Counter(other for basket in baskets if item in basket for other in set(basket))
        strengths = {
            other: count / (counts[item] + 10) / (counts[other] + 10) ** 0.25
            for other, count in both.items()
            if count >= min_count and other != item
        }
        ranked = sorted(strengths, key=lambda other: (-strengths[other], other))
        for rank, other in enumerate(ranked, 1):
            sums[other] += strengths[other] ** 2 / sqrt(rank)
    return {item: approx(score, rel=0.0051) for item, score in sums.items()}
