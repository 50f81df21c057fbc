"""A few baskets with very many, very long closed itemsets."""

import random


def constants_and_flags():
    """40 baskets of 300 constant items and most of 30 flags."""
    chance = random.Random(1)
    constants = [f"constant{number}" for number in range(300)]
    return [
        constants + [f"flag{number}" for number in range(30) if chance.random() < 0.9]
        for _ in range(40)
    ]


def each_lacking_one(baskets=17, shared=2000):
    """Every choice of baskets has a closed itemset of its own."""
    common = [f"s{number:04}" for number in range(shared)]
    others = [f"o{number:04}" for number in range(baskets)]
    return [common + [item for item in others if item != lacking] for lacking in others]


def most_of_many(baskets=20, items=5000):
    """Each basket is a random 90% of the items."""
    chance = random.Random(1)
    names = [f"i{number}" for number in range(items)]
    return [chance.sample(names, items * 9 // 10) for _ in range(baskets)]
