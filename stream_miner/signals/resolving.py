"""Compares each firing signal with the baseline that it fired against, until it resolves."""

from math import sqrt

from stream_miner.jit.bits import bit
from stream_miner.jit.dialect import Ints, Records, hot, subroutine
from stream_miner.signals.evidence import add_point
from stream_miner.signals.look import (
    EVERY_BASKET,
    FRESH,
    GROUP,
    HITS,
    SPARE,
    Look,
    count_recent,
    explain,
    remove,
    select,
    set_holders,
    shared_recent,
)
from stream_miner.signals.statistics import Tally, log_likelihood, score_of
from stream_miner.signals.watches import (
    ACCEPTED,
    FIRING,
    OVER,
    RECOVERED,
    Watch,
    WatchList,
    report,
)

_CALM_TO_RESOLVE = 6.0


@subroutine
def update_watches(look: Look, watch_list: WatchList, rows: Ints) -> None:
    """Resolve the signals that are over, and explain the baskets of those that still fire.

    `rows` has the rows of each watch's items.
    """
    watches = watch_list.watches[watch_list.first : watch_list.end]
    advance = _mark_fresh(look, watches[0])
    for number, watch in enumerate(watches):
        watch.seq, watch.time = look.cursor.seq, look.cursor.newest
        # A long gap between events must not count as time for which the rise has lasted.
        watch.age += min(advance, look.parameters.recent) if watch.state == FIRING else advance
        if watch.state == FIRING:
            select(look, EVERY_BASKET, rows[number], watch.length)
            _note_counts(look, watch)
            if look.parameters.targeted:
                _leave_out_others(look, watches, rows, number)
            if _has_recovered(look, watch):
                watch.state, watch.age = RECOVERED, 0
            elif watch.age >= look.parameters.accept_after:
                watch.state = ACCEPTED
            if watch.state == FIRING:
                explain(look, rows[number], watch.length)
            else:
                report(watch_list, watch)
        elif watch.age >= look.parameters.window:
            watch.state = OVER


@subroutine
def _leave_out_others(look: Look, watches: Records, rows: Ints, own: int) -> None:
    """Take other firing signals' baskets out of the selected group, unless they are half of it."""
    for number, other in enumerate(watches):
        if number != own and other.state == FIRING:
            set_holders(look, SPARE, GROUP, rows[number], other.length)
            if 2 * count_recent(look, SPARE) < count_recent(look, GROUP):
                remove(look, GROUP, SPARE)
                remove(look, HITS, SPARE)


@hot
def _mark_fresh(look: Look, watch: Watch) -> int:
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
def _note_counts(look: Look, watch: Watch) -> None:
    """Update the numbers that its next message will carry. The watch's group must be selected."""
    watch.hits, watch.of = count_recent(look, HITS), count_recent(look, GROUP)
    held = Tally(float(watch.hits), float(watch.of), watch.old_rate * watch.old_of, watch.old_of)
    watch.score = score_of(held, look.growth)
    hits, of = shared_recent(look, HITS, FRESH), shared_recent(look, GROUP, FRESH)
    add_point(watch, look.cursor.seq, look.cursor.newest, hits, of)


@hot
def _has_recovered(look: Look, watch: Watch) -> bool:
    """A CUSUM test of whether the rate is back near its baseline, or still a third of its peak."""
    hits, of = float(count_recent(look, HITS)), float(count_recent(look, GROUP))
    if not look.recent:
        return False
    if hits > 1 and of >= 8:
        watch.peak_rate = max(watch.peak_rate, (hits - sqrt(hits)) / of)
        watch.peak_share = max(watch.peak_share, (hits - sqrt(hits)) / look.recent)
    held = max(watch.old_rate, 0.5 / watch.old_of)
    normal = min(held * sqrt(look.growth), (held + watch.peak_rate) / 2)
    raised = max(watch.peak_rate / 3, min(1.3 * look.growth * held, watch.peak_rate))
    evidence = log_likelihood(hits, of, normal) - log_likelihood(hits, of, min(raised, 0.99))
    if hits == 0:  # the group may have no baskets to measure a rate in, as after a rollback
        evidence = max(evidence, watch.peak_share * look.recent / 3)
    # Looks overlap, so each counts for the share of its baskets that are new.
    watch.calm = max(watch.calm + evidence * count_recent(look, FRESH) / look.recent, 0.0)
    still_raised = score_of(Tally(hits, of, held * watch.old_of, watch.old_of), look.growth) > 1
    return bool(watch.calm >= _CALM_TO_RESOLVE and evidence > 0 and not still_raised)
