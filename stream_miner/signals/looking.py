"""One look from start to end: follow the signals that have fired, then search for new ones."""

import numpy as np

from stream_miner.jit.dialect import Ints, Records, hot, subroutine
from stream_miner.jit.hash_tables import ABSENT
from stream_miner.jit.vectors import next_bit
from stream_miner.signals.beam import Candidate, best_candidate, rescore, search
from stream_miner.signals.bit_rows import choose_rows, row_for, set_bits
from stream_miner.signals.look import (
    EVERY_BASKET,
    FIRST_ITEM_ROW,
    GROUP,
    HITS,
    SAVED,
    SPARE,
    UNEXPLAINED,
    UNEXPLAINED_TARGET,
    Look,
    explain,
    flip,
    has_baseline,
    lay_out,
    old_start,
    remove,
    select,
    set_holders,
    set_shared,
    shared_recent,
    tally_within,
    with_past,
)
from stream_miner.signals.parameters import MOST_FIRING, MOST_ITEMS
from stream_miner.signals.verdict import cause_of
from stream_miner.signals.watch_list import WatchList, add_watch, tell
from stream_miner.signals.watches import (
    ACCEPTED,
    FIRING,
    OVER,
    RECOVERED,
    Watch,
    begin,
    discount_incident,
    has_recovered,
    is_raised_again,
    mark_fresh,
    note_counts,
)

_MOST_VERDICTS = 12  # in one look. What is left is found by the next
_MOST_SEARCHES_AGAIN = 2
_PROMISE_OF_A_RAMP = 4.0  # against the whole baseline


@subroutine
def take_look(look: Look, listed: WatchList) -> None:
    lay_out(look)
    look.rows = look.searched_rows = FIRST_ITEM_ROW
    may_fire, watches = has_baseline(look) and choose_rows(look), listed.end - listed.first
    if not (may_fire or watches):
        return
    rows = np.empty((watches, MOST_ITEMS), np.int32)
    for number in range(watches):
        watch = listed.watches[listed.first + number]
        for position in range(watch.length):
            rows[number, position] = row_for(look, watch.hashes[position])
    set_bits(look)
    if watches:
        _follow(look, listed, rows)
    for number in range(watches if may_fire else 0):
        if listed.watches[listed.first + number].state == RECOVERED:
            _look_for_relapse(look, listed, number, rows[number])
    if may_fire and _firing(listed) < MOST_FIRING:
        _look_for_new(look, listed)
        if look.parameters.targeted and _hints_at_ramp(look):
            _look_for_ramps(look, listed)
    _forget_finished(listed)


@subroutine
def _look_for_new(look: Look, listed: WatchList) -> None:
    """Judge the best candidate, then the best among the baskets that it leaves, and so on."""
    search(look)
    for verdicts in range(_MOST_VERDICTS):
        best = best_candidate(look)
        if best == ABSENT or _firing(listed) == MOST_FIRING:
            return
        cause = cause_of(look, best)
        if cause != ABSENT:
            _fire(look, listed, look.candidates[cause])
        if look.parameters.targeted and verdicts < _MOST_SEARCHES_AGAIN:
            search(look)  # the variants of one rise may have filled the beam
        else:
            rescore(look)


@hot
def _hints_at_ramp(look: Look) -> bool:
    for candidate in look.candidates[: look.found]:
        if candidate.promise >= _PROMISE_OF_A_RAMP:
            return True
    return False


@subroutine
def _look_for_ramps(look: Look, listed: WatchList) -> None:
    """A slow rise lifts the newer half of the baseline with it, so compare with the older alone."""
    newer, end = old_start(look) + look.old // 2, 64 * look.words
    position = next_bit(look.bits, UNEXPLAINED * look.words, newer, end)
    while position < end:
        flip(look, UNEXPLAINED, position)
        position = next_bit(look.bits, UNEXPLAINED * look.words, position + 1, end)
    _look_for_new(look, listed)


