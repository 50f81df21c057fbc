"""What the server answers from."""

from collections.abc import Callable
from dataclasses import dataclass

from stream_miner.view.client.signals import SignalBoard
from stream_miner.view.client.tables import Tables

Reason = Callable[[], str | None]


def _none() -> None:
    return None


@dataclass
class Sources:
    tables: Tables
    trouble: Reason = _none  # why the tables are not live
    advice: Reason = _none  # why there are no tables, and what to do about it
    signals: SignalBoard | None = None  # None while no signals topic is followed
    signals_trouble: Reason = _none
