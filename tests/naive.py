"""Brute force: the slow and obvious answers that everything else is compared with."""

from collections import Counter
from fractions import Fraction
from itertools import combinations
from math import ceil


def baskets_of(text):
    """`pq r` is {p, q} and {r}; `-` is an empty basket; `7*pq` is seven of them."""
    baskets = []
    for word in text.split():
        times, _, items = word.rpartition("*")
        baskets += [list(items.strip("-")) for _ in range(int(times or 1))]
    return baskets


def table_of(text):
    """`pq:2 r:1` as a table."""
    return {tuple(word.split(":")[0]): int(word.split(":")[1]) for word in text.split()}


def frequent(baskets, min_count):
    """Every non-empty itemset held by `min_count` baskets, by listing all subsets."""
    counts = Counter(
        subset
        for basket in baskets
        for length in range(1, len(set(basket)) + 1)
        for subset in combinations(sorted(set(basket)), length)
    )
    return {items: count for items, count in counts.items() if count >= min_count}


def closed(baskets, min_count):
    """The closed frequent itemsets, as {sorted items: count}.

    An itemset is closed when it is all that its baskets share. So collect each distinct set of
    baskets that some items have in common. This is quick enough for real windows.
    """
    holders = {}
    for position, basket in enumerate(baskets):
        for item in basket:
            holders[item] = holders.get(item, 0) | 1 << position
    holders = {item: held for item, held in holders.items() if held.bit_count() >= min_count}
    groups = set()
    for held in holders.values():
        shared = {held & group for group in groups}
        groups |= {group for group in shared if group.bit_count() >= min_count} | {held}
    return {
        tuple(sorted(item for item, held in holders.items() if held & group == group)): (
            group.bit_count()
        )
        for group in groups
    }


def name_bytes(table):
    """What --max-table-size counts."""
    return sum(len(item.encode()) for items in table for item in items)


def window_table(baskets, min_count=5, min_support="0.01", max_itemsets=100_000, max_table_size=50):
    """A window's table, the count in force, and whether a limit raised that count."""
    base = count = max(min_count, ceil(Fraction(str(min_support)) * len(baskets)))
    table = closed(baskets, count)
    while len(table) > max_itemsets or name_bytes(table) > max_table_size * 10**6:
        count = min(table.values()) + 1
        table = {items: held for items, held in table.items() if held >= count}
    return table, count, count > base


def fold(table, message):
    """Apply a decoded change message to a table, and fail on any that does not fit it."""
    if message["reset"]:
        table.clear()
    for change in message["removed"]:
        assert table.pop(tuple(change["items"])) == change["previous"], change
    for change in message["updated"]:
        assert table[tuple(change["items"])] == change["previous"] != change["count"], change
        table[tuple(change["items"])] = change["count"]
    for change in message["added"]:
        assert tuple(change["items"]) not in table, change
        table[tuple(change["items"])] = change["count"]
    if message["part"] == message["parts"]:
        assert len(table) == message["total"]
