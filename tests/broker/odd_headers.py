"""Sends header names that are not UTF-8, which C clients can and Python's will not."""

import asyncio

from aiokafka import AIOKafkaProducer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

_CODECS = {None: 0, "gzip": 1, "zstd": 4}


class _Name(bytes):
    def encode(self, _):
        return self


def send_with_header_names(kafka, topic, records, codec=None):
    """Send (value, name) to partition 0, in one batch."""

    async def send():
        async with AIOKafkaProducer(bootstrap_servers=kafka.address, acks="all") as producer:
            batch = producer.create_batch()
            batch._builder = _DefaultRecordBatchBuilderPy(2, _CODECS[codec], 0, -1, -1, -1, 2**20)
            for value, name in records:
                batch.append(timestamp=None, key=None, value=value, headers=[(_Name(name), b"v")])
            await (await producer.send_batch(batch, topic, partition=0))

    asyncio.run(send())
