"""Follows a signal after it has fired: against the baseline that it had then, until it resolves.

A resolved signal is watched for one more window. Its incident is still in the baseline for so long,
where it would hide the next one.
"""

from math import sqrt
from typing import Any

import numpy as np

from stream_miner.jit.bits import bit
from stream_miner.jit.dialect import Longs, hot, subroutine
from stream_miner.jit.vectors import next_bit
from stream_miner.signals.look import (
    EVERY_BASKET,
    FRESH,
    GROUP,
    HITS,
    UNEXPLAINED,
    UNEXPLAINED_TARGET,
    Look,
    flip,
    old_start,
    shared_recent,
    tally_within,
)
from stream_miner.signals.parameters import MOST_ITEMS
from stream_miner.signals.statistics import (
    BAR,
    Tally,
    log_likelihood,
    old_rate,
    score_of,
)
from stream_miner.signals.timeline import OLD_SLICES, SLICES, newest_times, timeline_of

FIRING, RECOVERED, ACCEPTED, OVER = range(4)
MOST_POINTS = 32

# Snapshots hold these records as they are, so any change needs a new format in stored.py.
WATCH = np.dtype(
    [
        ("hashes", "<u8", (MOST_ITEMS,)),  # of its items' names
        *((name, "<i8") for name in ("length", "state", "fired_seq", "seq", "time", "hits", "of")),
        ("age", "<i8"),  # since it fired or recovered, in the window's unit
        ("score", "<f8"),
        ("old_rate", "<f8"),  # these two are the baseline that it holds
        ("old_of", "<f8"),
        ("peak_rate", "<f8"),
        ("peak_share", "<f8"),  # its hits, as a share of all the recent baskets
        ("calm", "<f8"),  # the evidence that it is over
        ("points", "<i8"),
        *((f"point_{name}", "<i8", (MOST_POINTS + 1,)) for name in ("seq", "time", "hits", "of")),
    ]
)
Watch = Any  # one record of WATCH

_CALM_TO_RESOLVE = 6.0


@subroutine
def begin(look: Look, watch: Watch, compared: Tally, score: float) -> None:
    """Fill in a blank record for the selected group, which has fired on the `compared` counts."""
    now = tally_within(look, EVERY_BASKET)
    watch.fired_seq, watch.seq, watch.time = look.cursor.seq, look.cursor.seq, look.cursor.newest
    watch.hits, watch.of, watch.score = now.hits, now.of, score
    watch.old_rate, watch.old_of = old_rate(compared), compared.old_of
    watch.peak_rate, watch.peak_share = compared.hits / compared.of, compared.hits / look.recent
    hits, of = timeline_of(look, HITS), timeline_of(look, GROUP)
    _add_window(look, watch, hits, of, timeline_of(look, EVERY_BASKET), newest_times(look))


@hot
def _add_window(
    look: Look, watch: Watch, hits: Longs, of: Longs, sizes: Longs, times: Longs
) -> None:
    later, own_hits, own_of, own_size = look.recent + look.old, 0, 0, 0
    for number in range(SLICES):
        own_hits, own_of = own_hits + hits[number], own_of + of[number]
        own_size, later = own_size + sizes[number], later - sizes[number]
        if own_size and (number + 1) % (2 if number < OLD_SLICES else 4) == 0:
            _add_point(watch, max(watch.seq - later, 0), times[number], own_hits, own_of)
            own_hits = own_of = own_size = 0


@hot
def _add_point(watch: Watch, seq: int, time: int, hits: int, of: int) -> None:
    """Past the limit, the two neighbours that are the shortest together become one."""
    seqs, times, at = watch.point_seq, watch.point_time, watch.points
    seqs[at], times[at], watch.point_hits[at], watch.point_of[at] = seq, time, hits, of
    if at < MOST_POINTS:
        watch.points += 1
        return
    first = 1
    for number in range(2, at):
        if seqs[number + 1] - seqs[number - 1] < seqs[first + 1] - seqs[first - 1]:
            first = number
    watch.point_hits[first + 1] += watch.point_hits[first]
    watch.point_of[first + 1] += watch.point_of[first]
    for column in (seqs, times, watch.point_hits, watch.point_of):
        for number in range(first, at):
            column[number] = column[number + 1]


@hot
def mark_fresh(look: Look, watch: Watch) -> int:
    """Set FRESH to what has come since this watch's last look. Returns the window's advance."""
    cursor, parameters = look.cursor, look.parameters
    advance = cursor.newest - watch.time if parameters.timed else cursor.seq - watch.seq
    if look.grouped and not parameters.timed:  # the baskets between two looks, on average
        advance = max(parameters.interval * (look.recent + look.old) // parameters.window // 2, 2)
    for position in range(look.recent):
        if parameters.timed:
            is_fresh = cursor.times[look.columns[position]] > watch.time
        else:
            is_fresh = position >= look.recent - advance
        if is_fresh:
            look.bits[FRESH * look.words + (position >> 6)] |= bit(position)
    return int(advance)


@hot
def note_counts(look: Look, watch: Watch) -> None:
    """Bring what a message would say up to date. The watch's group is selected."""
    watch.hits, watch.of = shared_recent(look, HITS, HITS), shared_recent(look, GROUP, GROUP)
    held = Tally(float(watch.hits), float(watch.of), watch.old_rate * watch.old_of, watch.old_of)
    watch.score = score_of(held, look.growth)
    hits, of = shared_recent(look, HITS, FRESH), shared_recent(look, GROUP, FRESH)
    _add_point(watch, look.cursor.seq, look.cursor.newest, hits, of)


@hot
def has_recovered(look: Look, watch: Watch) -> bool:
    """A cumulative sum of the evidence for the held rate, against a third of the incident's."""
    hits, of = float(shared_recent(look, HITS, HITS)), float(shared_recent(look, GROUP, GROUP))
    if not look.recent:
        return False
    if hits * (hits - 1) > 0 and of >= 8:
        watch.peak_rate = max(watch.peak_rate, (hits - sqrt(hits)) / of)
        watch.peak_share = max(watch.peak_share, (hits - sqrt(hits)) / look.recent)
    held = max(watch.old_rate, 0.5 / watch.old_of)
    normal = min(held * sqrt(look.growth), (held + watch.peak_rate) / 2)
    raised = max(watch.peak_rate / 3, min(1.3 * look.growth * held, watch.peak_rate))
    evidence = log_likelihood(hits, of, normal) - log_likelihood(hits, of, min(raised, 0.99))
    if hits == 0:  # as when a version is rolled back, and leaves no baskets to measure a rate in
        evidence = max(evidence, watch.peak_share * look.recent / 3)
    # Looks overlap, so each counts for the share of its baskets that are new.
    watch.calm = max(watch.calm + evidence * shared_recent(look, FRESH, FRESH) / look.recent, 0.0)
    still_raised = score_of(Tally(hits, of, held * watch.old_of, watch.old_of), look.growth) > 1
    return bool(watch.calm >= _CALM_TO_RESOLVE and evidence > 0 and not still_raised)


@hot
def is_raised_again(look: Look, watch: Watch) -> bool:
    """Whether the selected group is well above the baseline that it had before its incident."""
    now = tally_within(look, EVERY_BASKET)
    held = Tally(now.hits, now.of, watch.old_rate * now.old_of, now.old_of)
    return score_of(held, look.growth) >= BAR


@hot
def discount_incident(look: Look, watch: Watch) -> None:
    """Thin the selected group's old hits, evenly, to the rate that it had before it fired."""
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
