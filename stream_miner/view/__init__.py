"""Follows the output topic: the client, the HTTP API and the page."""

from stream_miner.view.client.follower import Follower
from stream_miner.view.client.table import Table
from stream_miner.view.client.tables import Tables
from stream_miner.view.queries.search import Where

__all__ = ["Follower", "Table", "Tables", "Where"]
