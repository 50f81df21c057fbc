"""What is published for a key, or for all keys as one. docs/batch-worker.md has the schema."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from batch.negfin.search import Progress
from batch.worker.audit import Audit, AuditMismatch, audit
from batch.worker.fitting import FittedTable, best_rules, fit_table, list_table
from batch.worker.regrouping import regrouped
from batch.worker.suggesting import KeySuggestions, SuggestionsWanted, suggest_for_key
from stream_miner.columns.baskets import NO_TIME, Baskets
from stream_miner.errors import MinerError
from stream_miner.events.parts import from_the_future
from stream_miner.events.snapshots import Snapshot
from stream_miner.events.suggestion_records import SuggestionsStamp
from stream_miner.mapping.times import spell_times
from stream_miner.settings.batch_worker import ResultSettings
from stream_miner.settings.window import WindowSettings

VERSION = 1
ALL_KEYS = "all"

_OF_KEY = "key="

log = logging.getLogger(__name__)


class Result(NamedTuple):
    name: str
    value: bytes
    position: int
    source: str
    mismatch: bool
    limited: bool
    suggestions: KeySuggestions | None


class _ResultVersion(msgspec.Struct):
    version: int


class _ResultSummary(_ResultVersion):
    source: str
    audit: Audit | None
    suggestions: SuggestionsStamp | msgspec.UnsetType = msgspec.UNSET


class _Mined(NamedTuple):
    """The fields of a result that come from mining its window."""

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


def describe(name: str) -> str:
    return "the window of all keys" if name == ALL_KEYS else f"key {key_of(name)!r}"


def recipe(settings: ResultSettings, wanted: SuggestionsWanted | None = None) -> bytes:
    """All that a result depends on beside its snapshots."""
    options = repr((VERSION, replace(settings, threads=None)))
    return (options + repr(wanted) if wanted else options).encode()


def summary(value: bytes) -> tuple[str, bool, SuggestionsStamp | None]:
    """The source of a published result, whether it reports a mismatch, and its suggestions."""
    stored = _decode_summary(value)
    failed = stored.audit is not None and not stored.audit.passed
    return stored.source, failed, stored.suggestions or None


def mismatch_in(value: bytes) -> AuditMismatch | None:
    verdict = _decode_summary(value).audit
    return verdict.mismatch if verdict else None


def _decode_summary(value: bytes) -> _ResultSummary:
    try:
        if (version := msgspec.json.decode(value, type=_ResultVersion).version) != VERSION:
            raise from_the_future("a result", version)
        return msgspec.json.decode(value, type=_ResultSummary)
    except msgspec.DecodeError as error:
        raise MinerError(f"a result is damaged ({error}): delete the results topic") from None


def of_key(
    snapshot: Snapshot,
    settings: ResultSettings,
    source: str,
    earlier: AuditMismatch | None = None,
    progress: Progress | None = None,
    wanted: SuggestionsWanted | None = None,
) -> Result:
    snapshot = regrouped(snapshot)
    state, most_bytes = snapshot.state, snapshot.settings.max_table_size * 10**6
    verdict, table = audit(snapshot, settings.threads, earlier, progress)
    if not verdict.passed:
        log.error("key %r fails the audit at seq %d: %s", state.key, state.seq, verdict)
    least = _least_count(settings, snapshot.settings, len(state.window))
    if not _same_as_audited(settings, snapshot) or table.totals.closed_bytes > most_bytes:
        table = fit_table(state.window, least, settings, most_bytes, progress)
    mined = _mine(state.window, least, table, settings, progress)
    nothing_compared = snapshot.unmined and verdict.passed
    suggested = suggest_for_key(state.key, state.window, wanted, progress) if wanted else None
    reported = None if nothing_compared else verdict
    return _result(state.key, [snapshot], mined, source, reported, suggested)


def of_all_keys(
    snapshots: Sequence[Snapshot],
    settings: ResultSettings,
    source: str,
    progress: Progress | None = None,
) -> Result:
    window = Baskets.concat([each.state.window for each in snapshots])
    stored = max(snapshots, key=lambda each: each.revision).settings
    least = _least_count(settings, stored, len(window))
    table = fit_table(window, least, settings, stored.max_table_size * 10**6, progress)
    return _result(None, snapshots, _mine(window, least, table, settings, progress), source, None)


def _least_count(settings: ResultSettings, stored: WindowSettings, size: int) -> int:
    """The window's own, or that of a window with the thresholds given."""
    if settings.min_count is None and settings.min_support is None:
        return stored.count_for(size)
    given = WindowSettings(min_count=settings.min_count, min_support=settings.min_support)
    return given.count_for(size)


def _same_as_audited(settings: ResultSettings, snapshot: Snapshot) -> bool:
    """Whether the batch worker's options ask for the table that the window's settings give."""
    stored, size = snapshot.settings, len(snapshot.state.window)
    names = ("min_length", "containing", "max_itemsets")
    return (
        settings.max_length is None
        and _least_count(settings, stored, size) == stored.count_for(size)
        and all(getattr(settings, name) == getattr(stored, name) for name in names)
    )


def _mine(
    window: Baskets,
    least: int,
    table: FittedTable,
    settings: ResultSettings,
    progress: Progress | None,
) -> _Mined:
    itemsets, count = list_table(window, table, settings, progress)
    rule_lines: Iterable[memoryview] = ()
    rules_count, rules_total = least, 0
    if settings.max_rules:
        rules, rules_count = best_rules(window, least, settings, progress)
        rule_lines, rules_total = rules.take(slice(settings.max_rules)).json_lines(), len(rules)
    return _Mined(
        size=len(window),
        min_count=count,
        limited=count > least,
        itemsets=_array(itemsets.json_lines()),
        rules_min_count=rules_count,
        rules_limited=rules_count > least,
        rules_total=rules_total,
        rules=_array(rule_lines),
    )


def _result(
    key: str | None,
    snapshots: Sequence[Snapshot],
    mined: _Mined,
    source: str,
    verdict: Audit | None,
    suggested: KeySuggestions | None = None,
) -> Result:
    seq = sum(each.state.seq for each in snapshots)
    micros = max(each.state.time for each in snapshots)
    time = None if micros == NO_TIME else spell_times(np.array([micros]))[0]
    stamp = suggested.stamp if suggested else msgspec.UNSET
    head = msgspec.to_builtins(_ResultSummary(VERSION, source, verdict, stamp))
    fields = {**head, "key": key, "seq": seq, "time": time, **mined._asdict()}
    return Result(
        name=ALL_KEYS if key is None else name_of(key),
        value=msgspec.json.encode(fields),
        position=seq,
        source=source,
        mismatch=verdict is not None and not verdict.passed,
        limited=mined.limited or mined.rules_limited,
        suggestions=suggested,
    )


def _array(lines: Iterable[memoryview]) -> msgspec.Raw:
    return msgspec.Raw(b"[%b]" % b"".join(lines).rstrip().replace(b"\n", b","))
