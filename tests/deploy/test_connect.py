"""The files of deploy/connect/, on real Kafka Connect and PostgreSQL."""

import json
import random
import string
from collections import defaultdict
from itertools import product

import pytest

import batch
from stream_miner.events.database_text import database_text
from tests.broker.connect import Connect
from tests.broker.postgres import DATABASE, USER, Postgres
from tests.deploy.tools import DEPLOY
from tests.worker.rows import expected_rows
from tests.worker.support import App, random_events

pytestmark = pytest.mark.timeout(900)


def incompressible(rng, size):
    """PostgreSQL compresses a primary key before it finds it too long."""
    return "".join(rng.choices(string.ascii_letters, k=size))


def awkward_events():
    rng = random.Random(0)
    longest_key, many = incompressible(rng, 1000), [incompressible(rng, 20) for _ in range(200)]
    short_names = list(string.ascii_letters + string.digits) + [chr(0x400 + n) for n in range(100)]
    quoted = ["NULL", "a,b", "{x}", 'say "hi"', "back\\slash", "it's", "nul\0here", "\N{BAGEL}"]
    return [(longest_key, many), (longest_key, short_names[:160]), ("nul\0key", quoted)] * 2


class Shop:
    """An app whose rows and suggestions go to PostgreSQL."""

    def __init__(self, app, connect, database):
        self.app, self.connect, self.database = app, connect, database
        self.topics = {table: app.kafka.name(table) for table in ("itemsets", "suggestions")}

    def start_worker(self, window, revision=0):
        self.window = window
        options = ["--window", window, "--min-count", 2, "--revision", revision]
        return self.app.start(*options, "--rows-topic", self.topics["itemsets"])

    def start_sink(self, table):
        config = json.loads((DEPLOY / f"connect/{table}.json").read_text())
        config["topics"] = self.topics[table]
        config["connection.url"] = f"jdbc:postgresql://127.0.0.1:{self.database.port}/{DATABASE}"
        self.connect.add(table, config | {"connection.username": USER})

    def await_table(self, table, found, expected):
        def equal():
            self.connect.require_running(table)
            return found(self.database.rows(f"SELECT * FROM {table}")) == expected

        self.app.until(equal, f"the table {table}")

    def await_itemsets(self):
        expected = {
            (database_text(key), tuple(sorted(map(database_text, items))), len(items), count)
            for (key, items), count in expected_rows(self.app.events, self.window).items()
        }

        def found(rows):
            return {(r["key"], tuple(r["items"]), r["length"], r["count"]) for r in rows}

        self.await_table("itemsets", found, expected)

    def suggest(self, worker):
        """Returns what the library makes of each key's window."""
        worker.stop()  # which snapshots every key
        topic = self.topics["suggestions"]
        self.app.report("batch", "--once", "--suggestions-topic", topic, "--partners", 3)
        windows = defaultdict(list)
        for key, basket in self.app.events:
            windows[key] = [*windows[key], basket][-self.window :]
        return {key: batch.suggest(baskets, partners=3) for key, baskets in windows.items()}

    def await_suggestions(self, by_key):
        names = ("key", "item", "suggestion")
        expected = {
            row._replace(**{name: database_text(getattr(row, name)) for name in names})
            for key, rows in by_key.items()
            for row in (row._replace(key=key) for row in rows)
        }
        self.await_table(
            "suggestions", lambda rows: {batch.SuggestionRow(**row) for row in rows}, expected
        )

    def goes_with(self, key, cart):
        rows = self.database.rows(f"SELECT * FROM goes_with('{key}', ARRAY{cart}::text[], 4)")
        return [batch.CartSuggestion(**row) for row in rows]

    def forget(self, key):
        self.app.report("forget", key, "--yes")
        self.app.events = [event for event in self.app.events if event[0] != key]


@pytest.fixture
def shop(kafka, tmp_path):
    connect = Connect(tmp_path / "connect", kafka.address, ["debezium-jdbc"])
    with connect, Postgres() as database, App(kafka, tmp_path) as app:
        database.run((DEPLOY / "connect/postgres.sql").read_text())
        yield Shop(app, connect, database)


def write_an_aborted_row(kafka, topic):
    producer = kafka.producer(transactional_id=kafka.name())
    producer.begin_transaction()
    row = {"key": "a", "items": ["aborted"]}
    for partition in (0, 1):
        value = json.dumps({**row, "length": 1, "count": 1})
        producer.produce(topic, value, json.dumps(row), partition)
    assert producer.flush(120) == 0
    producer.abort_transaction(120)


def test_postgresql_holds_the_tables_and_the_suggestions_after_faults(shop, kafka):
    app, worker = shop.app, shop.start_worker(window=30)
    app.send(random_events(0, 200) + awkward_events())
    app.settles(30)
    shop.start_sink("itemsets")
    shop.await_itemsets()

    write_an_aborted_row(kafka, shop.topics["itemsets"])
    for seed in range(1, 6):
        app.send(random_events(seed, 100))
    worker.kill()
    app.send(random_events(6, 100))
    worker = shop.start_worker(window=20, revision=1)
    shop.await_itemsets()

    shop.connect.rewind("itemsets", lambda: shop.database.run("TRUNCATE itemsets"))
    shop.await_itemsets()
    with_p = sum("p" in basket for basket in [b for key, b in app.events if key == "a"][-20:])
    count = "SELECT max(count) FROM itemsets WHERE key = 'a' AND items @> ARRAY['p']"
    assert int(shop.database.run(count)) == with_p

    by_key = shop.suggest(worker)
    shop.start_worker(window=20, revision=1)
    shop.start_sink("suggestions")
    shop.await_suggestions(by_key)
    for key, cart in product("aç", (["p"], ["t", "q"], ["p", "r", "r", "v", "unknown"])):
        assert shop.goes_with(key, cart) == by_key[key].for_cart(cart, limit=4) != []

    shop.forget("b")
    del by_key["b"]
    shop.await_itemsets()
    shop.await_suggestions(by_key)
