"""One look at a key's window, laid out as a BVTable is: a row of bits for each item.

The table's own rows will not do, because they follow its threshold and its steps. Here the recent
baskets come first, and the baseline starts on the next word. A *group* is the baskets that hold
some items, and its *hits* are those that also hold the target, if there is one.
"""

from typing import Annotated

import numpy as np

from stream_miner.columns.dictionary import Dictionary
from stream_miner.jit.bits import words_for
from stream_miner.jit.dialect import (
    Bytes,
    Flags,
    Ints,
    Longs,
    Records,
    Words,
    hot,
    inline,
    subroutine,
)
from stream_miner.jit.structs import struct
from stream_miner.jit.vectors import count_shared, intersect
from stream_miner.settings.signals import SMALLEST_WINDOW
from stream_miner.signals.cursor import Cursor
from stream_miner.signals.parameters import MOST_ITEMS, LookParameters
from stream_miner.signals.statistics import BAR, Tally, past_to_lend

# The rows before those of the items.
(
    UNUSED,  # written for items that have no row, so that no loop need branch
    NOTHING,  # the row of an item that no basket holds
    TARGET,  # or every basket, without a target
    EVERY_BASKET,
    UNEXPLAINED,  # the baskets that no signal, burst or surge accounts for
    UNEXPLAINED_TARGET,
    GROUP,  # the denominator of the group that `select` was last given
    HITS,  # and its numerator
    SPARE,
    SAVED,
    FRESH,  # the baskets that have come since the last look
    FIRST_ITEM_ROW,
) = range(12)

_FEWEST_RECENT = SMALLEST_WINDOW // 4

CANDIDATE = np.dtype(
    [
        ("rows", np.int32, (MOST_ITEMS,)),
        ("length", np.int64),
        ("hash", np.uint64),  # the sum of its names' hashes
        ("hits", np.float64),
        ("of", np.float64),
        ("promise", np.float64),
        ("score", np.float64),
        ("fit", np.float64),  # of two names for one rise, the better has the higher
    ]
)


@struct
class Look:
    """One of these serves all the looks of a call, so that its arrays are seldom made."""

    parameters: LookParameters
    growth: float
    cursor: Cursor
    target: int  # its item number, or ABSENT
    grouped: bool  # whether baskets are made of events
    names: Dictionary
    name_hashes: Words
    by_item: Ints  # the store's room to count items in, which must be left all zero

    columns: Ints  # the cursor's column at each position
    recent: int  # baskets
    old: int
    recent_words: int
    words: int  # of a row
    cells: int  # items, summed over the baskets
    bits: Words
    row_items: Ints
    rows: int
    searched_rows: int  # the rows after these serve only signals that have fired
    item_cost: float  # the score that each item must add
    name_cost: float  # the fit that it must add, to be part of a name
    overall_rate: float  # of the target, in the unexplained baseline
    overall_of: float  # the baskets of that baseline
    slices: Bytes  # by position, once timeline.py has needed them

    candidates: Annotated[Records, CANDIDATE]
    found: int
    order: Longs
    extended: Flags  # by row


@subroutine
def lay_out(look: Look) -> None:
    """Divide the cursor's window into the recent baskets and the baseline."""
    cursor, parameters = look.cursor, look.parameters
    size = cursor.end - cursor.first
    if 2 * size + 64 > len(look.columns):
        look.columns = np.empty(3 * size + 64, np.int32)
    columns, recent, old = look.columns, 0, 0
    if parameters.timed:
        start, horizon = cursor.newest - parameters.recent, cursor.newest - parameters.window
        times = cursor.times
        for column in range(cursor.first, cursor.end):
            columns[np.uint64(recent)] = column
            recent += times[np.uint64(column)] > start
        at = 64 * words_for(recent)
        for column in range(cursor.first, cursor.end):
            columns[np.uint64(at + old)] = column
            old += (horizon < times[np.uint64(column)]) & (times[np.uint64(column)] <= start)
        cursor.first = columns[at] if old else cursor.first
        cursor.first = min(cursor.first, columns[0]) if recent else cursor.first
    else:
        recent = min(max(size * parameters.recent // parameters.window, _FEWEST_RECENT), size)
        old, at = size - recent, 64 * words_for(recent)
        for position in range(recent):
            columns[np.uint64(position)] = cursor.first + old + position
        for position in range(old):
            columns[np.uint64(at + position)] = cursor.first + position
    look.recent, look.old, look.recent_words = recent, old, words_for(recent)
    look.words = look.recent_words + words_for(old)
    look.slices = look.slices[:0]


@hot
def has_baseline(look: Look) -> bool:
    """Whether there is enough past. In a time window, that is about as long as the recent part."""
    if look.old + min(look.recent, _FEWEST_RECENT) < SMALLEST_WINDOW:
        return False
    cursor, parameters = look.cursor, look.parameters
    if parameters.timed:
        long_ago = cursor.newest - min(2 * parameters.recent, parameters.window * 3 // 4)
        for column in look.columns[old_start(look) : old_start(look) + look.old]:
            if cursor.times[column] <= long_ago:
                return True
    return not parameters.timed


@inline
def bar_for(look: Look, items: int) -> float:
    """The score at which so many items fire."""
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
def shared_old(look: Look, one: int, other: int) -> int:
    bits, words, start = look.bits, look.words, look.recent_words
    return count_shared(bits, one * words + start, bits, other * words + start, words - start)


@inline
def set_shared(look: Look, row: int, one: int, other: int) -> None:
    """Make a row the baskets that two rows share."""
    bits, words = look.bits, look.words
    intersect(bits, row * words, one * words, bits, other * words, words)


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
    """That of the selected group, in the baskets of one row."""
    return Tally(
        float(shared_recent(look, HITS, row)),
        float(shared_recent(look, GROUP, row)),
        float(shared_old(look, HITS, row)),
        float(shared_old(look, GROUP, row)),
    )


@inline
def with_past(look: Look, tally: Tally) -> Tally:
    """With a target, add a past at the overall rate, though no more than the baseline holds."""
    lent = min(past_to_lend(tally, look.overall_rate), look.overall_of - tally.old_of)
    lent = max(lent, 0.0) * look.parameters.targeted
    old_hits = tally.old_hits + lent * look.overall_rate
    return Tally(tally.hits, tally.of, old_hits, tally.old_of + lent)
