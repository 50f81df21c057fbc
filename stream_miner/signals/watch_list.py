"""The watches of the keys of one call, and the news of those that fire or resolve in it."""

from typing import Annotated

import numpy as np

from stream_miner.jit.dialect import Records, grown, subroutine
from stream_miner.jit.structs import struct
from stream_miner.signals.parameters import MOST_ITEMS
from stream_miner.signals.watches import WATCH, Watch

# What a piece of news is about: the key's place in the call, and the items' numbers if it fired.
SUBJECT = np.dtype([("key", np.int32), ("items", np.int32, (MOST_ITEMS,))])


@struct
class WatchList:
    key: int
    watches: Annotated[Records, WATCH]  # of the keys so far. This key's are `first:end`
    blank: Annotated[Records, WATCH]  # one. A record does not keep its array alive
    first: int
    end: int
    news: Annotated[Records, WATCH]  # a copy of a watch for each time that it fires or resolves
    subjects: Annotated[Records, SUBJECT]
    told: int


@subroutine
def new_watch_list() -> WatchList:
    watch_list = WatchList()
    watch_list.blank = np.zeros(1, WATCH)
    return watch_list


@subroutine
def add_watch(watch_list: WatchList, watch: Watch) -> None:
    """Add a copy. The watches may move, so no record of one is valid afterwards."""
    if watch_list.end == len(watch_list.watches):
        watch_list.watches = grown(watch_list.watches, watch_list.end + 1)
    watch_list.watches[watch_list.end] = watch
    watch_list.end += 1


@subroutine
def tell(watch_list: WatchList, watch: Watch) -> None:
    told = watch_list.told
    if told == len(watch_list.news):
        watch_list.news = grown(watch_list.news, told + 1)
        watch_list.subjects = grown(watch_list.subjects, told + 1)
    watch_list.news[told], watch_list.subjects[told].key = watch, watch_list.key
    watch_list.told += 1
