"""One key's window, from its snapshot and what has come since, and why its table is empty."""

from typing import Any

import msgspec
import numpy as np
from aiokafka import TopicPartition

from stream_miner.columns.baskets import NO_TIME
from stream_miner.events.message_schema import ChangeMessage, decode_message
from stream_miner.events.snapshots import Snapshot
from stream_miner.kafka import topics
from stream_miner.mapping.times import spell_times
from stream_miner.tools.operating.stored_app import StoredApp
from stream_miner.tools.operating.stored_keys import (
    StoredSnapshot,
    find_in_log,
    partition_of,
    snapshot_of,
    unknown_key,
)
from stream_miner.tools.operating.times import seconds_since, spell_timestamp

_CLOCK_SKEW_MILLIS = 60_000  # between workers


class KeyStatus(msgspec.Struct):
    """The figures are those of the key's newest message or snapshot."""

    key: str
    partition: int
    window: Any
    as_of: str | None = None
    age_seconds: int | None = None
    seq: int = 0
    time: str | None = None
    size: int = 0
    min_count: int | None = None
    limited: bool = False
    total: int = 0
    newer_events: int = 0  # routed, but not in these figures
    forget_pending: bool = False
    why_empty: str | None = None


async def key_status(app: StoredApp, key: str) -> KeyStatus:
    number = partition_of(key, app.config.routed_partitions)
    progress = await app.mine_progress(number)
    floor, position = (progress.floor, progress.position) if progress else (0, 0)
    stored = await snapshot_of(app, key)
    logged = await find_in_log(app, key, floor, stored.snapshot.position if stored else 0)
    status = KeyStatus(key, number, msgspec.json.decode(app.config.revision.settings)["window"])
    status.newer_events = logged.baskets
    status.forget_pending = logged.request is not None and logged.request >= position
    if stored is not None:
        await _describe_window(status, app, stored, logged.first_routed)
    elif logged.baskets:
        status.why_empty = (
            "it has no window: its events have yet to be mined, were refused by --max-keys, "
            "or expired with --key-ttl"
        )
    else:
        raise await unknown_key(app, key)
    return status


async def _describe_window(
    status: KeyStatus, app: StoredApp, stored: StoredSnapshot, routed: int | None
) -> None:
    state, timestamp = stored.snapshot.state, stored.timestamp
    status.seq, status.size, status.total = state.seq, len(state.window), state.total
    status.min_count, status.limited = state.min_count, state.limited
    status.time = None if state.time == NO_TIME else spell_times(np.array([state.time]))[0]
    status.newer_events += len(state.waiting)
    # Even a basket that lies before the snapshot in the log may have been merged after it.
    if routed and (newest := await _last_message(app, status.key, max(routed, timestamp))):
        message, sent = newest
        if message.seq > state.seq:
            timestamp = sent
            status.newer_events = max(0, status.newer_events - (message.seq - state.seq))
            for name in ("seq", "time", "size", "min_count", "limited", "total"):
                setattr(status, name, getattr(message, name))
    status.as_of, status.age_seconds = spell_timestamp(timestamp), seconds_since(timestamp)
    if not status.total:
        status.why_empty = _why_empty(status, stored.snapshot)


async def _last_message(app: StoredApp, key: str, since: int) -> tuple[ChangeMessage, int] | None:
    """The key's newest change message, with its timestamp, if it has sent any since a time."""
    if not await topics.describe(app.admin, app.config.output):
        return None
    where = TopicPartition(app.config.output, partition_of(key, app.config.output_partitions))
    first = (await app.consumer.offsets_for_times({where: since - _CLOCK_SKEW_MILLIS}))[where]
    if first is None:
        return None
    last, wanted = None, key.encode()
    async for _, records in app.read([where], {where: first.offset}):
        last = next((each for each in reversed(records) if each.key == wanted), last)
    return (decode_message(last.value or b""), last.timestamp) if last else None


def _why_empty(status: KeyStatus, snapshot: Snapshot) -> str:
    """A step that changes no itemset sends no message, so the newer events may be in the window."""
    settings, state = snapshot.settings, snapshot.state
    most = status.size + status.newer_events
    if snapshot.unmined and status.seq == state.seq:
        return "its window is being mined afresh, in the background"
    if not status.seq and status.newer_events < (settings.slide or 0):
        return f"its first step needs --slide {settings.slide} events, and it has had {most}"
    if isinstance(settings.window, int):
        most = min(most, settings.window)
    if most < settings.least_count:
        return (
            f"--min-count is {settings.least_count}, and its window has no more than {most} so far"
        )
    if status.limited:
        return f"--max-itemsets or --max-table-size has raised min_count to {status.min_count}"
    is_current = status.seq == state.seq and status.newer_events == len(state.waiting)
    if is_current and state.closed:
        return f"--min-length or --containing leaves out all its {state.closed} frequent itemsets"
    if is_current:
        return _rarity(snapshot)
    kept = " that --min-length and --containing keep"
    filtered = settings.min_length > 1 or settings.containing
    return (
        f"no itemset{kept if filtered else ''} has reached --min-support and --min-count "
        "in what has been mined"
    )


def _rarity(snapshot: Snapshot) -> str:
    window = snapshot.state.window
    if not len(window.items):
        return "its baskets hold no items: try the mapping with `stream-miner check`"
    counts = np.bincount(window.items)
    return (
        f"no item is in {snapshot.state.min_count} of its {len(window)} baskets. The commonest, "
        f"{window.names.at(int(counts.argmax()))!r}, is in {counts.max()}: "
        "lower --min-support or --min-count"
    )
