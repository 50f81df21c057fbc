"""A made-up chain of grocers, with lasting habits, passing crazes, and now and then a mishap."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Iterator
from datetime import UTC, datetime
from itertools import count, islice
from math import pi, sin

import msgspec

from stream_miner.settings.demo import SHOP_WINDOW, DemoSettings

STORES = ("harbour", "old-town", "station")

# Each item's chance of being in a basket for no particular reason.
STAPLES = {
    "carrier bag": 0.4,
    "milk": 0.12,
    "bananas": 0.1,
    "bread": 0.07,
    "eggs": 0.06,
    "apples": 0.05,
    "tomatoes": 0.03,
    "crisps": 0.02,
}
HABITS = {
    ("bread", "butter", "jam"): 0.11,
    ("coffee", "croissant", "milk"): 0.12,
    ("basil", "parmesan", "pasta", "tomatoes"): 0.09,
    ("brie", "crackers", "red wine"): 0.06,
    ("bananas", "granola", "yoghurt"): 0.07,
}
CRAZES = (
    ("buns", "charcoal", "ketchup", "sausages"),
    ("ginger", "honey", "lemons", "tissues"),
    ("cola", "crisps", "popcorn"),
    ("avocados", "limes", "salsa", "tortillas"),
    ("butter", "eggs", "flour", "sugar"),
    ("cream", "prosecco", "strawberries"),
)
CRAZE_PEAK = 0.24  # the share of baskets that follow a craze at its height
FAITHFULNESS = 0.85  # the chance of each item, in a basket that follows a habit or a craze

# The mishap, which a signal should name: for a while, one store's milk leaks in its carrier bags.
REFUND = "refund"
LEAKING = ("carrier bag", "milk")
USUAL_REFUNDS, MISHAP_REFUNDS = 0.01, 0.8  # the chance of a refund in a basket
MISHAP = range(3600, 7200)  # of a store's customers: 5 s to 20 s from the start, at the usual rate
MISHAP_EVERY = 18_000  # customers, after which the next store has its turn

_TICK_SECONDS = 0.2
_LARGEST_BATCH = 3000


class ShopBasket(msgspec.Struct):
    key: str
    items: list[str]
    time: datetime


def baskets_of(store: int, seed: int) -> Iterator[list[str]]:
    """A craze starts with each window and lasts for two. Stores are at different ones."""
    chance = random.Random(f"{seed} {store}").random
    refund_chance = random.Random(f"{seed} {store} {REFUND}").random
    for number in count():
        started, progress = divmod(number / SHOP_WINDOW, 1)
        newest = int(started) + 2 * store
        motives = dict(HABITS)
        for age in (0, 1):
            height = sin((age + progress) * pi / 2) ** 2
            motives[CRAZES[(newest - age) % len(CRAZES)]] = CRAZE_PEAK * height
        items = {item for item, share in STAPLES.items() if chance() < share}
        for motive, share in motives.items():
            if chance() < share:
                items.update(item for item in motive if chance() < FAITHFULNESS)
        leaks = _has_mishap(store, number) and items.issuperset(LEAKING)
        if items and refund_chance() < (MISHAP_REFUNDS if leaks else USUAL_REFUNDS):
            items.add(REFUND)
        if items:
            yield sorted(items)


def _has_mishap(store: int, number: int) -> bool:
    turn, place = divmod(number, MISHAP_EVERY)
    return turn % len(STORES) == store and place in MISHAP


async def trade(settings: DemoSettings) -> AsyncIterator[list[ShopBasket]]:
    """Batches of baskets, in real time. The first window of each store is there at once."""
    stores = [baskets_of(store, settings.seed) for store in range(len(STORES))]
    head_start = SHOP_WINDOW * len(STORES)
    opened, began = time.time(), time.monotonic()

    def basket(number: int) -> ShopBasket:
        store = number % len(STORES)
        when = datetime.fromtimestamp(opened + (number - head_start) / settings.rate, UTC)
        return ShopBasket(STORES[store], next(stores[store]), when)

    baskets = map(basket, range(settings.events or 2**62))
    batch_size = min(max(1, int(settings.rate * _TICK_SECONDS)), _LARGEST_BATCH)
    sold = 0
    while batch := list(islice(baskets, batch_size)):
        sold += len(batch)
        await asyncio.sleep(began + (sold - head_start) / settings.rate - time.monotonic())
        yield batch
        if settings.duration and time.monotonic() - began >= settings.duration.total_seconds():
            return
