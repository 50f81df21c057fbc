"""What all the stages of one worker share."""

from typing import NamedTuple

from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.worker.app import Agents
from stream_miner.worker.deployment import Deployment
from stream_miner.worker.polling import TopicPoller
from stream_miner.worker.route_checkpoints import RouteCheckpoints


class Context(NamedTuple):
    app: Deployment
    agents: Agents
    metrics: WorkerMetrics
    poller: TopicPoller
    route_checkpoints: RouteCheckpoints
