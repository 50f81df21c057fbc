"""The board of signals, its route, and how a view finds and follows the signals topic."""

import asyncio
from contextlib import aclosing, suppress

import pytest

from stream_miner.errors import InputError
from stream_miner.view import SignalBoard, SignalFollower, Tables
from stream_miner.view.client import signals
from stream_miner.view.web import signal_feed
from stream_miner.view.web.sources import Sources
from tests.broker.client import until
from tests.view.streams import encoded, message, signal
from tests.view.test_following import delete_topic


def ids(listed):
    return [each.signal.id for each in listed]


def test_signals_are_told_apart_by_key_and_id_and_ordered_by_time_across_partitions():
    board = SignalBoard()
    sent = [
        (signal("a"), 5, 0),
        (signal("b"), 6, 0),
        (signal("b", "resolved"), 9, 0),
        (signal("b", key="other"), 1, 1),
        (signal("c", "resolved", key="other"), 2, 1),
    ]
    for each, published, partition in sent:
        board.fold(encoded(each), published, partition)
    assert (ids(board.firing()), ids(board.resolved())) == (["a", "b"], ["b", "c"])
    assert (ids(board.firing("other")), board.firing_count("other")) == (["b"], 1)
    board.forget(0)
    assert (ids(board.firing()), ids(board.resolved())) == (["b"], ["c"])
    with pytest.raises(InputError, match="not a signal"):
        board.fold(encoded(message({})))


def test_memory_is_bounded_and_the_count_stays_right(monkeypatch):
    monkeypatch.setattr(signals, "MOST_FIRING_BYTES", 10 * len(encoded(signal("000"))))
    board, names = SignalBoard(), [f"{number:03}" for number in range(300)]
    for published, name in enumerate(names, 1):
        board.fold(encoded(signal(name)), published)
    assert (board.firing_count(), ids(board.firing(limit=1000))) == (300, names[:-11:-1])
    for published, name in enumerate(names[:-1], 1000):
        board.fold(encoded(signal(name, "resolved")), published)
    assert (board.firing_count(), ids(board.firing())) == (1, names[-1:])
    assert ids(board.resolved(limit=1000)) == names[-2:-102:-1]


def test_the_route_gives_each_message_whole(served):
    nothing = {
        "trouble": None,
        "last_change": None,
        "firing_count": 0,
        "firing": [],
        "resolved": [],
    }
    assert served.get("/api/signals") == (200, {"followed": False, **nothing})
    served.fold_signals(signal("a", key=""), signal("b"), signal("c", "resolved"))
    _, answer = served.get("/api/signals", limit=1)
    assert all(each.pop("published") for each in answer["firing"] + answer["resolved"])
    assert (answer["firing"], answer["resolved"]) == ([signal("b")], [signal("c", "resolved")])
    assert (answer["followed"], answer["firing_count"]) == (True, 2)
    assert [each["id"] for each in served.get("/api/signals", key="")[1]["firing"]] == ["a"]


def test_a_late_follower_knows_what_was_committed_and_gives_it_up_with_the_topic(kafka):
    topic = kafka.topic(2)
    producer = kafka.producer(transactional_id=kafka.name())
    producer.begin_transaction()
    for each in (signal("a"), signal("b"), signal("b", "resolved")):
        producer.produce(topic, encoded(each), "k")
    producer.commit_transaction()
    producer.begin_transaction()
    for each in (signal("a", "resolved"), signal("c")):
        producer.produce(topic, encoded(each), "k")
    producer.flush()
    producer.abort_transaction()
    board = asyncio.run(SignalFollower(kafka.settings(), topic).catch_up())
    assert (ids(board.firing()), ids(board.resolved())) == (["a"], ["b"])

    async def follow(follower):
        read = []
        async with asyncio.timeout(120), aclosing(follower.follow()) as turns:
            while follower.reader.why_not_live:
                read += await anext(turns)
            delete_topic(kafka, topic)
            while follower.signals.firing():
                await anext(turns)
        return [each.id for each in read]

    assert asyncio.run(follow(SignalFollower(kafka.settings(), topic))) == ["a", "b", "b"]


def test_the_feed_follows_whichever_topic_the_app_has_now(kafka, monkeypatch):
    monkeypatch.setattr(signal_feed, "LOOK_SECONDS", 0.05)
    topics = {name: kafka.topic() for name in "ab"}
    for name, topic in topics.items():
        kafka.produce(topic, [("k", signal(name))])
    sources, stored = Sources(Tables()), [""]

    async def find_topic():
        return stored[-1]

    def firing():
        return sources.signals and ids(sources.signals.firing())

    async def switch():
        feed = signal_feed.SignalFeed(kafka.settings(), sources, find_topic)
        assert "looking for" in sources.signals_trouble()
        loops = asyncio.gather(feed.watch_topic(), feed.follow())
        for name in ("", "a", "b", ""):
            stored.append(topics.get(name, ""))
            expected = [name] if name else None
            await until(lambda: firing() == expected and not sources.signals_trouble())  # noqa: B023
        loops.cancel()
        with suppress(asyncio.CancelledError):
            await loops

    asyncio.run(switch())
