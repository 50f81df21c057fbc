"""The mapping of events that make up baskets: each gets a label, and some withdraw another.

A withdrawal needs only its key and its id. If it lacks them, an event that passes --delete-when is
rejected, while a tombstone or an event that fails --where is passed over.
"""

from dataclasses import replace

import numpy as np

from stream_miner.columns.baskets import LABEL, NO_TIME, Baskets
from stream_miner.columns.labels import Hashes, hash_values
from stream_miner.columns.packing import Numbering
from stream_miner.decoding.records import Documents
from stream_miner.jit.dialect import Flags, Records
from stream_miner.mapping.mapped import Mapped
from stream_miner.mapping.steps import MappingSteps
from stream_miner.rejections import Reason

_REASONS: dict[str, tuple[Reason, Reason]] = {
    "basket": ("no_basket", "bad_basket"),
    "id": ("no_id", "bad_id"),
}


def map_with_labels(
    steps: MappingSteps, events: Documents, is_tombstone: Flags, numbering: Numbering
) -> Mapped:
    settings = steps.settings
    events = steps.split(events, is_tombstone)
    wanted = ~is_tombstone[events.sources]
    if settings.where:
        wanted[wanted] = steps.test("--where", events.subset(wanted))
    all_sources, all_wanted = events.sources, wanted
    if not settings.id:
        events, wanted = events.subset(wanted), wanted[wanted]
    stands = wanted.copy()
    if settings.delete_when:
        stands[wanted] = ~steps.test("--delete-when", events.subset(wanted))

    labels = np.zeros(len(stands), LABEL)
    labels["withdraws"] = ~stands
    baskets = _with_items(steps, events, stands, labels, numbering)
    baskets, is_found = _with_keys_and_ids(steps, baskets, labels, events, wanted)
    is_found &= ~_lack_key(steps, events, is_tombstone[events.sources])
    copy = _with_own_rejects(events)
    times, retimed = steps.times(copy, ~stands)
    times[_pass_on_rejects(copy, events, stands)] = NO_TIME

    is_good = np.ones(len(is_tombstone), np.bool_)
    is_good[list(events.rejects)] = False
    taken = is_found & is_good[events.sources]
    unwanted = all_sources[~all_wanted & is_good[all_sources]]
    withdrawing = events.sources[taken & ~wanted]
    tombstones = int(is_tombstone[unwanted].sum() - is_tombstone[withdrawing].sum())
    mapped = Mapped(
        replace(baskets, times=times, labels=labels),
        events.sources,
        retimed,
        sorted(events.rejects.values()),
        filtered=len(unwanted) - len(withdrawing) - tombstones,
        skipped=0,
        tombstones=tombstones,
    )
    return mapped if taken.all() else mapped.take(np.flatnonzero(taken))


def _with_items(
    steps: MappingSteps, events: Documents, stands: Flags, labels: Records, numbering: Numbering
) -> Baskets:
    """A row for each event. Those that stand get their items, and their basket in `labels`."""
    standing = events.subset(stands)
    baskets, rows = steps.items(standing, numbering)
    if steps.settings.basket:
        hashes = _hashes(steps, "basket", standing, np.True_)
        labels["basket_low"][stands], labels["basket_high"][stands] = hashes.low, hashes.high
    if len(rows) == len(stands):
        return baskets
    sizes = np.zeros(len(stands) + 1, np.int64)
    sizes[np.flatnonzero(stands)[rows] + 1] = np.diff(baskets.offsets)
    return Baskets.unkeyed(baskets.names, baskets.items, sizes.cumsum())


def _with_keys_and_ids(
    steps: MappingSteps, baskets: Baskets, labels: Records, events: Documents, wanted: Flags
) -> tuple[Baskets, Flags]:
    """Puts the ids in `labels`. Also returns the events whose key and id were found."""
    copy, is_found = _with_own_rejects(events), np.ones(len(wanted), np.bool_)
    baskets = steps.with_keys(baskets, copy)
    if steps.settings.id:
        hashes = _hashes(steps, "id", copy, wanted)
        labels["id_low"], labels["id_high"], is_found = hashes.low, hashes.high, ~hashes.missing
    is_found[_pass_on_rejects(copy, events, wanted)] = False
    return baskets, is_found


def _lack_key(steps: MappingSteps, events: Documents, is_tombstone: Flags) -> Flags:
    """The tombstones whose key was in their value. Other events without a key have the key ""."""
    lacks = np.zeros(len(is_tombstone), np.bool_)
    if "--key" in steps.columns and is_tombstone.any():
        keys = steps.columns["--key"](_with_own_rejects(events.subset(is_tombstone)))
        lacks[is_tombstone] = [key is None for key in keys]
    return lacks


def _hashes(steps: MappingSteps, name: str, batch: Documents, required: Flags | np.bool_) -> Hashes:
    """`name` is basket or id."""
    missing, bad = _REASONS[name]
    hashes = hash_values(*steps.parts(f"--{name}", batch))
    for event, error in hashes.errors.items():
        batch.reject(event, bad, f"--{name}: {error}")
    detail = f"the event has nothing at {getattr(steps.settings, name)} (--{name})"
    for event in np.flatnonzero(hashes.missing & required).tolist():
        batch.reject(event, missing, detail)
    return hashes


def _with_own_rejects(events: Documents) -> Documents:
    """A copy of the batch that notes each event's fault, without rejecting its record."""
    return replace(events, sources=np.arange(len(events.sources)), rejects={})


def _pass_on_rejects(copy: Documents, events: Documents, required: Flags) -> list[int]:
    """Reject the records of the faulty events that are `required`. Returns all faulty events."""
    for event, reason, detail in copy.rejects.values():
        if required[event]:
            events.reject(event, reason, detail)
    return list(copy.rejects)
