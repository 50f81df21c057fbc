"""What is kept for a key: its baskets in a `KeyWindow`, and its scalars in a `Summary`."""

from typing import Any

import numpy as np

from stream_miner.columns.baskets import NO_TIME
from stream_miner.jit.dialect import Longs, Records, inline, subroutine
from stream_miner.jit.structs import struct
from stream_miner.window.key_state import SCALARS
from stream_miner.window.store.bvtable import BVTable, new_table, trial_copy
from stream_miner.window.store.parameters import Parameters

UNPACKED = -1

# The scalars of a KeyState, and those that only the store needs. Wide fields come first.
SUMMARY = np.dtype(
    [
        *((name, "u8" if name == "digest" else "i8") for name in SCALARS if SCALARS[name] is int),
        ("size", np.int64),  # baskets in the window
        ("waiting", np.int64),
        ("work", np.int64),  # itemsets that the last search visited
        ("plan_length", np.int64),  # steps worth planning for one search; 0 to mine afresh
        ("packed_at", np.int64),  # where a small key's baskets are, or UNPACKED: see small_keys.py
        ("packed_length", np.int32),
        ("unfinished", np.bool_),  # whether its time ran out in this call
        *((name, np.bool_) for name in SCALARS if SCALARS[name] is bool),
    ],
    align=True,
)
Summary = Any  # one record of SUMMARY, which compiled code passes by reference


def blank_summary(parameters: Parameters) -> Records:
    """That of a new key, which is packed and has no baskets."""
    blank = np.zeros(1, SUMMARY)
    blank["time"], blank["min_count"], blank["plan_length"] = NO_TIME, parameters.least_count, 16
    return blank


@struct
class Departures:
    """The order in which a time or grouped window's columns leave, by their arrival numbers."""

    newest: int  # time, waiting baskets included
    heap: Longs  # those not yet due to leave, oldest first
    held: int
    queue: Longs  # pairs: who leaves, and whose arrival makes it leave
    departed: int  # the pairs still to come are queue[departed:scheduled]
    scheduled: int


@struct
class KeyWindow:
    table: BVTable
    departures: Departures


@subroutine
def new_window() -> KeyWindow:
    window = KeyWindow()
    window.table, window.departures = new_table(), Departures()
    window.departures.newest = NO_TIME
    return window


@subroutine
def trial_window(window: KeyWindow) -> KeyWindow:
    """A copy on which to try a step. It shares the arrays that a step does not change."""
    trial, old, new = KeyWindow(), window.departures, Departures()
    new.newest, new.heap, new.held = old.newest, old.heap, old.held
    new.queue, new.departed, new.scheduled = old.queue, old.departed, old.scheduled
    trial.table, trial.departures = trial_copy(window.table), new
    return trial


@inline
def seq_of(window: KeyWindow) -> int:
    return window.table.base + window.table.taken
