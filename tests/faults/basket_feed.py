"""Events that make up baskets: lines of orders, with repeats, updates, deletes and tombstones.

Their order is known as in a `SpreadFeed`, so the plain model can say what each window holds.
"""

import json
from collections import defaultdict, deque
from itertools import count

from tests.faults.feed import POOL, shop_basket
from tests.faults.spread_feed import SpreadFeed
from tests.naive_baskets import Event

_LINE = -1  # in place of a basket's number: whatever happens next to one of the key's orders
_KINDS = {"line": 70, "repeat": 10, "update": 7, "move": 3, "delete": 5, "tombstone": 5}
_OPEN_ORDERS = 3
_REMEMBERED_LINES = 300  # more than a window holds, so some ids come after their basket has left


class BasketFeed(SpreadFeed):
    """Rounds and backlogs are lines. Whatever else is sent is a whole order in one event."""

    def __init__(self, kafka, topic, seed, draw=shop_basket, late_events=True):
        super().__init__(kafka, topic, seed, draw, late_events)
        self.events = defaultdict(list)  # for the model, with times in milliseconds
        self._orders = defaultdict(lambda: deque(maxlen=_OPEN_ORDERS))
        self._lines = defaultdict(lambda: deque(maxlen=_REMEMBERED_LINES))
        self._serials = count()

    def _draw(self, keys, count):
        return [(key, _LINE) for _ in range(count) for key in keys]

    def _produce(self, producer, partition, key, number, skew, counts_at=None):
        if number == _LINE:
            kind, event = self._next_event(key)
            self.oddities[kind] += 1
        else:
            serial = next(self._serials)
            kind, event = "order", Event(self._baskets[number], None, serial, serial)
        if kind == "tombstone":
            skew, counts_at = 0, None
        at = self._note(key, max(number, 0), skew, counts_at)
        self.events[key].append(event._replace(time=at))
        value, headers = _value(event, self._clock + skew if skew else None), None
        if kind == "tombstone":
            value, headers = None, {"line": str(event.id)}
        producer.produce(self.topic, value, key, partition, timestamp=self._clock, headers=headers)

    def _next_event(self, key):
        rng, orders, lines = self._rng, self._orders[key], self._lines[key]
        if not orders or rng.random() < 0.25:
            orders.append(next(self._serials))
        items = self._baskets[rng.randrange(POOL)]
        items = rng.sample(items, min(len(items), rng.choice([1, 1, 2])))
        (kind,) = rng.choices(list(_KINDS), _KINDS.values()) if lines else ["line"]
        if kind == "line":
            lines.append(Event(items, None, rng.choice(orders), next(self._serials)))
            return kind, lines[-1]
        earlier = lines[-1 - min(int(rng.expovariate(1 / 40)), len(lines) - 1)]
        if kind == "repeat":
            return kind, earlier
        if kind == "update":
            return kind, earlier._replace(items=items)
        if kind == "move":
            return kind, earlier._replace(basket=rng.choice(orders))
        return kind, Event(id=earlier.id, withdraws=True)

    def _dated(self, number, millis):
        serial = next(self._serials)
        return _value(Event(["never taken"], None, serial, serial), millis)


def _value(event, millis):
    fields = {"deleted": True} if event.withdraws else {"order": event.basket, "items": event.items}
    fields["line"] = event.id
    return json.dumps(fields | ({"time": millis} if millis else {})).encode()
