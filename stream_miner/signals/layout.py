"""Divides a window into its recent baskets and its baseline, and gives each basket a position."""

import numpy as np

from stream_miner.jit.bits import words_for
from stream_miner.jit.dialect import hot, subroutine
from stream_miner.settings.signals import SMALLEST_WINDOW
from stream_miner.signals.look import Look, old_start

_FEWEST_RECENT = SMALLEST_WINDOW // 4


@subroutine
def lay_out(look: Look) -> None:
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
        # The next look need not pass over the baskets that have left the window.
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
    """Whether there are enough old baskets and, in a time window, they reach far enough back."""
    if look.old + min(look.recent, _FEWEST_RECENT) < SMALLEST_WINDOW:
        return False
    cursor, parameters = look.cursor, look.parameters
    if parameters.timed:
        long_ago = cursor.newest - min(2 * parameters.recent, parameters.window * 3 // 4)
        for column in look.columns[old_start(look) : old_start(look) + look.old]:
            if cursor.times[column] <= long_ago:
                return True
    return not parameters.timed
