"""Exact changes to the closed frequent itemsets of a stream."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stream_miner.errors import InputError, MinerError

if TYPE_CHECKING:
    from stream_miner.library import Window
    from stream_miner.signal_library import Signals
    from stream_miner.signals.signal import Signal

__all__ = ["InputError", "MinerError", "Signal", "Signals", "Window"]

_MODULES = {"Window": "library", "Signals": "signal_library", "Signal": "signals.signal"}


def __getattr__(name: str) -> Any:
    # Loading numba takes longer than `stream-miner --help` may.
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
