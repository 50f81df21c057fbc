"""Fires new signals: sudden rises, slow ramps, and relapses of signals that have recovered."""

import numpy as np

from stream_miner.jit.dialect import Ints, hot, subroutine
from stream_miner.jit.hash_tables import ABSENT
from stream_miner.jit.vectors import next_bit
from stream_miner.signals.beam import Candidate, best_candidate, rescore, search
from stream_miner.signals.causes import cause_of
from stream_miner.signals.evidence import add_window_points
from stream_miner.signals.look import (
    EVERY_BASKET,
    GROUP,
    HITS,
    TARGET,
    UNEXPLAINED,
    UNEXPLAINED_TARGET,
    Look,
    copy_row,
    count_recent,
    explain,
    flip,
    old_start,
    select,
    tally_within,
    with_lent_past,
)
from stream_miner.signals.parameters import MOST_FIRING
from stream_miner.signals.statistics import BAR, Tally, old_rate, score_of
from stream_miner.signals.watches import (
    OVER,
    Watch,
    WatchList,
    add_watch,
    count_firing,
    report,
)

_MOST_JUDGED = 12  # candidates in one look. The next look finds the rest
_MOST_SEARCHES_AGAIN = 2
_PROMISE_OF_A_RAMP = 4.0  # against the whole baseline


@subroutine
def fire_new(look: Look, watch_list: WatchList) -> None:
    """Judge the best candidate, then the best among the baskets that it leaves, and so on."""
    search(look)
    for judged in range(_MOST_JUDGED):
        best = best_candidate(look)
        if best == ABSENT or count_firing(watch_list) == MOST_FIRING:
            return
        cause = cause_of(look, best)
        if cause != ABSENT:
            _fire(look, watch_list, look.candidates[cause])
        if look.parameters.targeted and judged < _MOST_SEARCHES_AGAIN:
            search(look)  # the variants of one rise may have filled the beam
        else:
            rescore(look)


@hot
def hints_at_ramp(look: Look) -> bool:
    for candidate in look.candidates[: look.found]:
        if candidate.promise >= _PROMISE_OF_A_RAMP:
            return True
    return False


@subroutine
def fire_ramps(look: Look, watch_list: WatchList) -> None:
    """A slow rise lifts the newer half of the baseline with it, so compare with the older alone."""
    newer, end = old_start(look) + look.old // 2, 64 * look.words
    position = next_bit(look.bits, UNEXPLAINED * look.words, newer, end)
    while position < end:
        flip(look, UNEXPLAINED, position)
        position = next_bit(look.bits, UNEXPLAINED * look.words, position + 1, end)
    fire_new(look, watch_list)


@subroutine
def fire_relapse(look: Look, watch_list: WatchList, number: int, rows: Ints) -> None:
    """Fire a recovered signal again if it has risen, leaving its last incident out of the baseline.

    That distorts the baseline of every group that overlaps it, so no other items may fire here.
    """
    watch = watch_list.watches[watch_list.first + number]
    length = watch.length
    select(look, UNEXPLAINED, rows, length)
    if _is_raised_again(look, watch) and count_firing(watch_list) < MOST_FIRING:
        _discount_incident(look, watch)
        search(look)
        best = best_candidate(look)
        cause = ABSENT if best == ABSENT else cause_of(look, best)
        if cause != ABSENT and look.candidates[cause].hash == _hash_of(watch):
            watch.state = OVER
            _fire(look, watch_list, look.candidates[cause])
        copy_row(look, UNEXPLAINED_TARGET, TARGET)
    if not look.parameters.targeted:
        # The incident is still in the baseline, so every other share would seem to have risen.
        explain(look, rows, length)


@hot
def _hash_of(watch: Watch) -> np.uint64:
    hashed = np.uint64(0)
    for position in range(watch.length):
        hashed += watch.hashes[position]
    return hashed


@hot
def _is_raised_again(look: Look, watch: Watch) -> bool:
    """Whether the selected group is well above the baseline that it had before its incident."""
    now = tally_within(look, EVERY_BASKET)
    held = Tally(now.hits, now.of, watch.old_rate * now.old_of, now.old_of)
    return score_of(held, look.growth) >= BAR


@hot
def _discount_incident(look: Look, watch: Watch) -> None:
    """Clear evenly spaced old hits of the selected group, down to its rate before it fired."""
    tally = tally_within(look, EVERY_BASKET)
    share_kept, owed = watch.old_rate * tally.old_of / max(tally.old_hits, 1.0), 0.5
    row, end = UNEXPLAINED_TARGET if look.parameters.targeted else UNEXPLAINED, 64 * look.words
    position = next_bit(look.bits, HITS * look.words, old_start(look), end)
    while position < end and share_kept < 1:
        owed += share_kept
        if owed >= 1:
            owed -= 1
        else:
            flip(look, row, position)
        position = next_bit(look.bits, HITS * look.words, position + 1, end)


@subroutine
def _fire(look: Look, watch_list: WatchList, candidate: Candidate) -> None:
    rows, length = candidate.rows, candidate.length
    select(look, UNEXPLAINED, rows, length)
    compared = with_lent_past(look, tally_within(look, EVERY_BASKET))
    select(look, EVERY_BASKET, rows, length)
    add_watch(watch_list, watch_list.blank[0])
    watch = watch_list.watches[watch_list.end - 1]
    watch.length, watch.score = length, candidate.score
    for position in range(length):
        watch.hashes[position] = look.name_hashes[look.row_items[rows[position]]]
    watch.fired_seq, watch.seq, watch.time = look.cursor.seq, look.cursor.seq, look.cursor.newest
    watch.hits, watch.of = count_recent(look, HITS), count_recent(look, GROUP)
    watch.old_rate, watch.old_of = old_rate(compared), compared.old_of
    watch.peak_rate, watch.peak_share = compared.hits / compared.of, compared.hits / look.recent
    add_window_points(look, watch)
    explain(look, rows, length)
    report(watch_list, watch)
    items = watch_list.subjects[watch_list.reported - 1].items
    for position in range(length):
        items[position] = look.row_items[rows[position]]
