"""The recipes of docs/recipes.md in which events make up baskets, run from the page."""

import json
import random
import re
import shlex
from collections import defaultdict
from contextlib import contextmanager

import pytest

from tests import naive
from tests.broker.connect import Connect
from tests.broker.postgres import DATABASE, USER, Postgres
from tests.support import ROOT, run
from tests.worker.support import App, folded

PAGE = (ROOT / "docs" / "recipes.md").read_text()

# What each recipe's events mean, worked out by hand.
BASKETS = {
    "Order lines": ["bread butter", "bread jam", "bread butter"],
    "A clickstream in sessions": ["/home /cart /pay", "/home /pay", "/home /cart"],
    "Alerts that fire together": ["DiskFull DbDown Api5xx", "Api5xx", "DbDown Api5xx"],
}


@pytest.fixture
def app(kafka, tmp_path):
    with App(kafka, tmp_path) as app:
        yield app


def blocks(recipe):
    section = PAGE.partition(f"\n## {recipe}\n")[2].partition("\n## ")[0]
    return re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)


def printed(*arguments, stdin):
    result = run(*arguments, "--min-count", 2, stdin=stdin)
    assert result.returncode == 0, result.stderr
    return list(map(json.loads, result.stdout.splitlines()))


def test_the_page_has_no_other_recipe():
    assert PAGE.count("```jsonl") == len(BASKETS)


@pytest.mark.parametrize("recipe", BASKETS)
def test_a_recipe_gives_the_table_on_the_page(recipe):
    events, options, shown = blocks(recipe)
    expected = naive.closed([basket.split() for basket in BASKETS[recipe]], 2)
    table = {frozenset(items): int(count) for count, *items in map(str.split, shown.splitlines())}
    assert table == {frozenset(items): count for items, count in expected.items()}
    mined = printed("mine", "-", *shlex.split(options), stdin=events)
    assert {frozenset(row["items"]): row["count"] for row in mined} == table
    replayed = printed("replay", "-", *shlex.split(options), "--slide", 1, stdin=events)
    assert list(folded(replayed).values()) == [expected]


def insertions(rng, orders, age="0 days"):
    values = (
        f"({order}, '{sku}', '{store_of(order)}', now() - interval '{age}')"
        for order in orders
        for sku in rng.choices("abcdefg", k=rng.randint(1, 5))
    )
    return f"INSERT INTO order_lines (order_id, sku, store, created_at) VALUES {', '.join(values)};"


def store_of(order):
    return ("north", "south")[order % 2]


def changes(rng, first_order):
    """Of every kind, to old orders too. A line that moves stays in its store, and its age."""

    def some():
        return f"id % 11 = {rng.randrange(11)}"

    return f"""
        {insertions(rng, range(first_order, first_order + 20))}
        UPDATE order_lines SET sku = '{rng.choice("abc")}' WHERE {some()};
        UPDATE order_lines SET order_id = order_id + 2 WHERE {some()} AND order_id > 100;
        UPDATE order_lines SET id = -id WHERE {some()};
        DELETE FROM order_lines WHERE {some()};
        DELETE FROM order_lines WHERE order_id = {first_order - 5};
        BEGIN; DELETE FROM order_lines; ROLLBACK;
    """


def tables_in(database, key):
    query = f"""
        SELECT {key} AS key, array_agg(DISTINCT sku) AS items FROM order_lines
        WHERE created_at > now() - interval '30 days' GROUP BY 1, order_id"""
    baskets = defaultdict(list)
    for row in database.rows(query):
        baskets[row["key"]].append(row["items"])
    return {key: naive.closed(own, 2) for key, own in baskets.items()}


@contextmanager
def debezium(kafka, folder, sql):
    """A database that has run some SQL before the page's connector starts, and the topic."""
    prefix = kafka.name("shop")
    topic = kafka.topic(3, name=f"{prefix}.public.order_lines")
    connect = Connect(folder / "connect", kafka.address, ["debezium-postgres"])
    with connect, Postgres() as database:
        database.run(sql)
        login = {"hostname": "127.0.0.1", "port": database.port, "user": USER, "password": "any"}
        config = dict(line.split("=") for line in blocks("Debezium")[1].splitlines())
        config |= {f"database.{name}": value for name, value in login.items()}
        connect.add("shop", config | {"database.dbname": DATABASE, "topic.prefix": prefix})
        yield database, topic


@pytest.mark.parametrize("key", ["''", "store"])
def test_debezium_leaves_the_table_of_the_sql_rows(app, tmp_path, key):
    sql, _, options, full_rows, by_store = blocks("Debezium")
    if key == "store":
        sql, options = sql + full_rows, options + by_store
    rng = random.Random(key)
    sql += insertions(rng, range(20), "90 days") + insertions(rng, range(101, 140), "1 day")

    def await_the_tables():
        expected = tables_in(database, key)
        app.until(lambda: folded(app.messages()) == expected, "the tables of the SQL rows")

    with debezium(app.kafka, tmp_path, sql) as (database, app.input):
        worker = app.start(*shlex.split(options), "--min-count", 2)
        await_the_tables()
        for first_order in (140, 160, 180):
            database.run(changes(rng, first_order))
            await_the_tables()
    dropped = {name for name, count in worker.metrics().items() if count and "dropped" in name}
    assert not [name for name in dropped if not re.search('"(late|tombstone)"', name)]
