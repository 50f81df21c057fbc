"""Times another program that parses each event and forwards it, exactly once.

Its command is given four more arguments: the brokers, its input, its output and its consumer group.
"""

import shlex
import subprocess
import time
from contextlib import ExitStack, closing

from confluent_kafka import ConsumerGroupTopicPartitions

from tests.benchmarks.service_rig import PATIENCE_SECONDS, open_backlog
from tests.benchmarks.service_streams import ORDERS
from tests.broker.client import wait_for

_PARTITIONS, _WARMING_EVENTS = 16, 2_000_000  # a JVM is slow until it has compiled its loops


class Peer(ExitStack):
    def __init__(self, kafka, command, scale):
        super().__init__()
        self._kafka, self._group = kafka, kafka.name()
        self._input, self._output = kafka.topic(_PARTITIONS), kafka.topic(_PARTITIONS)
        arguments = [*shlex.split(command), kafka.address, self._input, self._output, self._group]
        self._process = self.enter_context(subprocess.Popen(arguments, stderr=subprocess.DEVNULL))
        self.callback(self._process.kill)
        warming = int(_WARMING_EVENTS * scale)
        self.events_per_second(ORDERS.event, warming)
        self._check_output(warming)
        self.events_per_second(ORDERS.event, warming)

    def events_per_second(self, event, events):
        """From the commit of a backlog until the peer has committed its last offset."""
        sender = open_backlog(self._kafka, self._input, _PARTITIONS, event, events)
        with closing(self._kafka.consumer(self._input, isolation_level="read_uncommitted")) as log:
            ends = {at.partition: log.get_watermark_offsets(at)[1] for at in log.assignment()}
        started = time.monotonic()
        sender.producer.commit_transaction(120)
        wait_for(lambda: self._has_reached(ends), "the peer", PATIENCE_SECONDS, pause=0.05)
        return events / (time.monotonic() - started)

    def _has_reached(self, ends):
        assert self._process.poll() is None, "the peer has ended"
        asked = [ConsumerGroupTopicPartitions(self._group)]
        found = self._kafka.admin.list_consumer_group_offsets(asked)[self._group].result()
        offsets = {each.partition: each.offset for each in found.topic_partitions}
        return all(offsets.get(partition, 0) >= end for partition, end in ends.items())

    def _check_output(self, sent):
        with closing(self._kafka.consumer(self._output)) as consumer:
            forwarded = 0
            while records := consumer.consume(100_000, 5):
                forwarded += len(records)
        assert forwarded == sent, f"the peer forwarded {forwarded} of {sent} events"
