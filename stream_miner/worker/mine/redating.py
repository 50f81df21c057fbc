"""Corrects times that lie far in the future, which would empty a time window.

The route agent already does this, under the settings that it knows. This module covers baskets that
were routed or stored under other settings, or by an earlier version. It applies to sessions and
periods as well as to time windows.
"""

from dataclasses import replace

import numpy as np

from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.jit.dialect import Flags, Longs
from stream_miner.mapping.times import clock_span, leeway
from stream_miner.settings.window import WindowSettings
from stream_miner.window.key_state import KeyState, StandingEvents
from stream_miner.worker.mine.arrivals import Arrivals


def times_on_arrival(arrivals: Arrivals, settings: WindowSettings) -> Longs:
    """The times at which the baskets count. It is their own array if none has to change."""
    times = arrivals.baskets.times
    if not (span := clock_span(settings.span, settings)):
        return times
    wrong = times == NO_TIME
    if wrong.any():
        wrong &= ~_timeless_withdrawals(arrivals.baskets)
    if arrivals.release:  # a format 1 segment may already have been published with its own times
        wrong |= times > arrivals.routed_at + leeway(span)
    return np.where(wrong, arrivals.routed_at, times) if wrong.any() else times


def redated(state: KeyState, settings: WindowSettings, last_arrival: int) -> KeyState:
    """A stored window with its missing and future times corrected for these settings.

    A window does not store when each basket arrived, only that none came after `last_arrival`. So a
    basket from the future gets the newest credible time before it, which makes no other basket
    late.
    """
    if not (span := clock_span(settings.span, settings)):
        return state
    latest, window = last_arrival + leeway(span), state.window
    if settings.timed:
        window = window.take(np.flatnonzero(window.times != NO_TIME))
    times = _credible(np.concatenate([window.times, state.waiting.times]), latest, last_arrival)
    window_times, waiting_times = times[: len(window)], times[len(window) :]
    waiting_times[_timeless_withdrawals(state.waiting)] = NO_TIME

    time, standing = int(window_times.max(initial=NO_TIME)), state.standing
    if standing:  # its baskets are dated by their earliest events, so none has the newest time
        event_times = _credible(standing.events.times, latest, last_arrival)
        time = int(event_times.max(initial=state.time if state.time <= latest else time))
        standing = _with_times(standing, event_times)
    return replace(
        state,
        time=time,
        window=replace(window, times=window_times),
        waiting=replace(state.waiting, times=waiting_times),
        standing=standing,
    )


def _credible(times: Longs, latest: int, fallback: int) -> Longs:
    credible = (times != NO_TIME) & (times <= latest)
    newest = np.maximum.accumulate(np.where(credible, times, NO_TIME))
    newest[newest == NO_TIME] = times[credible][0] if credible.any() else fallback
    return np.where(credible, times, newest)


def _with_times(standing: StandingEvents, times: Longs) -> StandingEvents | None:
    """None if other times would make other sessions or periods. The baskets then stay whole."""
    if standing.grouping.grouped_by_time and not np.array_equal(times, standing.events.times):
        return None
    return replace(standing, events=replace(standing.events, times=times))


def _timeless_withdrawals(events: Baskets) -> Flags:
    """Withdrawals without a time stay so: the present would empty a window that is catching up."""
    if events.labels is None:
        return np.zeros(len(events), np.bool_)
    timeless: Flags = events.labels["withdraws"] & (events.times == NO_TIME)
    return timeless
