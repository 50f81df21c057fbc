import asyncio
import json

import pytest
from aiokafka.partitioner import murmur2

from stream_miner.decoding.records import Event
from stream_miner.errors import InputError
from stream_miner.events import segments
from stream_miner.events.progress import BEFORE_ALL, RouteProgress
from stream_miner.rejections import REPLAYED
from stream_miner.settings.mapping import MappingSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.worker.local import LocalService
from stream_miner.worker.route.partition import EventBatch, PartitionRouter
from stream_miner.worker.route.router import Router
from tests.reading import HOUR, rows
from tests.worker.support import decoded, expected_tables, folded, random_events


def records_of(events):
    return [Event(key.encode(), json.dumps(basket).encode()) for key, basket in events]


def test_each_key_goes_to_one_partition_in_order():
    events = random_events(1, 500, keys=[str(n) for n in range(40)])
    router = PartitionRouter(Router(MappingSettings(), 1000, 1), RouteProgress(0, 0), 5, 1000)
    routed = router.route(EventBatch(0, [records_of(events)], WindowSettings(), BEFORE_ALL))
    for partition in range(5):
        t = segments.decode([w.value for p, w in routed.segments if p == partition]).baskets
        found = list(zip(map(t.keys.at, t.key_numbers), t.to_lists(), strict=True))
        assert found == [e for e in events if (murmur2(e[0].encode()) & 2**31 - 1) % 5 == partition]


def test_what_could_not_be_published_is_refused():
    plain, escaped = ["x" * 400], ["a" + "\n" * 100 + "b"]
    events = [("k", plain), ("k", escaped), ("k" * 100, []), ("k", [*plain, "y" * 200])]
    records = records_of(events)
    routed = Router(MappingSettings(), 1000, 9).route([records[:2], records[2:]])
    assert [reject[:2] for reject in routed.rejects] == [(r, "too_large") for r in records[1:]]
    assert routed.baskets.to_lists() == [plain]


def test_replayed_letters_that_are_still_bad_do_not_stop_the_work():
    records = [Event(None, b"{", headers=[REPLAYED])] * 5
    routed = Router(MappingSettings(), 1000, max_bad_events=3).route([records], bad_run=2)
    assert (len(routed.rejects), routed.bad_run) == (5, 2)


@pytest.mark.parametrize(
    ("before", "pattern", "after"),
    [
        (0, "bb", 2),
        (2, "g", 0),
        (2, "", 2),
        (2, "gbbgb", 1),
        (2, "b", None),
        (0, "gbbbg", None),
        (2, "tttt", 2),
        (0, "btbtt", 2),
        (0, "btbtb", None),
    ],
)
def test_only_a_run_of_bad_events_stops_the_work(before, pattern, after):
    records = [Event(None, {"g": b'["p"]', "b": b"{", "t": None}[kind]) for kind in pattern]
    router = Router(MappingSettings(), 1000, max_bad_events=3)
    if after is None:
        with pytest.raises(InputError, match=r"3 events in a row are bad.*bad_json"):
            router.route([records], None, before)
    else:
        assert router.route([records], None, before).bad_run == after


def test_with_no_partition_count_the_baskets_come_back_in_order():
    events = random_events(3, 300)
    records, router = records_of(events), Router(MappingSettings(), 1000, 1)
    routed = router.route([records[:100], [], records[100:]])
    assert [(key, items) for key, _, items in rows(routed.baskets)] == events
    assert router.route([[Event(None, None)]]).baskets is None


def test_a_value_that_decompressed_to_a_huge_size_is_not_decoded():
    huge = Event(None, b'{"items": [], "x": "%s"}' % (b"x" * 2**24))
    routed = Router(MappingSettings(), 1000, 9).route([[huge], records_of([("k", ["a"])])])
    assert [(record is huge, reason) for record, reason, _ in routed.rejects] == [
        (True, "too_large")
    ]
    assert routed.baskets.to_lists() == [["a"]]


def test_a_letter_that_is_refused_again_loses_its_old_notes_and_stays_mapped():
    router = Router(MappingSettings(items="lines"), 1000, 9)
    own, value = [("trace", b"1")], b'{"items": ["a"], "time": "2999-01-01"}'
    headers = [*own, ("stream-miner-reason", b"window_full"), ("stream-miner-part", b"1")]
    for _ in range(3):
        ((record, reason, _),) = router.route([[Event(b"k", value, 5, headers, 7)]], HOUR).rejects
        assert (reason, record.offset, record.timestamp) == ("future_time", 7, 5)
        assert record.headers == [*own, ("stream-miner-mapped", b"true")]
        headers = [*record.headers, ("stream-miner-reason", b"future_time")]
    unmapped = Event(b"k", b"{", 5, [*own, ("stream-miner-reason", b"bad_json")])
    assert router.route([[unmapped]]).rejects[0][0].headers == own


def test_the_agents_work_without_a_broker_and_outlive_an_error(tmp_path, monkeypatch):
    events = random_events(2, 200)
    monkeypatch.chdir(tmp_path)

    async def publish():
        async with LocalService(WindowSettings(window=20, min_count=2)) as service:
            messages = await service.process(records_of(events[:150]))
            with pytest.raises(InputError):
                await service.process([Event(None, b"{")] * 1000)
            return messages + await service.process(records_of(events[150:]))

    assert folded(decoded(asyncio.run(publish()))) == expected_tables(events, 20)
    assert list(tmp_path.iterdir()) == []