@hot
def _firing(listed: WatchList) -> int:
    firing = 0
    for number in range(listed.first, listed.end):
        firing += listed.watches[number].state == FIRING
    return firing


@subroutine
def _follow(look: Look, listed: WatchList, rows: Ints) -> None:
    """Bring the key's watches up to date, and explain the baskets of those that still fire."""
    watches = listed.watches[listed.first : listed.end]
    advance = mark_fresh(look, watches[0])
    for number, watch in enumerate(watches):
        watch.seq, watch.time = look.cursor.seq, look.cursor.newest
        # A silence does not show that a rise has lasted.
        watch.age += min(advance, look.parameters.recent) if watch.state == FIRING else advance
        if watch.state == FIRING:
            select(look, EVERY_BASKET, rows[number], watch.length)
            note_counts(look, watch)
            if look.parameters.targeted:
                _leave_out_others(look, watches, rows, number)
            if has_recovered(look, watch):
                watch.state, watch.age = RECOVERED, 0
            elif watch.age >= look.parameters.accept_after:
                watch.state = ACCEPTED
            if watch.state == FIRING:
                explain(look, rows[number], watch.length)
            else:
                tell(listed, watch)
        elif watch.age >= look.parameters.window:
            watch.state = OVER


@subroutine
def _leave_out_others(look: Look, watches: Records, rows: Ints, own: int) -> None:
    """Another incident must not keep this one firing, unless it covers most of this group."""
    for number, other in enumerate(watches):
        if number != own and other.state == FIRING:
            set_holders(look, SPARE, GROUP, rows[number], other.length)
            if 2 * shared_recent(look, SPARE, SPARE) < shared_recent(look, GROUP, GROUP):
                remove(look, GROUP, SPARE)
                remove(look, HITS, SPARE)


@subroutine
def _look_for_relapse(look: Look, listed: WatchList, number: int, rows: Ints) -> None:
    """Search with the last incident discounted from the baseline, for the same items alone.

    The discount blurs how the hits were spread within the group, so it is fair to no other items.
    """
    watch = listed.watches[listed.first + number]
    length = watch.length
    select(look, UNEXPLAINED, rows, length)
    if is_raised_again(look, watch) and _firing(listed) < MOST_FIRING:
        set_shared(look, SAVED, UNEXPLAINED_TARGET, UNEXPLAINED_TARGET)
        discount_incident(look, watch)
        search(look)
        best = best_candidate(look)
        cause = ABSENT if best == ABSENT else cause_of(look, best)
        if cause != ABSENT and look.candidates[cause].hash == _hash_of(watch):
            watch.state = OVER
            _fire(look, listed, look.candidates[cause])
        set_shared(look, UNEXPLAINED_TARGET, SAVED, SAVED)
    if not look.parameters.targeted:  # or the share of everything else would seem to have risen
        explain(look, rows, length)


@hot
def _hash_of(watch: Watch) -> np.uint64:
    hashed = np.uint64(0)
    for position in range(watch.length):
        hashed += watch.hashes[position]
    return hashed


@subroutine
def _fire(look: Look, listed: WatchList, candidate: Candidate) -> None:
    add_watch(listed, listed.blank[0])
    watch, rows, length = listed.watches[listed.end - 1], candidate.rows, candidate.length
    watch.length = length
    for position in range(length):
        watch.hashes[position] = look.name_hashes[look.row_items[rows[position]]]
    select(look, UNEXPLAINED, rows, length)
    compared = with_past(look, tally_within(look, EVERY_BASKET))
    select(look, EVERY_BASKET, rows, length)
    begin(look, watch, compared, candidate.score)
    explain(look, rows, length)
    tell(listed, watch)
    for position in range(length):
        listed.subjects[listed.told - 1].items[position] = look.row_items[rows[position]]


@hot
def _forget_finished(listed: WatchList) -> None:
    end, listed.end = listed.end, listed.first
    for number in range(listed.first, end):
        if listed.watches[number].state in (FIRING, RECOVERED):
            listed.watches[listed.end] = listed.watches[number]
            listed.end += 1
