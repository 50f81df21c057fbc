"""A beam search for the combination whose rise is best supported, by pair-tests on the bit rows.

The window's search lists every closed itemset, whose number has no bound. This one wants only the
few short ones that have risen, so it extends the most promising first, and stops after an amount
of work that is in proportion to the window. It counts that work, so no clock can change a result.
"""

from typing import Any

import numpy as np

from stream_miner.jit.dialect import Ints, Records, hot, inline, subroutine
from stream_miner.jit.hash_tables import ABSENT, entry_at, new_slots, put_entry, slot_finder
from stream_miner.jit.sorting import sorter
from stream_miner.signals.bit_rows import fewest_hits
from stream_miner.signals.look import (
    CANDIDATE,
    EVERY_BASKET,
    FIRST_ITEM_ROW,
    GROUP,
    HITS,
    UNEXPLAINED,
    Look,
    bar_for,
    select,
    shared_old,
    shared_recent,
    tally_within,
    with_lent_past,
)
from stream_miner.signals.parameters import MOST_ITEMS
from stream_miner.signals.statistics import (
    BAR,
    Tally,
    fit_of,
    old_rate,
    promise_of,
    score_of,
)

Candidate = Any  # one record of CANDIDATE

_MOST_PER_LENGTH = 2048  # candidates of each length above one
_BEAM = 8  # candidates of two or more items that are extended
_PROMISE_TO_EXTEND = 2.0
_PROMISE_TO_SCORE = 3.0
_BASE_WORK = 8192  # words of bits that each length may read, plus one for each cell of the window


@subroutine
def search(look: Look) -> None:
    """List and score the candidates among the unexplained baskets."""
    work = look.cells + _BASE_WORK
    per_length = min(_MOST_PER_LENGTH, work // (look.words + 64))
    room = look.searched_rows + MOST_ITEMS * (per_length + look.searched_rows)
    if room > len(look.candidates):
        look.candidates, look.order = np.zeros(room, CANDIDATE), np.empty(room, np.int64)
    look.extended = np.zeros(look.searched_rows, np.bool_)
    _search(look, new_slots(room), work, per_length)


@hot
def rescore(look: Look) -> None:
    """Count the candidates that were near their bar again, after baskets have been explained."""
    for candidate in look.candidates[: look.found]:
        if candidate.score > BAR:
            select(look, UNEXPLAINED, candidate.rows, candidate.length)
            _judge(look, candidate, tally_within(look, EVERY_BASKET))


@hot
def best_candidate(look: Look) -> int:
    """The number of the candidate that is furthest past its bar, or ABSENT if none is past it."""
    best, best_margin = ABSENT, 0.0
    for number in range(look.found):
        margin = look.candidates[number].score - bar_for(look, look.candidates[number].length)
        if margin > best_margin:
            best, best_margin = number, margin
    return best


@hot
def _search(look: Look, seen: Ints, work: int, per_length: int) -> None:
    candidates, order, root = look.candidates, look.order, look.candidates[0]
    root.length, root.hash, look.found = 0, np.uint64(0), 1
    select(look, UNEXPLAINED, root.rows, 0)
    whole = tally_within(look, EVERY_BASKET)
    look.overall_rate, look.overall_of = old_rate(whole), whole.old_of
    _judge(look, root, whole)
    start = 0
    for length in range(1, MOST_ITEMS + 1):
        end, work_left, least = look.found, work, fewest_hits(look, length)
        parents = _promising(look, start, end, length)
        for parent in order[:parents]:
            if work_left <= 0 or look.found - end >= per_length:
                break
            work_left -= _extend(look, candidates[parent], least, seen)
        start = end


@hot
def _promising(look: Look, start: int, end: int, length: int) -> int:
    """Put the candidates to extend in `order`, the best first. Returns how many."""
    listed = 0
    for number in range(start, end):
        look.order[listed] = number
        listed += length <= 2 or look.candidates[number].promise >= _PROMISE_TO_EXTEND
    _sort_by_promise(look.order, 0, listed, look.candidates)
    return listed if length <= 2 else min(listed, _BEAM)


@inline
def _promises_more(one: int, other: int, candidates: Records) -> bool:
    return bool(candidates[np.uint64(one)].promise > candidates[np.uint64(other)].promise)


_sort_by_promise = sorter(_promises_more)


@inline
def _has_hash(number: int, sought: tuple[Records, np.uint64]) -> bool:
    candidates, hashed = sought
    return bool(candidates[np.uint64(number)].hash == hashed)


_find_candidate = slot_finder(_has_hash)


@hot
def _extend(look: Look, parent: Candidate, least: int, seen: Ints) -> int:
    """Add each candidate of one more item that has enough hits. Returns the work that it took."""
    if parent.hits < least:
        return 0
    select(look, UNEXPLAINED, parent.rows, parent.length)
    whole, targeted = tally_within(look, EVERY_BASKET), look.parameters.targeted
    if parent.length == 1:
        look.extended[parent.rows[0]] = True
    work = (parent.length + 4) * look.words + look.searched_rows * (look.recent_words + 8)
    for row in range(FIRST_ITEM_ROW, look.searched_rows):
        # The pairs with an item that has been extended are known already.
        hits = 0 if parent.length == 1 and look.extended[row] else shared_recent(look, HITS, row)
        if hits < least:
            continue
        hashed = parent.hash + look.name_hashes[look.row_items[row]]
        slot = _find_candidate(seen, hashed, (look.candidates, hashed))
        if entry_at(seen, slot) != ABSENT:
            continue
        tally = Tally(
            float(hits),
            float(shared_recent(look, GROUP, row)) if targeted else whole.of,
            float(shared_old(look, HITS, row)),
            float(shared_old(look, GROUP, row)) if targeted else whole.old_of,
        )
        work += (1 + targeted) * look.words + 64
        # An item that leaves none of the parent's baskets out says nothing more about them.
        if tally.of < whole.of if targeted else tally != whole:
            put_entry(seen, slot, look.found)
            look.candidates[look.found] = parent
            child = look.candidates[look.found]
            child.rows[parent.length], child.length, child.hash = row, parent.length + 1, hashed
            _judge(look, child, tally)
            look.found += 1
    return int(work)


@inline
def _judge(look: Look, candidate: Candidate, tally: Tally) -> None:
    compared = with_lent_past(look, tally)
    candidate.hits, candidate.of, candidate.promise = tally.hits, tally.of, promise_of(compared)
    candidate.score = candidate.fit = 0.0
    if candidate.promise >= _PROMISE_TO_SCORE:
        candidate.score = candidate.fit = score_of(compared, look.growth)
        if look.parameters.targeted:
            candidate.fit = fit_of(tally, look.overall_rate)
        candidate.fit -= look.name_cost * candidate.length
