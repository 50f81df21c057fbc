"""Moves a window on without a search, where none is possible or none can be waited for."""

from stream_miner.worker.mine.state import PartitionState


def skip_to(state: PartitionState, key: str, seq: int) -> None:
    """The key's table is then unknown, until it is mined afresh and sent as a reset."""
    state.unmined.add(key)
    state.windows_of(key).skip_to(key, seq)
