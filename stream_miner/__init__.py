"""Exact changes to the closed frequent itemsets of a stream."""

from typing import TYPE_CHECKING, Any

from stream_miner.errors import InputError, MinerError

if TYPE_CHECKING:
    from stream_miner.library import Window

__all__ = ["InputError", "MinerError", "Window"]


def __getattr__(name: str) -> Any:
    # Loading numba takes longer than `stream-miner --help` may.
    if name == "Window":
        from stream_miner.library import Window

        return Window
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
