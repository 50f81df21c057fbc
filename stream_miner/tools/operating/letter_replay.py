"""Sends dead letters back to the input, exactly once.

Each transaction holds some letters and the replay's progress record. All replays of an app have one
transactional id, so the latest to start shuts out any other before it reads that record.
"""

import asyncio
from collections import Counter

from aiokafka import TopicPartition, errors

from stream_miner.errors import MinerError
from stream_miner.events import parts, progress
from stream_miner.events.progress import REPLAY_NAME, ReplayProgress, TopicOffsets
from stream_miner.kafka import topics
from stream_miner.kafka.clients import forbidden, start_producer
from stream_miner.kafka.reading import read_compacted
from stream_miner.kafka.runtime.transaction import Transactor
from stream_miner.rejections import REPLAYED
from stream_miner.tools.operating.letters import Letter, State, read_letters
from stream_miner.tools.operating.stored_app import StoredApp

LETTERS_AT_ONCE = 1000
_BYTES_AT_ONCE = 8 * 2**20
_COMMIT_SECONDS = 15  # a replay that is killed holds up the input's readers for this long
_LARGEST_REQUEST = 2**30  # so that only the input's own limit refuses a record
_PART_BYTES = 3000  # which any app's topics take


async def replay_letters(app: StoredApp, reason: str | None, again: bool) -> Counter[State]:
    """Returns the letters by the state that they were found in."""
    inputs = await topics.require(app.admin, app.config.input, "there is nowhere to send them")
    producer = await start_producer(
        app.kafka,
        transactional_id=f"{app.kafka.app}-replay",
        transaction_timeout_ms=_COMMIT_SECONDS * 1000,
        max_request_size=_LARGEST_REQUEST,
    )
    transactor = Transactor(producer, _COMMIT_SECONDS)
    try:
        stored = await read_compacted(app.kafka, TopicPartition(app.kafka.progress, 0))
        replay, found = _Replay(app, transactor, inputs, stored), Counter[State]()
        async for letter in read_letters(app):
            if reason in (None, letter.reason):
                found[state := letter.state(app, replay.progress)] += 1
                if state == "waiting" or (again and state == "refused_again"):
                    await replay.add(letter)
        await replay.commit()
        return found
    finally:
        await transactor.close()


class _Replay:
    def __init__(
        self, app: StoredApp, transactor: Transactor, inputs: int, stored: parts.Joiner
    ) -> None:
        value = stored.whole(REPLAY_NAME)
        if value is None and REPLAY_NAME in stored:
            raise MinerError(f"the record {REPLAY_NAME} in {app.kafka.progress} is not whole")
        self.progress = progress.decode(value, ReplayProgress) if value else ReplayProgress()
        self._app, self._transactor, self._inputs = app, transactor, inputs
        self._parts = stored.parts(REPLAY_NAME)
        self._letters: list[Letter] = []
        self._bytes = self._sent = 0

    async def add(self, letter: Letter) -> None:
        topic_id, partition, offset = letter.place
        marks = letter.marks(self.progress)
        if letter.reason not in marks or marks[letter.reason].topic_id != topic_id:
            marks[letter.reason] = TopicOffsets(topic_id)
        marks[letter.reason].offsets[partition] = offset + 1
        self._letters.append(letter)
        self._bytes += len(letter.event.value or b"")
        if len(self._letters) >= LETTERS_AT_ONCE or self._bytes >= _BYTES_AT_ONCE:
            await self.commit()

    async def commit(self) -> None:
        if not self._letters:
            return
        transactor, value = self._transactor, progress.encode(self.progress)
        records, self._parts = parts.replace(REPLAY_NAME, value, 0, _PART_BYTES, self._parts)
        try:
            async with asyncio.timeout(transactor.timeout):
                await transactor.begin()
                where = TopicPartition(self._app.kafka.progress, 0)
                deliveries = await transactor.send({where: records})
                deliveries += [await self._send(letter) for letter in self._letters]
                await transactor.delivered(deliveries)
                await transactor.end()
        except (errors.KafkaError, TimeoutError) as error:
            raise forbidden(error) or MinerError(
                f"the replay stopped after {self._sent} letters, at {error!r}. If another replay "
                "has begun, that one goes on. Else run this again: no letter is sent twice"
            ) from error
        self._sent += len(self._letters)
        self._letters, self._bytes = [], 0

    async def _send(self, letter: Letter) -> asyncio.Future[object]:
        topic, event, origin = self._app.config.input, letter.event, letter.origin
        came_from_input = origin.topic == topic and origin.partition < self._inputs
        delivery: asyncio.Future[object] = await self._transactor.producer.send(
            topic,
            event.value,
            event.key,
            partition=origin.partition if came_from_input else None,
            timestamp_ms=event.timestamp if event.timestamp >= 0 else None,
            headers=[*(each for each in event.headers if each != REPLAYED), REPLAYED],
        )
        delivery.add_done_callback(lambda done: done.cancelled() or done.exception())
        return delivery
