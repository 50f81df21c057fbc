"""Keeps one partition of the rows topic equal to the tables of the same routed partition."""

import time
from collections.abc import Collection

from aiokafka import TopicPartition
from msgspec.structs import replace

from stream_miner.events.parts import Write
from stream_miner.events.progress import ExtraOutput, RowsProgress
from stream_miner.events.rows import encode_rows, prefix_of_key, prefix_of_row
from stream_miner.events.write_columns import WriteColumns
from stream_miner.kafka.live_keys import live_keys
from stream_miner.kafka.runtime.column_batches import column_batches
from stream_miner.kafka.runtime.stage import Writes
from stream_miner.kafka.runtime.transaction import add
from stream_miner.settings.window import WindowSettings
from stream_miner.window.windows import Windows
from stream_miner.worker.deployment import Deployment
from stream_miner.worker.mine.mined import MAX_CHANGES, Mined
from stream_miner.worker.mine.miner import Miner
from stream_miner.worker.outputs.extras import still_exists
from stream_miner.worker.outputs.stale_rows import StaleRows


class RowsTopic:
    """Serves one generation of the topic. When that changes, the partition is restored.

    In a new generation every table is sent whole, and any rows that the topic already holds are
    read back. The old rows of a key that still exists are deleted with its reset. All others are
    deleted before anything is mined.
    """

    def __init__(self, app: Deployment, partition: int) -> None:
        self._app, self._partition = app, partition
        self._checkpoints = app.checkpoints("rows", partition)
        self._output = app.config.rows
        self._stored = self._progress = RowsProgress()
        self._stale = StaleRows(self._read_back)
        self._to_clear: dict[TopicPartition, list[bytes]] = {}

    @property
    def is_on(self) -> bool:
        return bool(self._output.topic)

    @property
    def since(self) -> float:
        return self._progress.since if self.is_on else 0.0

    @property
    def is_outdated(self) -> bool:
        return self._output != self._app.config.rows

    @property
    def is_clearing(self) -> bool:
        return bool(self._to_clear)

    @property
    def _where(self) -> TopicPartition:
        return TopicPartition(self._output.topic, self._partition)

    async def restore(self) -> None:
        self._stored = self._progress = await self._checkpoints.read(RowsProgress) or self._stored
        if self._stored.output.generation > self._app.config.rows.generation:
            await self._app.refresh()  # the last owner knew more than this worker does
        self._output = self._app.config.rows

    async def look_for_leftovers(self, miner: Miner) -> None:
        """Call once the windows are restored."""
        if self._stored.output != self._output:
            self._progress = self._next_generation(miner)
        for output in self._progress.abandoned:
            await self._plan_to_empty(output)
        if not self._progress.swept and (rows := await live_keys(self._app.kafka, self._where)):
            keys = [*miner.windows.status().keys, *miner.retired]
            unsent = set(map(prefix_of_key, miner.schedule.restated_before(keys, self.since)))
            self._stale.hold(row for row in rows if prefix_of_row(row) in unsent)
            known = set(map(prefix_of_key, keys))
            self._plan_to_clear(self._where, [r for r in rows if prefix_of_row(r) not in known])

    def clear_some(self) -> Writes:
        """The tombstones for one transaction of their own."""
        where, rows = self._to_clear.popitem()
        self._plan_to_clear(where, rows[MAX_CHANGES:])
        writes: Writes = {where: [Write(row, None) for row in rows[:MAX_CHANGES]]}
        self._checkpoint(writes, position=0)
        return writes

    def note_unmined(self, miner: Miner) -> None:
        if self.is_on:
            self._stale.note_unmined(miner.unmined)

    async def write(self, writes: Writes, mined: Mined, position: int) -> None:
        if published := [each.rows for each in mined.published if each.rows]:
            records = WriteColumns.concat([each.records for each in published])
            stale = [Write(row, None) for row in await self._stale.tombstones(published)]
            batches = column_batches(records, self._app.record_bytes)
            add(writes, self._output.topic, self._partition, [*batches, *stale])
        self._checkpoint(writes, position)

    def _checkpoint(self, writes: Writes, position: int) -> None:
        if not self._to_clear:
            swept = self._progress.swept or not self._stale
            self._progress = replace(self._progress, swept=swept, abandoned=[])
        if self._progress != self._stored:
            self._checkpoints.write(writes, self._progress, position)
            self._stored = self._progress

    def _next_generation(self, miner: Miner) -> RowsProgress:
        stored, topic = self._stored, self._output.topic
        # Later than every restatement so far, even by a worker whose clock is ahead of ours.
        times = time.time(), miner.last_arrival / 1e6, self._app.config.output_since, stored.since
        earlier = [*stored.abandoned, stored.output]
        abandoned = [each for each in earlier if each.topic not in ("", topic)]
        return RowsProgress(self._output, max(times) + 0.001, not topic, abandoned)

    async def _plan_to_empty(self, output: ExtraOutput) -> None:
        """Rows that are no longer kept up to date must not stay in anyone's database."""
        kafka, where = self._app.kafka, TopicPartition(output.topic, self._partition)
        if await still_exists(kafka, output):
            self._plan_to_clear(where, list(await live_keys(kafka, where)))

    def _plan_to_clear(self, where: TopicPartition, rows: list[bytes]) -> None:
        if rows:
            self._to_clear[where] = rows

    async def _read_back(self, prefixes: Collection[bytes]) -> set[bytes]:
        return await live_keys(
            self._app.kafka, self._where, lambda row: prefix_of_row(row) in prefixes
        )


def warm_up_rows() -> None:
    """Run the kernels once, so that no partition waits for the compiler."""
    windows = Windows(WindowSettings())
    windows.open(["key"])
    listing = windows.restate(["key"])
    column_batches(encode_rows(windows.drop(["key"]), listing), max_bytes=1)
