"""Keeps a basket from a fast clock from emptying a time window, and making all others late.

The route agent does this for the window that it knows of. Here it is done for baskets that it
routed, or that a window stored, under other settings or an earlier release.
"""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from stream_miner.columns.baskets import NO_TIME
from stream_miner.jit.dialect import Longs
from stream_miner.settings.window import WindowSettings
from stream_miner.window.windows import KeyState
from stream_miner.worker.mine.arrivals import Arrivals


def times_on_arrival(arrivals: Arrivals, settings: WindowSettings) -> Longs:
    """The times at which the baskets count. It is their own array if none has to change."""
    times = arrivals.baskets.times
    if not isinstance(settings.window, timedelta):
        return times
    wrong = times == NO_TIME
    if arrivals.release:  # a format 1 segment may already have been published with its own times
        wrong |= times > arrivals.routed_at + _leeway(settings.window)
    return np.where(wrong, arrivals.routed_at, times) if wrong.any() else times


def redated(state: KeyState, settings: WindowSettings, last_arrival: int) -> KeyState:
    """A stored window made fit for these settings. None of it arrived after `last_arrival`.

    When a basket arrived is not stored. So one from the future counts at the newest credible time
    before it, which can make no other basket late.
    """
    if not isinstance(settings.window, timedelta):
        return state
    window = state.window.take(np.flatnonzero(state.window.times != NO_TIME))
    times = np.concatenate([window.times, state.waiting.times])
    credible = (times != NO_TIME) & (times <= last_arrival + _leeway(settings.window))
    newest = np.maximum.accumulate(np.where(credible, times, NO_TIME))
    newest[newest == NO_TIME] = times[credible][0] if credible.any() else last_arrival
    times = np.where(credible, times, newest)
    return replace(
        state,
        time=int(times[: len(window)].max(initial=NO_TIME)),
        window=replace(window, times=times[: len(window)]),
        waiting=replace(state.waiting, times=times[len(window) :]),
    )


def _leeway(span: timedelta) -> int:
    """How far ahead of its arrival a basket may be dated, in microseconds."""
    return span // timedelta(microseconds=10)
