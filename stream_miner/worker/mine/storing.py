"""Writes the snapshots of a partition's keys."""

from collections.abc import Iterable

from stream_miner.events import parts, snapshots
from stream_miner.worker.mine.mined import Mined
from stream_miner.worker.mine.state import PartitionState


def store(state: PartitionState, keys: Iterable[str], mined: Mined, now: float) -> None:
    for key in keys:
        record = state.schedule.record(key)
        snapshot = snapshots.Snapshot(
            state=state.windows.export(key),
            settings=state.windows.settings,
            position=state.position,
            revision=state.revision.number,
            seen=record.seen,
            restated=record.restated,
            changed=record.changed,
            release=state.release,
            failed_audit=state.audits.failed.get(key),
            unmined=key in state.unmined,
        )
        value = snapshots.encode(snapshot)
        stored = parts.replace(key, value, state.position, state.max_bytes, record.parts)
        mined.snapshots += stored.writes
        mined.stored += 1
        mined.size += len(value)
        state.schedule.stored(snapshot, stored.parts, now)
