"""Where the records of one commit of the mine agent go."""

from collections import defaultdict
from collections.abc import Sequence

from stream_miner.columns.texts import Texts
from stream_miner.events.partitioning import partitions_of
from stream_miner.events.parts import Write
from stream_miner.kafka.runtime.stage import Writes
from stream_miner.kafka.runtime.transaction import add
from stream_miner.worker.deployment import Deployment
from stream_miner.worker.mine.mined import Mined
from stream_miner.worker.outputs.dead_letters import add_dead_letters


def add_mined(writes: Writes, mined: Mined, app: Deployment, partition: int) -> None:
    """All but the rows and the signals, which `RowsTopic` and `SignalsTopic` add."""
    add_messages(writes, app.config.output, app.config.output_partitions, mined.messages())
    add(writes, app.kafka.snapshots, partition, mined.snapshots)
    add_dead_letters(writes, mined.dead_letters, app, app.kafka.routed, partition)


def add_messages(
    writes: Writes, topic: str, partitions: int, messages: Sequence[tuple[str, bytes]]
) -> None:
    """Each message goes to the partition of its key."""
    targets = partitions_of(Texts.of(key for key, _ in messages), partitions)
    by_partition: defaultdict[int, list[Write]] = defaultdict(list)
    for target, (key, value) in zip(targets.tolist(), messages, strict=True):
        by_partition[target].append(Write(key.encode(), value))
    for target, records in by_partition.items():
        add(writes, topic, target, records)
