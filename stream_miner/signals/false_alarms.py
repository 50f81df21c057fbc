"""The tests that show a candidate to be a false alarm, although its score is past its bar.

The score assumes that baskets are independent, and that their mix does not change. Real streams
break both assumptions. Each test is of the selected group. If it finds another reason for the rise,
it explains the baskets concerned, so that they cannot hide a real signal.
"""

import numpy as np

from stream_miner.jit.bits import mix
from stream_miner.jit.dialect import Longs, hot, inline, subroutine
from stream_miner.jit.hash_tables import ABSENT, entry_at, find_word, new_slots, put_entry
from stream_miner.jit.sorting import sort_range
from stream_miner.jit.vectors import count_between, next_bit
from stream_miner.signals.look import (
    EVERY_BASKET,
    FIRST_ITEM_ROW,
    GROUP,
    HITS,
    SPARE,
    TARGET,
    UNEXPLAINED,
    UNEXPLAINED_TARGET,
    Look,
    flip,
    old_start,
    remove,
    set_shared,
    shared_old,
    tally_within,
)
from stream_miner.signals.statistics import (
    Tally,
    old_rate,
    rate_with_lent_past,
    score_of,
    shrunk_rate,
)
from stream_miner.signals.timeline import OLD_SLICES, SLICES
from stream_miner.window.store.stored_items import item_at

_SAMPLE = 256  # baskets of the baseline, which show whether repeats are usual
_BURST_SLICES = 3
# The largest jumps, one in this many, are ignored, or two bursts would make a baseline unsteady.
_IGNORE_ONE_JUMP_IN = 14


@subroutine
def is_retry_storm(look: Look, tally: Tally, holders: int) -> bool:
    """Whether most hits repeat one another exactly, where baskets seldom do.

    `holders` is a row of the baskets that hold the group's items. Their past shows what is usual.
    """
    first, half = old_start(look), old_start(look) + look.old // 2  # before any storm began
    if 2 * _distinct(look, HITS, 0, look.recent, int(tally.hits), False) > tally.hits:
        return False
    has_past = count_between(look.bits, holders * look.words, first, half) >= 16
    row = holders if has_past else EVERY_BASKET
    sample = min(count_between(look.bits, row * look.words, first, half), _SAMPLE)
    if 4 * _distinct(look, row, first, half, sample, False) < 3 * sample:
        return False
    _distinct(look, HITS, 0, look.recent, int(tally.hits), True)
    return True


@subroutine
def _distinct(look: Look, row: int, start: int, end: int, baskets: int, explain: bool) -> int:
    """Count the distinct baskets among a row's first few from `start`, and `explain` repeats."""
    slots, hashes, distinct = new_slots(baskets), np.empty(baskets, np.uint64), 0
    cursor, position = look.cursor, start - 1
    for _ in range(baskets):
        position = next_bit(look.bits, row * look.words, position + 1, end)
        column, hashed = look.columns[position], np.uint64(0)
        for cell in range(cursor.offsets[column], cursor.offsets[column + 1]):
            hashed += look.name_hashes[item_at((cursor.items, cursor.wide), cell)]
        slot = find_word(slots, mix(hashed), (hashes, hashed))
        if entry_at(slots, slot) == ABSENT:
            put_entry(slots, slot, distinct)
            hashes[distinct] = hashed
            distinct += 1
        elif explain:
            flip(look, UNEXPLAINED, position)
    return distinct


