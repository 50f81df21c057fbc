"""What is published for a key, or for all keys as one. docs/batch-worker.md has the schema."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from batch.worker.audit import Audit, audit
from batch.worker.fitting import best_rules, closed_itemsets, within_bytes
from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.columns.itemsets import Itemsets
from stream_miner.errors import MinerError
from stream_miner.events.parts import from_the_future
from stream_miner.events.snapshots import Snapshot
from stream_miner.mapping.times import spell_times
from stream_miner.settings.batch_worker import ResultSettings
from stream_miner.settings.window import WindowSettings

VERSION = 1
ALL_KEYS = "all"
MOST_BYTES = 50_000_000  # of itemsets: a result must fit in one transaction

_OF_KEY = "key="

log = logging.getLogger(__name__)


class Result(NamedTuple):
    name: str
    value: bytes
    position: int
    source: str
    mismatch: bool
    limited: bool


class _ResultVersion(msgspec.Struct):
    version: int


class _Summary(_ResultVersion):
    source: str
    audit: Audit | None


class _StoredResult(_Summary):
    key: str | None
    seq: int
    time: str | None
    size: int
    min_count: int
    limited: bool
    itemsets: msgspec.Raw
    rules_min_count: int
    rules_limited: bool
    rules_total: int
    rules: msgspec.Raw


def name_of(key: str) -> str:
    return _OF_KEY + key


def key_of(name: str) -> str:
    return name.removeprefix(_OF_KEY)


def recipe(settings: ResultSettings) -> bytes:
    """All that a result depends on beside its snapshots."""
    return repr((VERSION, replace(settings, threads=None))).encode()


def summary(value: bytes) -> tuple[str, bool]:
    """The source of a published result, and whether it reports a mismatch."""
    try:
        if (version := msgspec.json.decode(value, type=_ResultVersion).version) != VERSION:
            raise from_the_future("a result", version)
        stored = msgspec.json.decode(value, type=_Summary)
    except msgspec.DecodeError as error:
        raise MinerError(f"a result is damaged ({error}): delete the results topic") from None
    return stored.source, stored.audit is not None and not stored.audit.passed


def of_key(snapshot: Snapshot, settings: ResultSettings, source: str) -> Result:
    state = snapshot.state
    verdict, table = audit(snapshot, settings.threads)
    if not verdict.passed:
        log.error("key %r fails the audit at seq %d: %s", state.key, state.seq, verdict)
    least = _least_count(settings, snapshot.settings, len(state.window))
    if _wants_the_table(settings, snapshot.settings, len(state.window)):
        closed = table, verdict.mined.min_count
    else:
        closed = closed_itemsets(state.window, least, settings)
    return _result(state.key, [snapshot], state.window, least, closed, settings, source, verdict)


def of_all_keys(snapshots: Sequence[Snapshot], settings: ResultSettings, source: str) -> Result:
    window = Baskets.concat([each.state.window for each in snapshots])
    newest = max(snapshots, key=lambda each: each.revision)
    least = _least_count(settings, newest.settings, len(window))
    closed = closed_itemsets(window, least, settings)
    return _result(None, snapshots, window, least, closed, settings, source, None)


def _least_count(settings: ResultSettings, stored: WindowSettings, size: int) -> int:
    """The window's own, or that of a window with the thresholds given."""
    if settings.min_count is None and settings.min_support is None:
        return stored.count_for(size)
    given = WindowSettings(min_count=settings.min_count, min_support=settings.min_support)
    return given.count_for(size)


def _wants_the_table(settings: ResultSettings, stored: WindowSettings, size: int) -> bool:
    """Whether the audit has already mined what is to be published."""
    names = ("min_length", "containing", "max_itemsets")
    return (
        settings.max_length is None
        and _least_count(settings, stored, size) == stored.count_for(size)
        and all(getattr(settings, name) == getattr(stored, name) for name in names)
    )


def _result(
    key: str | None,
    snapshots: Sequence[Snapshot],
    window: Baskets,
    least: int,
    closed: tuple[Itemsets, int],
    settings: ResultSettings,
    source: str,
    verdict: Audit | None,
) -> Result:
    itemsets, count = within_bytes(*closed, MOST_BYTES)
    rule_lines: Iterable[memoryview] = ()
    rules_count, rules_total = least, 0
    if settings.max_rules:
        rules, rules_count = best_rules(window, least, settings)
        rule_lines, rules_total = rules.take(slice(settings.max_rules)).json_lines(), len(rules)
    time = max(each.state.time for each in snapshots)
    stored = _StoredResult(
        version=VERSION,
        source=source,
        audit=verdict,
        key=key,
        seq=sum(each.state.seq for each in snapshots),
        time=None if time == NO_TIME else spell_times(np.array([time]))[0],
        size=len(window),
        min_count=count,
        limited=count > least,
        itemsets=_array(itemsets.json_lines()),
        rules_min_count=rules_count,
        rules_limited=rules_count > least,
        rules_total=rules_total,
        rules=_array(rule_lines),
    )
    return Result(
        name=ALL_KEYS if key is None else name_of(key),
        value=msgspec.json.encode(stored),
        position=stored.seq,
        source=source,
        mismatch=verdict is not None and not verdict.passed,
        limited=stored.limited or stored.rules_limited,
    )


def _array(lines: Iterable[memoryview]) -> msgspec.Raw:
    return msgspec.Raw(b"[%b]" % b"".join(lines).rstrip().replace(b"\n", b","))
