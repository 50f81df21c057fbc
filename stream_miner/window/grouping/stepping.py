"""Takes a grouped key through its steps.

The index runs ahead of the search, which may take fewer of the steps, or be stopped. If the next
call then asks for other steps, the key is opened anew as of the last step that was taken.
"""

import numpy as np

from stream_miner.jit.dialect import Longs, inline, subroutine
from stream_miner.window.grouping.columns import queue_changes
from stream_miner.window.grouping.event_store import (
    CLOSED,
    EventStore,
    compact_if_wasteful,
    open_key,
)
from stream_miner.window.grouping.index import QUEUED_STEP, BasketIndex, surplus_of
from stream_miner.window.grouping.taking import EVENTS_AT_ONCE, take_until
from stream_miner.window.search.matrix import Search
from stream_miner.window.search.stepping import advance
from stream_miner.window.store.budget import Budget, spend
from stream_miner.window.store.state import seq_of
from stream_miner.window.store.window_store import WindowStore

_HALF_TAKEN = -1  # the seq of a step that ran out of time while queued, which no call asks for
_WORK_AN_EVENT = 16
_MOST_WORK_AHEAD = 1 << 20


@subroutine
def advance_grouped(
    store: WindowStore, events: EventStore, slot: int, seqs: Longs, search: Search, restate: bool
) -> int:
    """As `advance`, with seqs that count events."""
    summary, index = store.summaries[slot], events.indexes[slot]
    if index.taken == CLOSED or (len(index.queued) and index.queued[0].seq != seqs[0]):
        open_key(store, events, slot, summary.seq)
        index = events.indexes[slot]
    if not len(index.queued):
        _queue_steps(store, events, slot, seqs[: max(summary.plan_length, 1)])
    if store.budget.stopped:
        return 0
    queued, ends, matching = index.queued, np.empty(len(index.queued), np.int64), 0
    while matching < min(len(queued), len(seqs)) and queued[matching].seq == seqs[matching]:
        ends[matching] = queued[matching].end
        matching += 1

    # To the search, a seq counts columns.
    seq, surplus, time = summary.seq, summary.surplus, summary.time
    summary.seq = seq_of(store.windows[slot])
    steps = advance(store, slot, ends[:matching], search, restate)
    for number in range(steps):
        entry = search.log.reports[search.log.reported - steps + number]
        seq, surplus, time = queued[number].seq, queued[number].surplus, queued[number].time
        entry.seq, entry.surplus, entry.time = seq, surplus, time
        entry.outgrown, index.outgrown = index.outgrown, False
    summary = store.summaries[slot]
    summary.seq, summary.surplus, summary.time = seq, surplus, time
    summary.waiting = index.log.base + index.log.size - seq
    index.queued = queued[steps:]
    compact_if_wasteful(store, events, slot)
    return steps


@subroutine
def _queue_steps(store: WindowStore, events: EventStore, slot: int, seqs: Longs) -> None:
    """Queue the columns of one or more of the steps that end at these seqs."""
    index, window = events.indexes[slot], store.windows[slot]
    queued, steps, work = np.empty(len(seqs), QUEUED_STEP), 0, 0
    while steps < len(seqs) and work < _MOST_WORK_AHEAD and not store.budget.stopped:
        step, end = queued[steps], seqs[steps] - index.log.base
        step.seq = _HALF_TAKEN
        if _take_in_time(index, end, store.budget):
            queue_changes(index, window, events.union)
            step.seq, step.surplus, step.time = seqs[steps], surplus_of(index), index.newest
            step.end = window.table.base + window.table.stored
            work += index.work
            _charge(index, store.budget)
        steps += 1
    index.queued = queued[:steps]


@subroutine
def _take_in_time(index: BasketIndex, end: int, budget: Budget) -> bool:
    while index.taken < end and not budget.stopped:
        events = min(end - index.taken, EVENTS_AT_ONCE)
        take_until(index, index.taken + events)
        index.work += _WORK_AN_EVENT * events
        _charge(index, budget)
    return index.taken == end


@inline
def _charge(index: BasketIndex, budget: Budget) -> None:
    spend(budget, index.work)
    index.work = 0
