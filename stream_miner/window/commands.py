"""The kernel that steps keys. One call serves many keys, so as to wait for the GIL only once."""

import numpy as np

from stream_miner.jit.dialect import Bytes, Ints, Longs, Records, hot, inline, kernel, subroutine
from stream_miner.window.grouping.event_store import EventStore, close_if_small
from stream_miner.window.grouping.stepping import advance_grouped
from stream_miner.window.search.change_log import ChangeLog
from stream_miner.window.search.matrix import Search
from stream_miner.window.search.starting import new_search
from stream_miner.window.search.stepping import advance
from stream_miner.window.store.budget import OUT_OF_TIME, spend, start_call, start_key
from stream_miner.window.store.small_keys import pack_if_small, unpack
from stream_miner.window.store.state import Summary
from stream_miner.window.store.window_store import WindowStore

STEP, FLUSH, MUTE, RESTATE, AT_SEQS = range(5)

_BYTES_A_CHANGE = 256  # longer names count as several changes
_KEYS_BETWEEN_CHECKS = 128

ChangeArrays = tuple[Bytes, Longs, Ints, Longs, Records, Records]  # the first fields of Changes


@kernel
def step(
    store: WindowStore,
    events: EventStore | None,
    mode: int,
    slots: Ints,
    seqs: Longs,
    max_changes: int,
    nanoseconds: int,
    in_main_thread: bool,
) -> tuple[ChangeArrays, int, bool]:
    """Step each slot, no further than its seq. With AT_SEQS, one slot has a step at every seq.

    Returns the changes, why the budget stopped a step if it did, and whether `max_changes` did.
    Where `events` is None, numba compiles none of the code for grouping.
    """
    search, budget = new_search(store), store.budget
    start_call(budget, nanoseconds, in_main_thread)
    for slot in slots:
        store.summaries[slot].unfinished = False
    stepped, out_of_time, more = 0, False, False
    for position, slot in enumerate(slots):
        own_seqs = seqs if mode == AT_SEQS else seqs[position:]
        ends = _step_ends(store.summaries[slot], mode, own_seqs, store.parameters.slide)
        if not len(ends):
            continue
        stepped += 1
        start_key(budget, stepped % _KEYS_BETWEEN_CHECKS == 0)
        steps_left = _step_key(store, events, slot, mode, ends, search, max_changes)
        if steps_left and budget.stopped == OUT_OF_TIME:
            store.summaries[slot].unfinished = out_of_time = True
        elif steps_left or budget.stopped > OUT_OF_TIME:
            more = steps_left > 0
            break
    stopped = budget.stopped if budget.stopped > OUT_OF_TIME else OUT_OF_TIME * out_of_time
    return _arrays(store, search.log), stopped, more


@hot
def _step_key(
    store: WindowStore,
    events: EventStore | None,
    slot: int,
    mode: int,
    ends: Longs,
    search: Search,
    max_changes: int,
) -> int:
    """Take the steps that end at these seqs, while there is time and room. Returns those left."""
    log = search.log
    reported = log.reported
    if events is None:
        unpack(store, slot)
    while len(ends) and _has_room(log, max_changes) and not spend(store.budget, 256):
        if events is None:
            ends = ends[advance(store, slot, ends, search, mode == RESTATE) :]
        else:
            ends = ends[advance_grouped(store, events, slot, ends, search, mode == RESTATE) :]
    if events is None:
        pack_if_small(store, slot)
    else:
        close_if_small(store, events, slot)
    for entry in log.reports[reported : log.reported]:
        entry.key = slot
    if mode == MUTE:
        log.itemsets = log.changed = log.reported = log.name_bytes = 0
    return len(ends)


@inline
def _has_room(log: ChangeLog, max_changes: int) -> bool:
    return max(log.changed, log.name_bytes // _BYTES_A_CHANGE) < max_changes


@subroutine
def _step_ends(summary: Summary, mode: int, seqs: Longs, slide: int) -> Longs:
    start, queued = summary.seq, summary.seq + summary.waiting
    if mode == AT_SEQS and seqs[-1] <= queued:
        return seqs
    end = min(seqs[0], queued)
    if slide and mode in (STEP, MUTE):
        end -= end % slide
    steps = int(end > start or mode == AT_SEQS)
    if mode == RESTATE:
        steps, end = 1, start
    elif slide and steps and mode in (STEP, FLUSH):
        steps = (end + slide - 1) // slide - start // slide
    ends = np.empty(steps, np.int64)
    for number in range(steps):
        ends[number] = end if number == steps - 1 else (start // slide + number + 1) * slide
    return ends


@subroutine
def _arrays(store: WindowStore, log: ChangeLog) -> ChangeArrays:
    names = store.names
    return (
        names.utf8,
        names.offsets[: names.size + 1],
        log.items,
        log.offsets[: log.itemsets + 1],
        log.changes[: log.changed],
        log.reports[: log.reported],
    )
