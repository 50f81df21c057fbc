"""The page with a keyboard, on a phone, and after a slip in typing."""

import pytest
from playwright.sync_api import expect

from tests.view.streams import message, signal
from tests.view.test_page_truth import pairs

NAMES = ("WHITE HANGING HEART T-LIGHT HOLDER", "service=authentication", "strawberries")

BROKEN_WORDS = """() => [...document.querySelectorAll(".item, .name")].flatMap((chip) =>
  [...chip.textContent.matchAll(/\\w+/g)].filter((word) => {
    const range = new Range();
    range.setStart(chip.firstChild, word.index);
    range.setEnd(chip.firstChild, word.index + word[0].length);
    return range.getClientRects().length > 1;
  }).map(([word]) => word))"""


@pytest.mark.parametrize("width", [320, 375, 900])
def test_a_narrow_page_keeps_words_whole_and_does_not_scroll_sideways(served, visit, width):
    key, sizes = "a key with a long name " * 3, {"size": 9_000_000, "min_count": 90_000}
    before, after = {NAMES[1:]: 200_000}, {NAMES: 1_234_567, ("-" + "." * 200, "a"): 10**6}
    served.fold(message(before, key=key, seq=10**9, **sizes))
    served.fold(message(after, before, key=key, seq=2 * 10**9, **sizes))
    served.fold_signals(signal(key=key, items=NAMES))
    page = visit(served.address, "item=strawberries", width)
    expect(page.locator("#suggestions tr").first).to_be_visible()
    assert page.evaluate(BROKEN_WORDS) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_focus_stays_on_an_item_as_its_row_moves_and_near_it_when_that_goes(served, page):
    served.fold(message(pairs(10)))
    item = page.locator("#itemsets [data-item=y4]")
    item.focus()
    for shift in (5, 6):  # to the top, and then to the bottom
        served.fold(message(pairs(10, shift)))
        order = sorted(range(10), key=lambda n: -((n + shift) % 10))
        expect(page.locator("#itemsets .items")).to_have_text([f"xy{n}" for n in order])
        expect(item).to_be_focused()
    served.fold(message(pairs(3)))
    expect(item).to_have_count(0)
    expect(page.locator("#itemsets :focus")).to_have_count(1)


@pytest.mark.parametrize("width", [375, 1440])
def test_next_stays_under_the_pointer_and_keeps_the_focus(served, visit, width):
    table = pairs(20)
    served.fold(message(table))
    page = visit(served.address, width=width)
    expect(page.locator("#range")).to_contain_text("17 of 20")
    button = page.locator("#next")
    button.click()
    place = button.bounding_box()
    served.fold(message({**table, NAMES: 1}, limited=True, seq=10**12))
    served.fold_signals(signal())
    expect(page.locator("#range")).to_contain_text("21 of 21")
    expect(page.locator("#signals li")).to_have_count(1)
    assert button.bounding_box() == place
    expect(button).to_be_focused()


def test_enter_opens_the_key_that_was_typed(served, page):
    keys = [f"store-{n}" for n in range(150)] + ["Harbour", "old-town"]
    served.fold(*(message({("x", key): 5}, key=key) for key in keys))
    for typed, key in [
        ("store-1",) * 2,
        ("store-99",) * 2,
        ("harbour", "Harbour"),
        ("old", "old-town"),
    ]:
        page.locator("#key-search").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator("#itemsets .items")).to_have_text([f"x{key}"])
        expect(page.locator("#key")).to_have_value(key)
    page.locator("#key-search").fill("nowhere")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text("No table has the key “nowhere”")


def test_a_mistyped_item_is_offered_its_near_name(served, visit):
    served.fold(message({("basil", "pasta"): 30}, min_count=20))
    page = visit(served.address, "item=Pasta")
    expect(page.locator("#offers")).to_have_text("“Pasta” is not in the table. Did you mean pasta?")
    expect(page.locator("#cart-count")).to_be_empty()
    page.locator("#offers .item").click()
    expect(page.locator("#cart-count")).to_contain_text("in 30 baskets")
    expect(page.locator("#cart .item")).to_have_text(["pasta"])
