"""What `Windows` asks of compiled code. One call serves many keys, to take the GIL back once."""

import numpy as np

from stream_miner.jit.dialect import (
    Bytes,
    Ints,
    Longs,
    Records,
    kernel,
    kernel_with_gil,
    subroutine,
)
from stream_miner.window.search.change_log import ChangeLog, new_log
from stream_miner.window.search.stepping import advance
from stream_miner.window.store.bvtable import point_at
from stream_miner.window.store.policy import slide_to
from stream_miner.window.store.state import KeyWindow, seq_of
from stream_miner.window.store.window_store import WindowStore

STEP, FLUSH, MUTE, RESTATE, CUT = range(5)

STATUS = np.dtype(
    [(name, np.int64) for name in ("seq", "waiting", "size", "time", "min_count", "closed")]
    + [(name, np.int64) for name in ("total", "work", "memory")]
    + [("digest", np.uint64), ("limited", np.bool_), ("announced", np.bool_)],
    align=True,
)


@kernel
def step(
    miner: WindowStore, mode: int, slots: Ints, seqs: Longs, slide: int, max_changes: int
) -> tuple[Bytes, Longs, Ints, Longs, Records, Records]:
    """Step each slot, no further than its seq. With CUT, one slot has a step at every seq.

    Returns the names, the itemsets, their changes and the steps' reports.
    """
    log = new_log()
    for position, slot in enumerate(slots):
        window, reported = miner.windows[slot], log.reported
        ends = _step_ends(window, mode, seqs if mode == CUT else seqs[position:], slide)
        while len(ends) and log.changed < max_changes:
            ends = ends[advance(miner, window, ends, log, mode == RESTATE) :]
        for entry in log.reports[reported : log.reported]:
            entry.key = slot
        window.announced |= mode == RESTATE
        if mode == MUTE:
            log.itemsets = log.changed = log.reported = 0
    return _results(miner, log)


@subroutine
def _step_ends(window: KeyWindow, mode: int, seqs: Longs, slide: int) -> Longs:
    start, queued = seq_of(window), window.table.base + window.table.stored
    if mode == CUT and seqs[-1] <= queued:
        return seqs
    end = min(seqs[0], queued)
    if slide and mode in (STEP, MUTE):
        end -= end % slide
    steps = int(end > start or mode == CUT)
    if mode == RESTATE:
        steps, end = 1, start
    elif slide and steps and mode in (STEP, FLUSH):
        steps = (end + slide - 1) // slide - start // slide
    ends = np.empty(steps, np.int64)
    for number in range(steps):
        ends[number] = end if number == steps - 1 else (start // slide + number + 1) * slide
    return ends


@subroutine
def _results(
    miner: WindowStore, log: ChangeLog
) -> tuple[Bytes, Longs, Ints, Longs, Records, Records]:
    names = miner.names
    return (
        names.utf8,
        names.offsets[: names.size + 1],
        log.items,
        log.offsets[: log.itemsets + 1],
        log.changes[: log.changed],
        log.reports[: log.reported],
    )


@kernel_with_gil
def settle(miner: WindowStore, slot: int, status: Records) -> None:
    """Take all that waits in a new slot as its window, with a table that is already known."""
    window, known = miner.windows[slot], status[0]
    table, departures = window.table, window.departures
    point_at(miner.index, table.row_items)
    slide_to(window, miner.parameters, miner.index, table.stored)
    earlier = known.seq - seq_of(window)
    table.base += earlier
    for position in range(departures.held):
        departures.heap[position] += earlier
    window.time, window.min_count, window.limited = known.time, known.min_count, known.limited
    window.closed, window.total, window.digest = known.closed, known.total, known.digest
    window.announced = known.announced
    window.near = miner.parameters.max_itemsets + 1


@kernel_with_gil
def status_of(miner: WindowStore, slots: Ints) -> tuple[Records, int]:
    """Each slot's status, and the bytes that all slots share."""
    status = np.empty(len(slots), STATUS)
    for position, slot in enumerate(slots):
        window, entry = miner.windows[slot], status[position]
        table, departures = window.table, window.departures
        entry.seq, entry.waiting = seq_of(window), table.stored - table.taken
        entry.size, entry.time, entry.min_count = window.size, window.time, window.min_count
        entry.closed, entry.total, entry.digest = window.closed, window.total, window.digest
        entry.limited, entry.announced, entry.work = window.limited, window.announced, window.work
        longs = 2 * len(table.times) + len(table.live) + len(table.rows)
        longs += len(departures.heap) + len(departures.departures)
        entry.memory = 8 * longs + 4 * (
            len(table.items) + len(table.tallies) + len(table.row_items)
        )
    names = miner.names
    shared = 16 * len(names.hashes) + 4 * (len(names.slots) + 2 * len(miner.index.row_of))
    return status, shared + len(names.utf8)
