"""Sends whole tables: when they are due, when keys are dropped, and when settings change."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from stream_miner.events import parts
from stream_miner.window.changes import Changes
from stream_miner.window.windows import KeyState, Windows
from stream_miner.worker.mine.intake import report_dropped
from stream_miner.worker.mine.key_copy import KeyCopy
from stream_miner.worker.mine.listing import list_tables
from stream_miner.worker.mine.mined import Mined
from stream_miner.worker.mine.redating import redated
from stream_miner.worker.mine.relabelling import regroups, relabelled, rows_to_keep
from stream_miner.worker.mine.slow_keys import SlowKeys
from stream_miner.worker.mine.state import PartitionState
from stream_miner.worker.mine.storing import in_batches, store

_LISTED_AT_ONCE = 50  # keys


def restate(
    state: PartitionState, slow: SlowKeys, keys: list[str], mined: Mined, now: float
) -> None:
    """Send the tables of the first of these keys, as far as the commit has time and room."""
    windows = state.windows
    for batch in mined.within_upkeep_budget(_batches(state, keys)):
        quick = [key for key in batch if key not in slow.keys]
        listings = slow.limits.run(windows, quick, partial(list_tables, windows))
        for listing in mined.within_upkeep_budget(listings):
            if listing.keys:
                _send(state, listing, mined, now)
                store(state, listing.keys, mined, now)  # which keeps the time of the restatement
        for key in mined.within_upkeep_budget(filter(slow.keys.__contains__, batch)):
            slow.start(key, restate=True)


def _batches(state: PartitionState, keys: list[str]) -> Iterator[list[str]]:
    """An unmined key goes alone, since its table may be of any size."""
    yield from ([key] for key in keys if key in state.unmined)
    yield from in_batches(state, [key for key in keys if key not in state.unmined])


def switch(state: PartitionState, slow: SlowKeys, key: str, mined: Mined, now: float) -> None:
    """Bring a retired key under the current settings, with a reset. It then needs a snapshot.

    The reset of a slow key comes later.
    """
    old = state.retired.pop(key)
    stored = old.export(key)
    state.audits.clear(key)
    replaced = None if key in state.unmined else _audit(state, slow, old, stored)
    old.drop([key])

    windows = state.windows
    state.signals.move(key, old, windows)
    stored = redated(stored, windows.settings, state.last_arrival)
    state.input_waits |= regroups(old.settings, windows.settings)
    kept = rows_to_keep(stored.waiting, windows.settings)
    waiting = stored.waiting if kept is None else stored.waiting.take(kept)
    waiting = relabelled(waiting, windows.settings)
    windows.load(replace(stored, waiting=waiting.take(np.arange(0))))
    if len(waiting):
        offsets = np.full(len(waiting), state.position - 1)  # their own are not kept
        report_dropped(state, windows, waiting, windows.append(waiting), offsets, mined)
    state.unmined.add(key)
    if (listing := _listing(slow, windows, key)) is not None:
        _send(state, listing, mined, now, replaced)
    else:
        slow.start(key, restate=True)


def drop(state: PartitionState, slow: SlowKeys, keys: list[str], mined: Mined) -> int:
    """Drop as many of the keys as fit the commit, each with an empty reset. Returns how many."""
    windows, encoder = state.windows, state.encoder
    if encoder.with_rows:  # a reader of messages empties its table, but rows need tombstones
        left = iter(keys)
        for first in mined.within_upkeep_budget(left):
            _drop_with_rows(state, slow, [first, *islice(left, _LISTED_AT_ONCE)], mined)
    else:
        mined.add(encoder.publish(windows.drop(keys), windows.settings))
    dropped = [key for key in keys if key not in windows]
    stored_parts = state.schedule.column("parts", state.schedule.rows(dropped))
    for key, count in zip(dropped, stored_parts, strict=True):
        mined.snapshots += parts.tombstones(key, count)
        slow.discard(key)
    state.remove_keys(dropped)
    return len(dropped)


def _drop_with_rows(state: PartitionState, slow: SlowKeys, keys: list[str], mined: Mined) -> None:
    """List each table a last time, for the tombstones of its rows."""
    windows, encoder = state.windows, state.encoder

    def search(batch: list[str], seconds: float | None) -> Changes:
        return windows.restate(batch, seconds=seconds)

    known = [key for key in keys if key not in state.unmined and key not in slow.keys]
    for listing in slow.limits.run(windows, known, search):
        if listing.keys:
            mined.add(encoder.publish(windows.drop(listing.keys), windows.settings, listing))
    if rest := [key for key in keys if key in windows]:
        mined.add(encoder.publish(windows.drop(rest), windows.settings, unlisted=rest))


def _send(
    state: PartitionState,
    listing: Changes,
    mined: Mined,
    now: float,
    replaced: Changes | None = None,
) -> None:
    unlisted = state.unmined.intersection(listing.keys) if replaced is None else ()
    published = state.encoder.publish(listing, state.windows.settings, replaced, unlisted)
    state.send_reset(listing, published, mined, now)


def _audit(state: PartitionState, slow: SlowKeys, old: Windows, stored: KeyState) -> Changes | None:
    """Compare a table with its window before other settings replace it, and return it."""
    listing = _listing(slow, old, stored.key)
    if listing is not None:
        state.audits.compare(listing)
    elif slow.lanes:
        state.audits.start(KeyCopy(stored, old.settings), slow.lanes)
    return listing


def _listing(slow: SlowKeys, windows: Windows, key: str) -> Changes | None:
    """The key's table, mined afresh, or None if the key is or proves to be slow."""
    if key in slow.keys:
        return None
    listing = slow.limits.alone(windows, key, partial(list_tables, windows))
    return None if listing is None or listing.unfinished else listing
