"""How an app is doing, from its checkpoints. The work does not grow with the number of keys."""

from collections import Counter
from typing import Any

import msgspec
from aiokafka import TopicPartition

from stream_miner.events.key_ranking import combine
from stream_miner.events.progress import KeySize, KeySummary, MineProgress, RouteProgress
from stream_miner.kafka import topics
from stream_miner.kafka.reading import high_watermarks
from stream_miner.settings.declare import flag_of
from stream_miner.tools.operating.members import members_of
from stream_miner.tools.operating.stored_app import Checkpoint, StoredApp
from stream_miner.tools.operating.stored_keys import summarise_snapshots
from stream_miner.tools.operating.times import seconds_since, spell_timestamp


class GroupMember(msgspec.Struct):
    agent: str
    host: str
    partitions: list[int]


class PartitionLag(msgspec.Struct):
    topic: str
    partition: int
    lag: int  # offsets
    age_seconds: int | None  # of its last commit


class KeyRow(msgspec.Struct):
    key: str
    size: int
    total: int


class AppStatus(msgspec.Struct):
    app: str
    input: str
    output: str
    rows_topic: str | None
    signals_topic: str | None
    input_start: str
    revision: int
    settings: dict[str, Any]
    mappings: list[dict[str, Any]]  # several while the workers' differ
    workers: int
    members: list[GroupMember]
    as_of: str | None  # the last commit
    age_seconds: int | None
    input_lag: int | None  # None if the input has been deleted
    routed_lag: int
    lagging: list[PartitionLag]
    dropped: dict[str, int]
    keys: int
    largest: list[KeyRow]
    limited_keys: int
    limited: list[KeyRow]


async def app_status(app: StoredApp) -> AppStatus:
    config = app.config
    source = await topics.describe(app.admin, config.input)
    inputs, routed = range(source.partitions if source else 0), range(config.routed_partitions)
    wanted = [("route", n) for n in inputs] + [("mine", n) for n in routed]
    records = await app.checkpoints(wanted)
    routes = {n: route for n in inputs if (route := records.get(f"route/{n}", RouteProgress))}
    mines = {n: mine for n in routed if (mine := records.get(f"mine/{n}", MineProgress))}
    checkpoints: list[Checkpoint[Any]] = [*routes.values(), *mines.values()]

    input_lags = await _input_lags(app, source, routes) if source else []
    positions = {n: each.record.position for n, each in mines.items()}
    routed_lags = await _lags(
        app, app.kafka.routed, {n: positions.get(n, 0) for n in routed}, mines
    )
    members = [
        GroupMember(agent, *member)
        for agent in ("route", "mine", "batch")
        for member in await members_of(app.admin, f"{app.kafka.app}-{agent}")
    ]
    summary = await _summary(app, [n for n, each in mines.items() if each.record.keys])
    dropped = sum((Counter(each.record.dropped) for each in checkpoints), Counter[str]())
    mappings = sorted({each.record.mapping for each in routes.values()} - {""})
    newest = max((each.timestamp for each in checkpoints), default=None)
    return AppStatus(
        app=app.kafka.app,
        input=config.input,
        output=config.output,
        rows_topic=config.rows.topic or None,
        signals_topic=config.signals.topic or None,
        input_start=config.input_start,
        revision=config.revision.number,
        settings={flag_of(n): v for n, v in msgspec.json.decode(config.revision.settings).items()},
        mappings=list(map(msgspec.json.decode, mappings)),
        workers=sum(member.agent == "mine" for member in members),
        members=members,
        as_of=spell_timestamp(newest),
        age_seconds=seconds_since(newest),
        input_lag=sum(each.lag for each in input_lags) if source else None,
        routed_lag=sum(each.lag for each in routed_lags),
        lagging=[each for each in input_lags + routed_lags if each.lag],
        dropped=dict(dropped.most_common()),
        keys=sum(each.record.keys for each in mines.values()),
        largest=_rows(summary.largest),
        limited_keys=summary.limited_keys,
        limited=_rows(summary.limited),
    )


async def _input_lags(
    app: StoredApp, source: topics.Description, routes: dict[int, Checkpoint[RouteProgress]]
) -> list[PartitionLag]:
    positions = {n: app.config.start_offsets.at(source.id, n) for n in range(source.partitions)}
    for number, (stored, _) in routes.items():
        if stored.topic_id in ("", source.id):
            positions[number] = stored.position
    return await _lags(app, app.config.input, positions, routes)


async def _lags(
    app: StoredApp, topic: str, positions: dict[int, int], checkpoints: dict[int, Checkpoint[Any]]
) -> list[PartitionLag]:
    await app.require(topic)
    partitions = [TopicPartition(topic, number) for number in positions]
    firsts = await app.consumer.beginning_offsets(partitions)
    ends = await high_watermarks(app.consumer, partitions)
    ages = {number: seconds_since(each.timestamp) for number, each in checkpoints.items()}
    return [
        PartitionLag(topic, number, max(0, ends[where] - max(at, firsts[where])), ages.get(number))
        for where, (number, at) in zip(partitions, positions.items(), strict=True)
    ]


async def _summary(app: StoredApp, partitions: list[int]) -> KeySummary:
    records = await app.checkpoints(("keys", number) for number in partitions)
    summaries = []
    for number in partitions:
        stored = records.get(f"keys/{number}", KeySummary)
        summaries.append(stored.record if stored else await summarise_snapshots(app, number))
    return combine(summaries)


def _rows(keys: list[KeySize]) -> list[KeyRow]:
    return [KeyRow(*each) for each in keys]
