"""The page in headless Chromium."""

from playwright.sync_api import expect

from tests import naive
from tests.view.streams import message

BEFORE = naive.table_of("p:40 q:20 pq:10 r:30 rs:12")
AFTER = naive.table_of("p:40 pq:30 t:20 tu:8")


def test_itemsets_come_and_go_without_a_reload(served, page):
    expect(page.locator("#status")).to_have_text("Waiting")
    served.fold(message(BEFORE, seq=100, min_count=5))
    expect(page.locator("#itemsets .items")).to_have_text(["rs", "pq"])
    served.fold(message(AFTER, BEFORE, seq=200, min_count=5))
    expect(page.locator("#itemsets .items")).to_have_text(["pq", "tu"])
    expect(page.locator(".came .items")).to_have_text(["tu"])
    expect(page.locator(".went .items")).to_have_text(["rs"])
    expect(page.locator("#rising td:last-child")).to_have_text(["3.0×"])  # noqa: RUF001
    expect(page.locator("#itemsets polyline")).to_have_count(2)
    expect(page.locator("#turnover td:last-child")).to_have_text(["< 5 → 8", "12 → < 5"])
    expect(page.locator("#nodes text")).to_have_text(["p", "q", "t", "u"])
    expect(page.locator("#status")).to_have_text("Live")
    served.stop()
    expect(page.locator("#status")).to_have_text("Offline")


def test_a_cart_is_typed_or_clicked_and_survives_a_reload(served, page):
    served.fold(message(AFTER))
    page.locator("#cart-input").fill("p")
    page.keyboard.press("Enter")
    expect(page.locator("#suggestions .item")).to_have_text(["q"])
    expect(page.locator("#suggestions")).to_contain_text("75.0%")
    expect(page.locator("#cart-count")).to_contain_text("in 40 baskets")
    page.locator("#nodes [data-item=u] circle").click()
    page.reload()
    expect(page.locator("#suggestions .item")).to_have_text(["q", "t"])
    page.locator("#cart [data-item=p]").click()
    expect(page.locator("#suggestions .item")).to_have_text(["t"])


def test_picking_a_key_searching_and_paging(served, page):
    many = {("x", f"y{count}"): count for count in range(1, 41)}
    served.fold(message(AFTER, key=""), message(many, key="many"), message(AFTER, BEFORE, key="z"))
    expect(page.locator("#key option")).to_have_text(["(no key)", "many", "z"])
    page.locator("#key").select_option("many")
    expect(page.locator("#range")).to_contain_text("17 of 40")
    page.locator("#next").click()
    expect(page.locator("#itemsets .items").first).to_have_text("xy23")
    page.locator("#search").fill("Y4")
    expect(page.locator("#itemsets .items")).to_have_text(["xy40", "xy4"])
    page.locator("#key").select_option("z")
    expect(page.locator("#status")).to_have_text("Incomplete")
    expect(page.locator("#notice")).to_contain_text("Only 3 of this table's 4")


def test_withheld_numbers_show_as_such_with_their_cause(served, page):
    served.fold(message(naive.table_of("pq:30"), filters={"min_length": 2}))
    expect(page.locator("#notice")).to_contain_text("withheld: the worker has --min-length 2")
    expect(page.locator("#itemsets td:last-child")).to_have_text(["?"])
    page.locator("#itemsets [data-item=p]").click()
    expect(page.locator("#cart-count")).to_contain_text("not known")
    expect(page.locator("#no-suggestions")).to_contain_text("--min-length 2")
    served.fold(message(naive.table_of("pq:30"), filters={"no_updates": True}))
    expect(page.locator("#itemsets td")).to_have_text(["pq", "", "?", "?", "?"])


def test_a_missing_topic_is_not_shown_as_live(served, page):
    served.trouble = "there is no topic patterns"
    expect(page.locator("#notice")).to_have_text("Not live: there is no topic patterns.")
    served.fold(message(AFTER))
    expect(page.locator("#status")).to_have_text("Out of date")


def test_names_stay_text(served, page):
    key, names = "<u>key</u>&x=1", ("<b>bold</b> & \"so\" 'on'", "<i>#?%20</i>")
    served.fold(message({names: 10}, key=key))
    expect(page.locator("#key option")).to_have_text([key])
    expect(page.locator("#itemsets .item")).to_have_text(list(names))
    page.locator("#itemsets .item").first.click()
    expect(page.locator("#cart .item")).to_have_text([names[0]])
    expect(page.locator("#suggestions .item")).to_have_text([names[1]])
    expect(page.locator("#nodes text").last).to_have_text(names[1])
    expect(page.locator("b, i, u")).to_have_count(0)
