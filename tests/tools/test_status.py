"""`status`, and the other commands that find their way from --app alone."""

import time

from tests.support import run
from tests.worker import test_upgrade
from tests.worker.support import expected_tables

HOSTILE = "\x1b]0;owned\x07\x9b2J"
OPTIONS = [
    *("--window", "1h", "--time", "at", "--items", "items", "--where", "kind != 'test'"),
    *("--min-count", 3, "--max-itemsets", 4, "--max-basket-size", 6, "--min-length", 2),
]
DROPS = {"filtered": 3, "skipped": 1, "tombstone": 2, "bad_json": 1, "late": 4}


def send(app, key, baskets, age=0, **fields):
    at = time.time() - age
    app.kafka.produce(
        app.input, [(key, {"items": list(b), "at": at, **fields}, 0) for b in baskets]
    )


def send_drops(app):
    send(app, "shop", ["ab"] * 3, kind="test")
    send(app, "shop", ["abcdefg"])
    send(app, "shop", ["ab"] * 4, age=7200)
    app.kafka.produce(app.input, [("shop", None, 0), ("shop", None, 1), ("shop", "{", 1)])


def test_status_of_an_app_and_its_keys_with_workers_up_and_down(app):
    send(app, "shop", ["ab"] * 30)
    send(app, "dense", [set("abcdef") - {item} for item in "abcdef"] * 2)
    send(app, "rare", "abcda")
    send(app, "singles", "aaaa")
    send(app, HOSTILE, ["ab"])
    send_drops(app)
    worker = app.start(*OPTIONS)
    app.until(app.messages, "the first tables")
    status = app.await_status(
        lambda s: len(s["largest"]) == 5 and not s["lagging"] and s["dropped"] == DROPS, "all keys"
    )
    assert (status["workers"], status["keys"], status["output"]) == (1, 5, app.output)
    assert [each["partitions"] for each in status["members"]] == [[0, 1], [0, 1]]
    assert (status["settings"]["--window"], status["mappings"][0]["--time"]) == ("1h", "at")
    assert status["largest"][0] == {"key": "shop", "size": 30, "total": 1}
    assert [each["size"] for each in status["largest"]] == [30, 12, 5, 4, 1]
    assert (status["limited_keys"], status["limited"][0]["key"]) == (1, "dense")

    table = run("status", *app.flags(), "--format", "table").stdout
    assert "\\x1b]0;owned" in table and table.replace("\n", "").isprintable()

    # The snapshot has one basket, so this must come from the output.
    send(app, HOSTILE, ["ab"] * 6)
    app.until(lambda: app.messages() and app.status(HOSTILE)["size"] == 7, "the key to grow")
    key = app.status(HOSTILE)
    assert (key["total"], key["seq"], key["newer_events"], key["why_empty"]) == (1, 7, 0, None)

    worker.kill()
    send_drops(app)
    worker = app.start(*OPTIONS)
    twice = {reason: 2 * count for reason, count in DROPS.items()}
    app.await_status(lambda s: not s["lagging"] and s["dropped"]["late"] >= 8, "the second drops")
    worker.stop()

    send(app, "shop", ["ab"] * 5)
    hanging = app.kafka.producer(transactional_id=app.kafka.name(), transaction_timeout_ms=600_000)
    hanging.begin_transaction()
    for topic in (app.settings.progress, app.settings.snapshots, app.settings.routed):
        for partition in (0, 1):
            hanging.produce(topic, b"uncommitted", b"1:shop", partition)
    hanging.flush(60)
    status = app.status()
    assert (status["workers"], status["input_lag"], status["dropped"]) == (0, 5, twice)
    assert status["as_of"] and status["age_seconds"] >= 0
    assert "The commonest, 'a', is in 2" in app.status("rare")["why_empty"]
    assert "--min-length" in app.status("singles")["why_empty"]
    assert "--max-itemsets" in app.status("dense")["why_empty"]
    hanging.abort_transaction(60)

    rows = app.report("tail", "--table", "shop")
    assert [(row["items"], row["count"]) for row in rows] == [(["a", "b"], 30)]
    mistyped = run("status", *app.flags(), "Shops")
    assert mistyped.returncode == 2 and "Did you mean 'shop'?" in mistyped.stderr


def test_an_app_that_the_first_release_stored(app):
    names = {"app": app.settings.app, "input": app.input, "output": app.output}
    test_upgrade.write_stored_records(app.kafka, names)
    status, first_round = app.status(), test_upgrade.ROUNDS[0]
    assert (status["keys"], status["workers"], status["settings"]["--window"]) == (3, 0, 25)
    sizes = {each["key"]: (each["size"], each["total"]) for each in status["largest"]}
    assert sizes["north"] == (25, len(expected_tables(first_round, 25)["north"]))
    assert sizes.keys() == {"north", "süd", "wide"} and sizes["wide"][0] == 8
    key = app.status("süd")
    assert (key["seq"], key["newer_events"]) == (30, 11)
    refused = run("forget", *app.flags(), "north", "--yes")
    assert refused.returncode == 2 and "upgrade its workers" in refused.stderr

    app.kafka.admin.delete_topics([app.settings.routed])[app.settings.routed].result()
    broken = run("status", *app.flags())
    assert broken.returncode == 2 and f"no topic {app.settings.routed}" in broken.stderr


def test_an_app_that_does_not_exist_is_named_and_not_created(app):
    for command in ("status", "tail", "view"):
        done = run(command, *app.flags())
        assert done.returncode == 2
        assert f"no worker has started the app {app.settings.app}" in done.stderr
    assert not app.kafka.partitions(app.settings.progress)