@hot
def is_shift_of_mix(look: Look, tally: Tally, bar: float) -> bool:
    """Whether the group only has more baskets of a kind in which the target was always common.

    A surge or a new version of a flaky service raises the error rate of all that it overlaps.
    """
    whole, worst_row = tally_within(look, EVERY_BASKET), EVERY_BASKET
    worst = shrunk_rate(whole, look.overall_rate)
    set_shared(look, SPARE, UNEXPLAINED, UNEXPLAINED_TARGET)
    for row in range(FIRST_ITEM_ROW, look.searched_rows):
        part, hits = tally_within(look, row), shared_old(look, SPARE, row)
        baskets = shared_old(look, UNEXPLAINED, row)
        if baskets and 2 * hits >= baskets:
            continue  # a symptom, as status=500 is of level=error
        if baskets < part.of:  # another signal may cover nearly all of the item's past
            hits, baskets = shared_old(look, TARGET, row), shared_old(look, row, row)
        prior = shrunk_rate(Tally(0.0, 0.0, float(hits), float(baskets)), look.overall_rate)
        rest = Tally(0.0, 0.0, whole.old_hits - part.old_hits, whole.old_of - part.old_of)
        expected = part.of * max(shrunk_rate(part, prior), rate_with_lent_past(part, prior))
        expected += (whole.of - part.of) * shrunk_rate(rest, look.overall_rate)
        if expected / whole.of > worst:
            worst_row, worst = row, expected / whole.of
    fair = Tally(tally.hits, tally.of, worst * tally.old_of, tally.old_of)
    if worst <= 1.2 * old_rate(tally) or score_of(fair, look.growth) >= bar:
        return False
    set_shared(look, SPARE, GROUP, worst_row)
    remove(look, UNEXPLAINED, SPARE)
    return True


@hot
def is_burst(look: Look, tally: Tally, score: float, hits: Longs, of: Longs) -> bool:
    """Whether the rise is brief. A lasting one shows on both sides of a gap, and up to now."""
    peak, highest = OLD_SLICES, -1.0
    for start in range(OLD_SLICES, SLICES - _BURST_SLICES + 1):
        here = score_of(_between(tally, hits, of, start, start + _BURST_SLICES), look.growth)
        if here > highest:
            peak, highest = start, here
    at_peak = _between(tally, hits, of, peak, peak + _BURST_SLICES)
    needed = min(max(score / 5, 4.0), 9.0)
    for gap in range(OLD_SLICES + 1, SLICES - _BURST_SLICES):
        after = _between(tally, hits, of, gap + _BURST_SLICES, SLICES)
        # A later rate that is far below the peak has another cause, so the burst has not lasted.
        is_alike = 4 * after.hits * at_peak.of >= at_peak.hits * after.of
        if is_alike and score_of(after, look.growth) >= needed:
            for start in range(OLD_SLICES, gap):
                if score_of(_between(tally, hits, of, start, gap), look.growth) >= needed:
                    return False
    position = next_bit(look.bits, HITS * look.words, 0, look.recent)
    while position < look.recent:
        if peak <= look.slices[position] < peak + _BURST_SLICES:
            flip(look, UNEXPLAINED, position)
        position = next_bit(look.bits, HITS * look.words, position + 1, look.recent)
    return True


@inline
def _between(tally: Tally, hits: Longs, of: Longs, start: int, end: int) -> Tally:
    """The tally with only these slices as its recent part."""
    own_hits = own_of = 0.0
    for number in range(start, end):
        own_hits, own_of = own_hits + hits[number], own_of + of[number]
    return Tally(own_hits, own_of, tally.old_hits, tally.old_of)


@subroutine
def dispersion_of(hits: Longs, of: Longs) -> float:
    """How many times more the baseline jumps from slice to slice than chance allows. At least 1."""
    total = baskets = 0
    for number in range(OLD_SLICES):
        total, baskets = total + hits[number], baskets + of[number]
    if total == 0 or total == baskets:
        return 1.0
    rate, jumps, listed, last = total / baskets, np.empty(OLD_SLICES, np.float64), 0, -1
    for number in range(OLD_SLICES):
        if of[number]:
            if last >= 0:
                jump = hits[number] / of[number] - hits[last] / of[last]
                jumps[listed] = jump * jump / (rate * (1 - rate) * (1 / of[number] + 1 / of[last]))
                listed += 1
            last = number
    sort_range(jumps, 0, listed)
    kept = 0.0
    for jump in jumps[: listed - (listed + 1) // _IGNORE_ONE_JUMP_IN]:
        kept += jump
    return max(kept / max(listed, 1), 1.0)
