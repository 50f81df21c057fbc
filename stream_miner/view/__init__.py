"""Follows the output and signals topics: the client, the HTTP API and the page."""

from typing import TYPE_CHECKING, Any

from stream_miner.view.client.signals import SignalBoard
from stream_miner.view.client.table import Table
from stream_miner.view.client.tables import Tables
from stream_miner.view.queries.search import Where

if TYPE_CHECKING:
    from stream_miner.view.client.follower import Follower
    from stream_miner.view.client.signal_follower import SignalFollower

__all__ = ["Follower", "SignalBoard", "SignalFollower", "Table", "Tables", "Where"]


def __getattr__(name: str) -> Any:
    # A program that folds messages from its own consumer should not have to load our Kafka client.
    if name == "Follower":
        from stream_miner.view.client.follower import Follower

        return Follower
    if name == "SignalFollower":
        from stream_miner.view.client.signal_follower import SignalFollower

        return SignalFollower
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
