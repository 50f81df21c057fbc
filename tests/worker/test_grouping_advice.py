"""What the router makes of the grouping that it is given, and what it says in the log."""

import json

import pytest

from stream_miner.decoding.records import Event
from stream_miner.errors import InputError
from stream_miner.monitoring.metrics import WorkerMetrics
from stream_miner.settings.grouping import GroupingSettings
from stream_miner.settings.mapping import MappingSettings
from stream_miner.worker.route.router import Router
from stream_miner.worker.route.watch import MappingWatch


def line(n, **more):
    return Event(None, json.dumps({"order": n // 4, "n": n, "sku": n % 7, **more}).encode())


def route(make, **options):
    """Four thousand events over 400 seconds."""
    now, metrics = 0, WorkerMetrics()
    router = Router(MappingSettings(**options), 10_000, 100, watch=MappingWatch(lambda: now))
    for now in range(400):
        router.route([[make(10 * now + n) for n in range(10)]]).tally(metrics)


def test_the_stored_grouping_replaces_the_workers_own():
    router = Router(MappingSettings(items="sku", basket="absent"), 10_000, 9)
    assert router.route([[line(1)]]).rejects[0][1] == "no_basket"
    assert router.route([[line(1)]], grouping=GroupingSettings()).baskets.labels is None
    (label,) = router.route([[line(1)]], grouping=GroupingSettings(id="n")).baskets.labels
    assert label["id_low"]
    assert not label["basket_low"]


def test_order_lines_are_named_until_they_are_grouped(caplog):
    route(line, items="sku", basket="order", id="n")
    assert caplog.messages == []
    route(line, items="sku")
    single_items, proposal = caplog.messages
    assert "--basket-gap" in single_items
    assert proposal.endswith("give --basket order.")


def test_a_run_of_bad_events_ends_with_the_proposal():
    with pytest.raises(InputError, match="give --basket order --items sku"):
        Router(MappingSettings(), 10_000, 100).route([list(map(line, range(100)))])


def test_withdrawals_do_not_hide_a_run_of_bad_events():
    router = Router(MappingSettings(id="n", delete_when="sku == `0`"), 10_000, 50)
    with pytest.raises(InputError, match="50 events in a row"):
        router.route([list(map(line, range(100)))])


@pytest.mark.parametrize(
    ("make", "options", "warning"),
    [
        (line, {"key": "order"}, "unique per basket"),
        (line, {"where": "absent"}, "single quotes"),
        (
            lambda n: line(n, shop="a") if n % 9 else line(n),
            {"key": "shop", "delete_when": "!shop"},
            "--key finds nothing in some deletes",
        ),
    ],
)
def test_a_mistake_with_grouping_is_named_once(caplog, make, options, warning):
    route(make, items="sku", basket="order", id="n", **options)
    (message,) = caplog.messages
    assert warning in message
