"""Reads an app's dead letters, with their parts joined. See docs/formats.md."""

from collections.abc import AsyncIterator
from typing import Literal, NamedTuple

from aiokafka import TopicPartition

from stream_miner.decoding.records import Event
from stream_miner.events.progress import ReplayProgress, TopicOffsets
from stream_miner.kafka import topics
from stream_miner.kafka.patches.fetching import KafkaRecord
from stream_miner.mapping.resent import without_notes
from stream_miner.rejections import HEADER_PREFIX, REPLAYED
from stream_miner.tools.operating.stored_app import StoredApp

State = Literal["waiting", "refused_again", "replayed", "not_replayable"]


class Origin(NamedTuple):
    topic: str
    partition: int
    offset: int


class Letter(NamedTuple):
    reason: str
    detail: str
    origin: Origin
    event: Event  # as it is to be sent again
    is_intact: bool  # whether the letter has all of the event
    place: Origin  # of the letter's last part, with its topic's id in place of the name
    timestamp: int  # when it was refused

    def marks(self, progress: ReplayProgress) -> dict[str, TopicOffsets]:
        """The offsets, by reason, up to which letters like this one have been replayed."""
        return (
            progress.later_refusals if REPLAYED in self.event.headers else progress.first_refusals
        )

    def state(self, app: StoredApp, progress: ReplayProgress) -> State:
        topic_id, partition, offset = self.place
        # After a reset the input is read again, so an earlier letter's event would count twice.
        if not self.is_intact or offset < app.config.first_letters.at(topic_id, partition):
            return "not_replayable"
        if offset < self.marks(progress).get(self.reason, TopicOffsets()).at(topic_id, partition):
            return "replayed"
        return "refused_again" if REPLAYED in self.event.headers else "waiting"


async def read_letters(app: StoredApp) -> AsyncIterator[Letter]:
    """The letters that have been committed by now, in each partition's order."""
    found = await topics.describe(app.admin, app.kafka.dead_letters)
    if found is None:
        return
    partitions = [TopicPartition(app.kafka.dead_letters, n) for n in range(found.partitions)]
    # Several workers write to one partition, so the parts of their letters can alternate.
    begun: dict[Origin, list[bytes]] = {}
    async for where, records in app.read(partitions):
        for record in records:
            notes = _notes_of(record)
            try:
                origin = Origin(notes["topic"], int(notes["partition"]), int(notes["offset"]))
                part, parts, timestamp = (int(notes[n]) for n in ("part", "parts", "timestamp"))
                reason, detail = notes["reason"], notes["detail"]
            except (KeyError, ValueError):
                continue  # someone else wrote it
            pieces = [*begun.pop(origin, ()), record.value or b""]
            if part < parts:
                begun[origin] = pieces
                continue
            own = without_notes(record) or record
            value = record.value and b"".join(pieces)
            event = Event(own.key, value, timestamp, own.headers, origin.offset)
            is_intact = len(pieces) == parts and "omitted" not in notes
            place = Origin(found.id, where.partition, record.offset)
            yield Letter(reason, detail, origin, event, is_intact, place, record.timestamp)


def _notes_of(record: KafkaRecord) -> dict[str, str]:
    return {
        name.removeprefix(HEADER_PREFIX): (value or b"").decode(errors="replace")
        for name, value in record.headers
        if name.startswith(HEADER_PREFIX)
    }
