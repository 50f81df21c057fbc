"""A view of a real app: where it finds the signals, and what a reset leaves of the tables."""

import asyncio

import pytest

from stream_miner.view import Follower
from tests.broker.client import wait_for
from tests.view.programs import address_of, started
from tests.view.served import get
from tests.view.test_following import delete_topic
from tests.worker.support import App

EVENTS = [(key, ["p", "q"]) for key in ("", "a", "bb", "ünï:1")] * 56 + [("a", ["new"])] * 8


@pytest.fixture
def app(kafka, tmp_path):
    """Its worker has stopped, after publishing four tables and a signal."""
    with App(kafka, tmp_path) as app:
        app.send(EVENTS)
        worker = app.start("--window", 64, "--min-count", 2, "--signals-topic", kafka.name())
        app.settles(64)
        worker.stop()
        yield app


def test_a_view_finds_the_apps_signals_and_a_reset_leaves_it_no_table_and_none_firing(app):
    with started("view", *app.flags(), "--start", "beginning", "--port", 0) as view:
        address = address_of(view)

        def counts():
            keys, signals = get(address, "/api/keys")[1], get(address, "/api/signals")[1]
            return keys["matches"], signals["firing_count"]

        wait_for(lambda: counts() == (4, 1), "the tables and the signal")
        assert get(address, "/api/signals")[1]["firing"][0]["items"] == ["new"]
        app.report("reset", "--yes")
        wait_for(lambda: counts() == (0, 0), "them to go")
        assert "dropped, forgotten or reset" in get(address, "/api/keys")[1]["advice"]


def test_a_reset_drops_the_tables_even_if_the_snapshots_are_lost(kafka, app):
    delete_topic(kafka, app.settings.snapshots)
    app.report("reset", "--yes")
    follower = Follower(kafka.settings(), app.output)
    assert (len(asyncio.run(follower.catch_up())), follower.reader.bad_messages) == (0, 0)
    assert follower.messages >= 8
