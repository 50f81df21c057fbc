"""Follows the output topic: the client, the HTTP API and the page."""

from stream_miner.view.follower import Follower
from stream_miner.view.search import Where
from stream_miner.view.table import Table
from stream_miner.view.tables import Tables

__all__ = ["Follower", "Table", "Tables", "Where"]
