"""`batch --suggestions-topic` on real Kafka, read as a sink would apply it."""

import asyncio
import json
from contextlib import closing

import pytest

from batch import suggest
from batch.worker import running, suggesting
from batch.worker.running import run_once
from batch.worker.suggesting import SuggestionsWanted
from stream_miner.errors import InputError
from stream_miner.events import parts
from stream_miner.events.database_text import database_text
from stream_miner.kafka import clients, suggestions_topic, topics
from stream_miner.kafka.runtime.transaction import Transactor
from stream_miner.monitoring.metrics import BatchMetrics
from stream_miner.settings.batch_worker import ResultSettings, RoundSettings
from stream_miner.tools.operating.stored_keys import partition_of
from tests.batch.suggestion_model import check_rows
from tests.batch_worker.apps import App, random_baskets, snapshot_of
from tests.batch_worker.test_live import WINDOW, start_batch
from tests.broker.client import wait_for
from tests.support import run
from tests.worker import support

COMPACT = {"cleanup.policy": "compact"}


def applied(records):
    """{(key, item, rank): row}, after upserts and deletes by the bytes of the record's key."""
    newest = {record.key(): record.value() for record in records}
    rows = {}
    for place, value in newest.items():
        if value is not None:
            place, row = json.loads(place), json.loads(value)
            assert place == {name: row[name] for name in ("key", "item", "rank")}
            rows[tuple(place.values())] = row
    return rows


def rows_for(windows, partners=20):
    return {
        (key, row.item, row.rank): row._replace(key=key)._asdict()
        for key, baskets in windows.items()
        for row in suggest(baskets, partners=partners)
    }


class Shop(App):
    """Each call of `once` is a batch worker that has just started."""

    def __init__(self, kafka):
        super().__init__(kafka)
        self.topic, self.windows = kafka.name("suggestions"), {}

    def put(self, key, baskets):
        self.windows[key] = baskets
        self.store(snapshot_of(key, baskets, min_count=1000), partition_of(key, 2))

    def drop(self, key):
        del self.windows[key]
        self.send(parts.tombstones(key, 1), partition_of(key, 2))

    def once(self, partners=20, all_keys=False):
        settings, pace = ResultSettings(max_rules=0), RoundSettings(all_keys=all_keys)
        wanted = SuggestionsWanted(self.topic, partners)
        asyncio.run(run_once(self.kafka.settings(app=self.name), settings, pace, wanted))
        return self.kafka.read(self.topic)

    def once_changes_only(self, partners=20):
        """Run, and check that exactly the rows that differ were sent."""
        before = self.kafka.read(self.topic) if self.kafka.partitions(self.topic) else []
        after = self.once(partners)
        old, new = applied(before), applied(after)
        assert new == rows_for(self.windows, partners)
        changed = [place for place in old.keys() | new.keys() if old.get(place) != new.get(place)]
        assert len(after) - len(before) == len(changed)
        return len(changed)


@pytest.fixture
def shop(kafka):
    shop = Shop(kafka)
    for seed, key in enumerate(["", "north", "south", "west"]):
        shop.put(key, [*random_baskets(seed), list("abcdefg")])
    assert {partition_of(key, 2) for key in shop.windows} == {0, 1}
    return shop


@pytest.mark.parametrize("partitions", [None, 3])
def test_only_changes_are_sent_through_restarts_drops_and_fewer_partners(shop, partitions):
    if partitions:
        shop.kafka.topic(partitions, COMPACT, shop.topic)
    assert shop.once_changes_only() == 4 * 7 * 6
    rows = applied(shop.kafka.read(shop.topic)).values()
    check_rows([row for row in rows if row["key"] == "north"], shop.windows["north"])
    assert shop.results()["key=north"]["itemsets"] == []
    results = sorted(shop.records())  # partitions are read in any order
    assert shop.once_changes_only() == 0 and sorted(shop.records()) == results

    shop.put("north", [*shop.windows["north"], ["a", "new"]])
    assert 0 < shop.once_changes_only() < 7 * 6 / 2
    shop.put("", [[item for item in basket if item != "c"] for basket in shop.windows[""]])
    shop.put("west", [["alone"]])
    shop.drop("south")
    shop.once_changes_only()
    assert shop.once_changes_only(partners=2) == 6 * 3 + 7 * 4 + 1


def test_a_crash_between_transactions_is_mended(shop, monkeypatch):
    shop.once()
    commit, sent = Transactor.commit, []

    async def crashing(transactor, writes):
        sent.extend(where for where in writes if where.topic == shop.topic)
        if len(sent) == 3:
            await transactor.begin()
            await transactor.delivered(await transactor.send(writes))
            await transactor.producer.abort_transaction()
            raise MemoryError
        await commit(transactor, writes)

    monkeypatch.setattr(suggestions_topic, "_ROWS_IN_A_TRANSACTION", 5)
    monkeypatch.setattr(Transactor, "commit", crashing)
    with pytest.raises(MemoryError):
        shop.once(partners=1)
    monkeypatch.undo()
    assert shop.once_changes_only(partners=1) == 4 * 7 * 5 - 10


