"""The state of one look at a key's window, and the operations on its rows of bits.

Each row has a bit for each basket: first the recent ones, then from the next word the *old* ones,
which are the baseline. The window's BVTable is not used, since its rows depend on the table's
threshold and on when steps are taken, and signals must not.

A *group* is the baskets that hold some items. With a target, its *hits* are those that also hold
the target, and its rate is hits over the group. Without one, all of it counts as hits, and its rate
is its share of all baskets. A group can fire once its score passes a *bar*. Baskets are *explained*
when a signal or a false alarm accounts for them, and the rest of the look leaves them out.
"""

from typing import Annotated

import numpy as np

from stream_miner.columns.dictionary import Dictionary
from stream_miner.jit.dialect import (
    Bytes,
    Flags,
    Ints,
    Longs,
    Records,
    Words,
    hot,
    inline,
)
from stream_miner.jit.structs import struct
from stream_miner.jit.vectors import count_shared, intersect
from stream_miner.signals.cursor import Cursor
from stream_miner.signals.parameters import MOST_ITEMS, LookParameters
from stream_miner.signals.statistics import BAR, Tally, past_to_lend

# The fixed rows, which come before those of the items.
(
    UNUSED,  # written for items that have no row, so that no loop need branch
    NOTHING,  # the row of an item that no basket holds
    TARGET,  # the baskets that hold the target, or all of them if there is no target
    EVERY_BASKET,
    UNEXPLAINED,  # the baskets that no signal, burst or surge accounts for
    UNEXPLAINED_TARGET,  # TARGET, less the hits of a past incident while a relapse is sought
    GROUP,  # the denominator of the selected group's rate: see `select`
    HITS,  # its numerator
    SPARE,  # for intermediate results
    FRESH,  # the baskets that have come since the last look
    FIRST_ITEM_ROW,
) = range(11)

CANDIDATE = np.dtype(
    [
        ("rows", np.int32, (MOST_ITEMS,)),
        ("length", np.int64),
        ("hash", np.uint64),  # the sum of its names' hashes
        ("hits", np.float64),
        ("of", np.float64),
        ("promise", np.float64),  # a cheap measure of the rise, which orders the search
        ("score", np.float64),  # decides whether it can fire
        ("fit", np.float64),  # decides which of several candidates names a rise
    ]
)


@struct
class Look:
    """All the looks of one kernel call share one of these, so that its arrays are reused."""

    parameters: LookParameters
    growth: float
    cursor: Cursor
    target: int  # its item number, or ABSENT
    grouped: bool  # whether baskets are made of events
    names: Dictionary
    name_hashes: Words
    by_item: Ints  # scratch space borrowed from the window store, which must be left all zero

    columns: Ints  # the cursor's column at each position
    recent: int  # how many baskets are recent
    old: int  # how many are in the baseline
    recent_words: int
    words: int  # of a row
    cells: int  # items, summed over the baskets
    bits: Words
    row_items: Ints  # by row: its item number
    rows: int
    searched_rows: int  # later rows are not searched: they hold the items of watches
    item_cost: float  # how much each item raises the bar
    name_cost: float  # how much each item lowers a candidate's fit
    overall_rate: float  # of the target, in the unexplained baseline
    overall_of: float  # the baskets of that baseline
    slices: Bytes  # by position: its slice. Empty until timeline.py needs it

    candidates: Annotated[Records, CANDIDATE]
    found: int  # how many candidates there are
    order: Longs  # the candidates to extend
    extended: Flags  # by row: whether all pairs with its item have been tried


@inline
def bar_for(look: Look, items: int) -> float:
    """The score that a combination of this many items needs to fire."""
    return BAR + look.item_cost * items


@inline
def old_start(look: Look) -> int:
    """The position of the baseline's first basket."""
    return 64 * look.recent_words


@inline
def shared_recent(look: Look, one: int, other: int) -> int:
    """How many recent baskets two rows share."""
    return count_shared(
        look.bits, one * look.words, look.bits, other * look.words, look.recent_words
    )


@inline
def count_recent(look: Look, row: int) -> int:
    return shared_recent(look, row, row)


@inline
def shared_old(look: Look, one: int, other: int) -> int:
    bits, words, start = look.bits, look.words, look.recent_words
    return count_shared(bits, one * words + start, bits, other * words + start, words - start)


@inline
def set_shared(look: Look, row: int, one: int, other: int) -> None:
    """Make a row the baskets that two rows share."""
    bits, words = look.bits, look.words
    intersect(bits, row * words, one * words, bits, other * words, words)


@inline
def copy_row(look: Look, row: int, source: int) -> None:
    set_shared(look, row, source, source)


@inline
def remove(look: Look, row: int, other: int) -> None:
    """Take another row's baskets out of a row."""
    bits, words = look.bits, look.words
    for word in range(words):
        bits[np.uint64(row * words + word)] &= ~bits[np.uint64(other * words + word)]


@inline
def flip(look: Look, row: int, position: int) -> None:
    look.bits[row * look.words + (position >> 6)] ^= np.uint64(1) << np.uint64(position & 63)


@hot
def set_holders(look: Look, row: int, among: int, rows: Ints, length: int) -> None:
    """Make a row those baskets of `among` that hold the items of all the first `length` rows."""
    set_shared(look, row, among, rows[0] if length else among)
    for position in range(1, length):
        set_shared(look, row, row, rows[position])


@hot
def select(look: Look, among: int, rows: Ints, length: int) -> None:
    """Set GROUP and HITS for some items, among EVERY_BASKET or among the UNEXPLAINED ones."""
    set_holders(look, HITS, among, rows, length)
    set_shared(look, GROUP, HITS if look.parameters.targeted else among, among)
    if look.parameters.targeted:
        set_shared(look, HITS, HITS, UNEXPLAINED_TARGET if among == UNEXPLAINED else TARGET)


@hot
def explain(look: Look, rows: Ints, length: int) -> None:
    """Take the baskets that hold some items out of the unexplained ones."""
    set_holders(look, SPARE, UNEXPLAINED, rows, length)
    remove(look, UNEXPLAINED, SPARE)


@hot
def tally_within(look: Look, row: int) -> Tally:
    """Count the selected group, among the baskets of one row."""
    return Tally(
        float(shared_recent(look, HITS, row)),
        float(shared_recent(look, GROUP, row)),
        float(shared_old(look, HITS, row)),
        float(shared_old(look, GROUP, row)),
    )


@inline
def with_lent_past(look: Look, tally: Tally) -> Tally:
    """With a target, add old baskets at the overall rate, up to the size of the whole baseline."""
    lent = min(past_to_lend(tally, look.overall_rate), look.overall_of - tally.old_of)
    lent = max(lent, 0.0) * look.parameters.targeted
    old_hits = tally.old_hits + lent * look.overall_rate
    return Tally(tally.hits, tally.of, old_hits, tally.old_of + lent)
