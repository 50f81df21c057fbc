"""A *watch* is the kernel's record of a signal that has fired. It is all that outlives a look.

A watch is kept for one more window after its signal has recovered. For that long the incident is
still in the baseline, where it would hide a relapse.
"""

from typing import Annotated, Any

import numpy as np

from stream_miner.jit.dialect import Records, grown, hot, subroutine
from stream_miner.jit.structs import struct
from stream_miner.signals.parameters import MOST_ITEMS

FIRING, RECOVERED, ACCEPTED, OVER = range(4)  # a watch in the last two states is forgotten
MOST_POINTS = 32  # of evidence

# Snapshots hold these records as they are, so any change needs a new format in stored.py.
WATCH = np.dtype(
    [
        ("hashes", "<u8", (MOST_ITEMS,)),  # of its items' names
        *((name, "<i8") for name in ("length", "state", "fired_seq", "seq", "time", "hits", "of")),
        ("age", "<i8"),  # since it fired or recovered, in the window's unit
        ("score", "<f8"),
        ("old_rate", "<f8"),  # with `old_of`, the baseline that it fired against
        ("old_of", "<f8"),
        ("peak_rate", "<f8"),
        ("peak_share", "<f8"),  # the most hits that it has had, as a share of all recent baskets
        ("calm", "<f8"),  # the summed log-likelihood ratio that the incident is over
        ("points", "<i8"),
        *((f"point_{name}", "<i8", (MOST_POINTS + 1,)) for name in ("seq", "time", "hits", "of")),
    ]
)
Watch = Any  # one record of WATCH

# What a report is about: its key's place in the call and, if it fired, its items' numbers.
SUBJECT = np.dtype([("key", np.int32), ("items", np.int32, (MOST_ITEMS,))])


@struct
class WatchList:
    """The watches of one kernel call's keys, and reports of those that fire or resolve in it."""

    key: int  # the current key's place in the call
    watches: Annotated[Records, WATCH]  # the current key's are `first:end`
    blank: Annotated[Records, WATCH]  # one zeroed watch. Held here, or numba would free its array
    first: int
    end: int
    reports: Annotated[Records, WATCH]  # a copy of a watch, each time that it fires or resolves
    subjects: Annotated[Records, SUBJECT]  # one for each report
    reported: int


@subroutine
def new_watch_list() -> WatchList:
    watch_list = WatchList()
    watch_list.blank = np.zeros(1, WATCH)
    return watch_list


@subroutine
def add_watch(watch_list: WatchList, watch: Watch) -> None:
    """Append a copy. The array may be reallocated, so fetch any watch from it again afterwards."""
    if watch_list.end == len(watch_list.watches):
        watch_list.watches = grown(watch_list.watches, watch_list.end + 1)
    watch_list.watches[watch_list.end] = watch
    watch_list.end += 1


@subroutine
def report(watch_list: WatchList, watch: Watch) -> None:
    at = watch_list.reported
    if at == len(watch_list.reports):
        watch_list.reports = grown(watch_list.reports, at + 1)
        watch_list.subjects = grown(watch_list.subjects, at + 1)
    watch_list.reports[at], watch_list.subjects[at].key = watch, watch_list.key
    watch_list.reported += 1


@hot
def count_firing(watch_list: WatchList) -> int:
    firing = 0
    for number in range(watch_list.first, watch_list.end):
        firing += watch_list.watches[number].state == FIRING
    return firing


@hot
def forget_finished(watch_list: WatchList) -> None:
    end, watch_list.end = watch_list.end, watch_list.first
    for number in range(watch_list.first, end):
        if watch_list.watches[number].state in (FIRING, RECOVERED):
            watch_list.watches[watch_list.end] = watch_list.watches[number]
            watch_list.end += 1
