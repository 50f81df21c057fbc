"""The page shows no stale or unknown figure as a live fact."""

import re
import time

from playwright.sync_api import expect

from tests import naive
from tests.view.streams import message

TABLE = naive.table_of("p:40 pq:30 t:20 tu:8")


def pairs(count, shift=0):
    """A table of so many rows, whose order turns with `shift`."""
    return {("x", f"y{n}"): 1 + (n + shift) % count for n in range(count)}


def test_a_paused_page_shows_one_table_whatever_is_clicked(served, page):
    rows, tables = page.locator("#itemsets .items"), [pairs(40, 7 * step) for step in range(4)]
    served.fold(message(tables[0], seq=1))
    expect(page.locator("#seq")).to_have_text("1")
    page.locator("#pause").click()
    expect(page.locator("#status")).to_have_text("Paused")
    for step, (first, last) in enumerate([(39, 23), (22, 6), (5, 0)], 1):
        expect(rows).to_have_text([f"xy{n}" for n in range(first, last - 1, -1)])
        served.fold(message(tables[step], seq=1 + step))
        page.locator("#next").click(force=True)
    page.locator("#itemsets [data-item=y5]").click()
    expect(page.locator("#cart-count")).to_contain_text("in 6 baskets")
    expect(page.locator("#seq")).to_have_text("1")
    page.locator("#pause").click()
    expect(page.locator("#cart-count")).to_contain_text("in 27 baskets")
    expect(page.locator("#status")).to_have_text("Live")


def test_a_pause_that_the_server_has_given_up_does_not_move_on(served, page):
    served.fold(message(pairs(40)))
    expect(page.locator("#status")).to_have_text("Live")
    page.locator("#pause").click()
    expect(page.locator("#status")).to_have_text("Paused")
    for _ in range(40):
        served.get("/api/copy", key="k")
    page.locator("#next").click()
    expect(page.locator("#notice")).to_contain_text("Press Resume")
    expect(page.locator("#itemsets tr")).to_have_count(0)


def test_a_table_that_has_long_stood_still_is_quiet_and_not_live(served, page):
    served.fold(message(TABLE), published=time.time() - 3.5 * 3600)
    expect(page.locator("#status")).to_have_text("Quiet")
    expect(page.locator("#changed")).to_have_text(re.compile(r"last change .*\d:\d\d, 3 h ago"))
    served.fold(message(TABLE))
    expect(page.locator("#status")).to_have_text("Live")
    served.trouble = "catching up"
    expect(page.locator("#status")).to_have_text("Catching up")
    expect(page.locator("#panels")).to_have_class("stale")


def test_a_server_that_hangs_is_not_live(served, page):
    served.fold(message(TABLE))
    expect(page.locator("#status")).to_have_text("Live")
    page.route("**/api/**", lambda _: None)
    expect(page.locator("#status")).to_have_text(re.compile("Out of date|Offline"))
    expect(page.locator("#panels")).to_have_class("stale")


def test_offline_the_old_rows_stay_only_under_the_question_that_they_answer(served, visit):
    served.fold(message(TABLE), message(pairs(3), key="other"))
    changes = [
        lambda page: page.locator("#key").select_option("other"),
        lambda page: page.locator("#search").fill("t"),
        lambda page: page.locator("#cart [data-item=p]").click(),
    ]
    pages = [visit(served.address, "key=k&item=p") for _ in changes]
    for page in pages:
        expect(page.locator("#suggestions .item")).to_have_text(["q"])
    served.stop()
    for page, change in zip(pages, changes, strict=True):
        expect(page.locator("#status")).to_have_text("Offline")
        expect(page.locator("#itemsets .items")).to_have_text(["pq", "tu"])
        change(page)
        expect(page.locator("#itemsets tr, #suggestions tr, #nodes g")).to_have_count(0)
        expect(page.locator("#total")).not_to_contain_text("4")


def test_a_key_that_is_unknown_or_goes_shows_no_table_and_says_what_to_do(served, visit):
    served.fold(message(TABLE, key="other"))
    page = visit(served.address, "key=k")
    expect(page.locator("#notice")).to_contain_text("No table has the key “k”. Check its spelling")
    served.fold(message(TABLE))
    expect(page.locator("#itemsets tr")).to_have_count(2)
    served.fold(message({}, size=0))
    expect(page.locator("#notice")).to_contain_text("No table has the key")
    expect(page.locator("#itemsets tr, #nodes g")).to_have_count(0)


def test_a_limited_an_empty_and_a_filtered_table_each_give_their_cause(served, page):
    served.fold(message(TABLE, limited=True, min_count=8))
    expect(page.locator("#notice")).to_contain_text(re.compile("fewer than 8 .*--max-itemsets"))
    expect(page.locator("#no-rising")).to_contain_text("Not known: the view has seen no earlier")
    page.locator("#search").fill("nothing")
    expect(page.locator("#no-itemsets")).to_contain_text("None of the table's 4 itemsets")
    served.fold(message({}, min_count=8))
    expect(page.locator("#no-itemsets")).to_contain_text("8 or more of the window's 100 baskets")


def test_a_table_that_was_joined_late_does_not_call_an_unseen_item_rare(served, visit):
    before, after = naive.table_of("p:60 t:20"), naive.table_of("p:60 t:21")
    served.fold(message(after, before, min_count=2))
    page = visit(served.address, "item=p")
    expect(page.locator("#cart-count")).to_have_text("the count of this cart is not known yet")
    for panel in ("itemsets", "graph", "suggestions", "rising", "turnover"):
        expect(page.locator(f"#no-{panel}")).to_contain_text("Not known: the table is incomplete")
    served.fold(message(after, min_count=2))
    expect(page.locator("#cart-count")).to_contain_text("in 60 baskets")


def test_the_growth_of_what_was_not_frequent_is_shown_as_a_lower_bound(served, page):
    before, after = naive.table_of("pq:30"), naive.table_of("pq:30 tu:40")
    served.fold(message(before, seq=100, min_count=5), message(after, before, seq=200, min_count=5))
    expect(page.locator("#rising td:last-child")).to_have_text(["≥ 10.0×"])  # noqa: RUF001


def test_only_a_count_that_fell_is_shown_as_a_fall(served, page):
    before, after = naive.table_of("pq:50 st:30 uv:6"), naive.table_of("pqr:60")
    served.fold(message(before, seq=100, min_count=5), message(after, before, seq=200, min_count=9))
    expect(page.locator("#turnover tr")).to_have_text(
        [
            "pqr< 5 → 60",
            "st30 → < 9",
            "pqnow only with more items50 → 60",
            "uvthe least count moved6 → < 9",
        ]
    )
    expect(page.locator(".went .items")).to_have_text(["st"])


def test_a_table_that_shrinks_under_the_last_page_shows_its_new_last_page(served, page):
    served.fold(message(pairs(40)))
    for shown in ("17 of 40", "34 of 40"):
        expect(page.locator("#range")).to_contain_text(shown)
        page.locator("#next").click()
    expect(page.locator("#range")).to_contain_text("40 of 40")
    served.fold(message(pairs(20)))
    expect(page.locator("#itemsets .items")).to_have_text(["xy2", "xy1", "xy0"])
