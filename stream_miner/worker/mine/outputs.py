"""Where the records of one commit of the mine agent go."""

from stream_miner.columns.texts import Texts
from stream_miner.events.partitioning import partitions_of
from stream_miner.events.parts import Write
from stream_miner.kafka.runtime.stage import Writes
from stream_miner.kafka.runtime.transaction import add
from stream_miner.worker.dead_letters import add_dead_letters
from stream_miner.worker.deployment import Deployment
from stream_miner.worker.mine.mined import Mined


def writes_of(mined: Mined, app: Deployment, partition: int) -> Writes:
    writes = Writes()
    messages = mined.messages()
    keys = Texts.of(key for key, _ in messages)
    targets = partitions_of(keys, app.config.output_partitions).tolist()
    outputs: dict[int, list[Write]] = {target: [] for target in set(targets)}
    for target, (key, message) in zip(targets, messages, strict=True):
        outputs[target].append(Write(key.encode(), message))
    for target, records in outputs.items():
        add(writes, app.config.output, target, records)
    add(writes, app.kafka.snapshots, partition, mined.snapshots)
    add_dead_letters(writes, mined.dead_letters, app, app.kafka.routed, partition)
    return writes
