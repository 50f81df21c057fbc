"""Signals on the page."""

import time

import pytest
from playwright.sync_api import expect

from tests.view.streams import message, signal


def test_firing_signals_of_every_key_lead_and_are_followed_by_the_resolved(served, page):
    summary, rows = page.locator("#signal-summary"), page.locator("#signals li")
    served.fold(message({("p", "q"): 5}), message({("r", "s"): 5}, key="other"))
    expect(summary).to_contain_text("off: give the worker --signals-topic")
    served.fold_signals()
    expect(summary).to_have_text("none is reported as firing")
    served.fold_signals(signal("a"), signal("b", key="other"), signal("a", "resolved"))
    expect(summary).to_have_text("1 firing")
    expect(page).to_have_title("(1 firing) stream-miner")
    expect(rows.locator(".state")).to_have_text(["Firing", "Resolved"])
    expect(rows.locator("p")).to_have_text(
        [
            "level=error is up with service=cart + version=9.0 in other",
            "level=error was up with service=cart + version=9.0 in k",
        ]
    )
    expect(rows.locator("p + small")).to_have_text(
        [
            "Fired at 1 Mar 2024, 10:05:00 with 30.0% (90 of 300 baskets): 30.0× the usual 1.0%.",  # noqa: RUF001
            "Recovered at 1 Mar 2024, 10:08:00, after 3 min: "
            "1.0% (3 of 300 baskets), against the usual 1.0%.",
        ]
    )
    line = rows.first.locator("polyline").get_attribute("points").split()[1:]
    heights = [1 - float(point.split(",")[1]) / 36 for point in line]
    assert heights == pytest.approx([count / 90 for count in (3, 2, 3, 40, 90)])
    assert rows.first.bounding_box()["y"] < page.locator("#table-panel").bounding_box()["y"]
    rows.first.locator(".key").click()
    expect(page.locator("#itemsets .items")).to_have_text(["rs"])


def test_each_kind_of_signal_has_true_words_and_names_stay_text(served, page):
    untimed = [{"seq": seq, "time": None, "count": 0, "of": of} for seq, of in [(1, 0), (2, 5)]]
    served.fold_signals(
        signal("a", "resolved", reason="dropped", evidence=[]),
        signal("b", "resolved", reason="accepted"),
        signal("c", items=[], baseline_rate=0),
        signal("d", key="<u>", items=["<b>x</b>"], target=None, time=None, evidence=untimed),
    )
    expect(page.locator("#signals li")).to_contain_text(
        [
            "<b>x</b> is more common in <u>Fired at event 5,000",
            "level=error is up across all baskets in k",
            "Did not recover. Taken as the new normal",
            "Not known to have recovered",
        ]
    )
    expect(page.locator("#signals")).not_to_contain_text("NaN")
    expect(page.locator("b, u")).to_have_count(0)


def test_signals_that_may_be_stale_are_not_said_to_fire_or_to_be_absent(served, page):
    served.signals_trouble = "catching up"
    served.fold_signals()
    expect(page.locator("#signal-summary")).to_have_text("not live: catching up")
    served.fold_signals(signal())
    expect(page.locator(".state")).to_have_text("Was firing")
    served.signals_trouble = None
    expect(page.locator(".state")).to_have_text("Firing")
    served.stop()
    expect(page.locator(".state")).to_have_text("Was firing")


def test_the_signals_are_doubted_while_no_table_changes(served, page):
    silence = page.locator("#signal-silence")
    served.fold_signals()
    served.fold(message({("p", "q"): 5}), published=time.time() - 3600)
    expect(silence).to_contain_text("the worker may be down")
    served.fold(message({("p", "q"): 5}, key="other"))
    expect(silence).to_be_empty()
