"""The compiled search for the rules that lead from parts of a cart to other items."""

from math import sqrt

import numpy as np

from stream_miner.jit.bits import ZERO
from stream_miner.jit.dialect import Floats, Ints, Longs, Words, inline, kernel_with_gil, subroutine
from stream_miner.jit.hash_tables import ABSENT, entry_at, find_word, new_slots, put_entry
from stream_miner.view.store.scans import RowColumns, Unsigned, item_positions

Z = 1.96  # a 95% interval


@kernel_with_gil
def best_rules(table: RowColumns, rows: Longs, cart: Words) -> tuple[Floats, Longs, Ints]:
    """For each item, the best rule that leads to it from part of a cart.

    `cart` has a random word for each item in the cart, and zero for the rest. The best rule has the
    highest lower bound on its confidence. Returns that bound (zero if there is no rule), the rule's
    row, and the count of its antecedent.

    A row is a rule from what it shares with the cart to any of its other items. No other rule
    can be better: growing an antecedent to all that the rule's closure shares with the cart keeps
    the rule's count, and cannot raise the antecedent's.
    """
    antecedents, antecedent_counts = _antecedents(table, rows, cart)
    bounds = np.zeros(len(cart), np.float64)
    best_rows = np.zeros(len(cart), np.int64)
    best_antecedents = np.zeros(len(cart), np.int32)
    for index, row in enumerate(rows):
        trials = antecedent_counts[antecedents[index]]
        if trials:
            bound = _wilson_lower_bound(table.counts[row], trials)
            for at in item_positions(table, row):
                item = table.items[at]
                if bound > bounds[item]:
                    bounds[item], best_rows[item], best_antecedents[item] = bound, row, trials
    return bounds, best_rows, best_antecedents


@subroutine
def _antecedents(table: RowColumns, rows: Longs, cart: Words) -> tuple[Unsigned, Ints]:
    """Number the part that each row shares with the cart, and find each part's count.

    A part is known by the sum of its items' words. The empty part is number 0, and counts 0.
    """
    most = 1
    for word in cart:
        if word and most < len(rows):
            most *= 2
    slots, found = new_slots(most), 1
    parts, counts = np.zeros(most + 1, np.uint64), np.zeros(most + 1, np.int32)
    numbers = np.zeros(len(rows), np.uint32)
    for index, row in enumerate(rows):
        part = ZERO
        for at in item_positions(table, row):
            part += cart[table.items[at]]
        if part:
            slot = find_word(slots, part, (parts, part))
            if entry_at(slots, slot) == ABSENT:
                put_entry(slots, slot, found)
                parts[found] = part
                found += 1
            number = numbers[index] = np.uint32(entry_at(slots, slot))
            counts[number] = max(counts[number], table.counts[row])
    return numbers, counts


@inline
def _wilson_lower_bound(successes: int, trials: int) -> float:
    spread = Z * sqrt(successes * (trials - successes) / trials + Z * Z / 4)
    return (successes + Z * Z / 2 - spread) / (trials + Z * Z)