def test_forgetting_deletes_one_keys_rows_however_it_is_spelt(shop):
    odd = "nul\0" + "é" * 400
    shop.put(odd, [["x" * 200, "a\0b"], ["x" * 200, 'q"\\']])
    rows = applied(shop.once(all_keys=True))
    assert rows[database_text(odd), "x" * 200, 1]["suggestion"] == database_text("a\0b")
    assert applied(shop.once()) == rows

    async def forget(key):
        kafka, name = (
            shop.kafka.settings(app=shop.name),
            f"{shop.name}-batch-{partition_of(key, 2)}",
        )
        transactor = await Transactor.start(kafka, name, 60, 2**18)
        try:
            result = json.dumps(shop.results()[f"key={key}"]).encode()
            return await suggestions_topic.delete_suggestions(kafka, transactor, key, result)
        finally:
            await transactor.close()

    assert asyncio.run(forget(odd)) == shop.topic
    del shop.windows[odd]
    assert applied(shop.kafka.read(shop.topic)) == rows_for(shop.windows)


def test_a_topic_that_is_deleted_under_a_running_batch_worker_is_filled_again(shop):
    kafka, wanted = shop.kafka.settings(app=shop.name), SuggestionsWanted(shop.topic, 20)
    metrics = BatchMetrics()

    async def two_rounds():
        async with running._rounds(
            kafka, ResultSettings(), RoundSettings(), metrics, wanted
        ) as made:
            rounds, _ = made
            for number in (0, 1):
                await rounds.update(number)
            async with clients.running(clients.start_admin(kafka)) as admin:
                await topics.delete(admin, [shop.topic])
            for number in (0, 1):
                assert not await running._updated(rounds, number, metrics)
                assert any([await running._updated(rounds, number, metrics) for _ in range(3)])

    asyncio.run(two_rounds())
    assert applied(shop.kafka.read(shop.topic)) == rows_for(shop.windows)


def test_a_key_with_very_many_items_gets_fewer_partners_and_says_so(shop, monkeypatch):
    monkeypatch.setattr(suggesting, "MOST_ROWS_OF_A_KEY", 21)
    assert applied(shop.once()) == rows_for(shop.windows, partners=3)
    stamp = shop.results()["key=north"]["suggestions"]
    assert (stamp["topic"], stamp["partners"], stamp["rows"]) == (shop.topic, 3, 21)


def test_a_topic_that_is_not_ours_is_refused_and_left_alone(shop, kafka):
    records = len(shop.once())
    other = Shop(kafka)
    other.topic = shop.topic
    with pytest.raises(InputError, match=f"holds records of the app '{shop.name}'"):
        other.once()
    assert len(kafka.read(shop.topic)) == records

    kafka.add_partitions(shop.topic, 7)
    with pytest.raises(InputError, match="more partitions"):
        shop.once()

    shop.topic = kafka.topic(1, COMPACT)
    kafka.produce(shop.topic, [('{"key":"north","items":["a"]}', {"count": 1})])
    with pytest.raises(InputError, match="records of another program"):
        shop.once()
    shop.topic = kafka.topic(1)
    with pytest.raises(InputError, match=r"set cleanup\.policy=compact"):
        shop.once()
    finished = run("batch", "--once", *shop.flags, "--suggestions-topic", f"{shop.name}-results")
    assert finished.returncode == 2 and "keeps other things" in finished.stderr


def test_rows_follow_a_real_worker_and_a_killed_batch_worker(kafka, tmp_path):
    topic = kafka.name("suggestions")

    def settle(update=lambda: None):
        windows = {}
        for key, items in app.events:
            windows[key] = [*windows.get(key, []), items][-50:]
        expected = rows_for(windows, partners=3)

        def is_right():
            update()
            return kafka.partitions(topic) and applied(kafka.read(topic)) == expected

        wait_for(is_right, "the rows of the windows", seconds=240)

    with closing(support.App(kafka, tmp_path)) as app:
        app.start(*WINDOW)
        flags = "--suggestions-topic", topic, "--partners", "3"
        batch = start_batch(app, tmp_path, *flags)
        app.send(support.random_events(1, 300))
        settle()
        app.send(support.random_events(2, 300))
        batch.kill()
        app.send(support.random_events(3, 100))
        settle(lambda: run("batch", "--once", *app.flags(), *flags))
