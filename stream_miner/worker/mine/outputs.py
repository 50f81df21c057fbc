"""Where the records of one commit of the mine agent go."""

from collections import defaultdict
from collections.abc import Sequence

from stream_miner.columns.texts import Texts
from stream_miner.events.partitioning import partitions_of
from stream_miner.events.parts import Write
from stream_miner.kafka.runtime.stage import Writes
from stream_miner.kafka.runtime.transaction import add
from stream_miner.worker.dead_letters import add_dead_letters
from stream_miner.worker.deployment import Deployment
from stream_miner.worker.mine.mined import Mined
from stream_miner.worker.mine.publishing import ChangeMessages, Destination, Message


def writes_of(mined: Mined, app: Deployment, partition: int) -> Writes:
    writes = Writes()
    _add_messages(writes, ChangeMessages.destination(app), mined.messages())
    for published in mined.published:
        for output, messages in published.others:
            _add_messages(writes, output.destination(app), messages)
    add(writes, app.kafka.snapshots, partition, mined.snapshots)
    add_dead_letters(writes, mined.dead_letters, app, app.kafka.routed, partition)
    return writes


def _add_messages(writes: Writes, destination: Destination, messages: Sequence[Message]) -> None:
    targets = partitions_of(Texts.of(key for key, _ in messages), destination.partitions)
    by_partition: defaultdict[int, list[Write]] = defaultdict(list)
    for target, (key, value) in zip(targets.tolist(), messages, strict=True):
        by_partition[target].append(Write(key.encode(), value))
    for target, records in by_partition.items():
        add(writes, destination.topic, target, records)
