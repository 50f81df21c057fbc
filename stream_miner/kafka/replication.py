"""How many replicas a new topic gets. Kafka's stock default is one, whatever the cluster's size."""

from typing import NamedTuple

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient

from stream_miner.kafka.patches.creating import count_brokers, topic_defaults

_SAFE_REPLICAS = 3
_SAFE_IN_SYNC = 2
_IN_SYNC = "min.insync.replicas"


class Replication(NamedTuple):
    factor: int
    config: dict[str, str]


BROKERS_DEFAULT = Replication(-1, {})


async def choose_replication(
    admin: AIOKafkaAdminClient, name: str, partitions: int, asked: int | None
) -> Replication:
    """The factor that was asked for, or else the broker's default raised to three.

    A cluster of fewer than three brokers gets as many replicas as it has brokers. With three
    replicas, a write must reach two, so it survives the loss of either. The broker's
    min.insync.replicas is lowered only if there are too few replicas ever to meet it.
    """
    brokers = count_brokers(admin)
    if brokers <= 1 and not asked:
        return BROKERS_DEFAULT
    defaults = await topic_defaults(admin, name, partitions, asked)
    if defaults.error_code == errors.InvalidReplicationFactorError.errno and not asked:
        return BROKERS_DEFAULT  # brokers are down, and creating the topic will say so
    factor = asked or max(defaults.replicas, min(brokers, _SAFE_REPLICAS))
    usual = int(defaults.config.get(_IN_SYNC, 1))
    in_sync = min(factor, max(usual, _SAFE_IN_SYNC if factor >= _SAFE_REPLICAS else 1))
    return Replication(factor, {} if in_sync == usual else {_IN_SYNC: str(in_sync)})
