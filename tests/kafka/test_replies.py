"""Replies are found however their bytes are cut, and a bad one ends its connection."""

import asyncio
import random
from itertools import pairwise

import pytest
from aiokafka.errors import KafkaError

from stream_miner.kafka.patches.replies import ReplySplitter, SplittingConnection


def on_the_wire(reply):
    return len(reply).to_bytes(4) + reply


def test_each_reply_is_given_as_soon_as_it_is_whole():
    for seed in range(200):
        rng, taken = random.Random(seed), []
        replies = [rng.randbytes(rng.choice([0, 1, 4, 300])) for _ in range(6)]
        wire, splitter = b"".join(map(on_the_wire, replies)), ReplySplitter(taken.append)
        cuts = sorted(rng.choices(range(len(wire)), k=rng.choice([0, 5, 500])))
        for start, end in pairwise([0, *cuts, len(wire)]):
            splitter.feed(wire[start:end])
            used = sum(4 + len(reply) for reply in taken)
            assert taken == replies[: len(taken)]
            assert taken == replies or used <= end < used + 4 + len(replies[len(taken)])
        assert taken == replies


@pytest.mark.parametrize(
    ("sent", "then_closes"),
    [(on_the_wire(b"?") * 2, False), (on_the_wire(bytes(100))[:50], True), (b"", True)],
    ids=["garbled", "cut short", "none"],
)
def test_a_bad_reply_fails_its_request_without_a_wait(sent, then_closes):
    async def answer(reader, writer):
        await reader.read(1)
        writer.write(sent)
        if not then_closes:
            await reader.read()
        writer.close()

    async def scenario():
        async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
            address = server.sockets[0].getsockname()
            connection = SplittingConnection(*address, request_timeout_ms=3_600_000)
            with pytest.raises(KafkaError, match="closed"):
                await asyncio.wait_for(connection.connect(), 60)
            assert not connection.connected()

    asyncio.run(scenario())
