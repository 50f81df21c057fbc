"""Follows the output topic: the client, the HTTP API and the page."""

from typing import TYPE_CHECKING, Any

from stream_miner.view.client.table import Table
from stream_miner.view.client.tables import Tables
from stream_miner.view.queries.search import Where

if TYPE_CHECKING:
    from stream_miner.view.client.follower import Follower

__all__ = ["Follower", "Table", "Tables", "Where"]


def __getattr__(name: str) -> Any:
    # A program that folds messages from its own consumer should not have to load our Kafka client.
    if name == "Follower":
        from stream_miner.view.client.follower import Follower

        return Follower
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
