"""The plain model of how one key's events make up the baskets of its window.

Every event that is neither late nor refused is taken, and counts in `seq`. Its own time moves a
time window on before it has any other effect. The finer points:

- A withdrawal is never late or refused. That of an unknown id changes no basket. A withdrawn id is
  forgotten, so an event that has it later is a new one.
- Any other event is late by its own time, even if its id is known: it is then dated before the
  event that it would replace.
- A replacement keeps the earlier event's time. If it names another basket value, it leaves its
  basket as if withdrawn, and joins or begins one of that value.
- A time window goes by the earliest event that still stands.
- Sessions that are joined take the earlier place, and the other stays empty. When a session loses
  its bridge, the part that is earlier in time keeps the place, and the other part begins anew.
- A basket over `max_items` does not count, like one over `max_basket_size`. It keeps its place.
  So it is with one over `max_bytes` as JSON, but only in a window.
- `max_window_size` refuses an event that would begin one basket too many in a time window. With
  ids, it also refuses a new one that would join a basket, in either kind of window, while that many
  events stand. An event whose time pushes a basket out is not refused.
"""

from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

TAKEN, LATE, FULL = range(3)


class Event(NamedTuple):
    items: Any = ()
    time: Any = None  # in the unit of the model's spans
    basket: Any = None
    id: Any = None
    withdraws: bool = False
    whole: bool = False  # a basket of its own, as it came without labels


@dataclass
class Model:
    """With neither `length` nor `span`, no basket ever leaves."""

    length: Any = None
    span: Any = None
    by_value: bool = False  # --basket
    gap: Any = None
    every: Any = None
    by_id: bool = False
    max_basket_size: Any = None
    max_items: int = 10_000
    max_window_size: int = 10_000_000
    max_bytes: int = 393_750

    seq: int = 0
    time: Any = None  # the newest
    begun: int = 0
    places: dict = field(default_factory=dict)  # the events of each basket, by its place

    @property
    def baskets(self):
        """The items of those that count, in the order of their places."""
        return [items for items, _ in self.dated_baskets]

    @property
    def dated_baskets(self):
        most = min(self.max_basket_size or self.max_items, self.max_items)
        found = [
            (sorted({item for event in events for item in event.items}), _earliest(events))
            for _, events in sorted(self.places.items())
        ]
        return [(items, time) for items, time in found if len(items) <= most and self._fits(items)]

    def _fits(self, items):
        return not (self.length or self.span) or sum(map(json_bytes, items)) <= self.max_bytes

    @property
    def size(self):
        return len(self.baskets)

    def add(self, event):
        """Returns TAKEN, LATE or FULL."""
        if not event.withdraws:
            if self.span and self.time is not None and event.time <= self.time - self.span:
                return LATE
            if self._is_full_for(event):
                return FULL
        self.seq += 1
        if event.time is not None:
            self.time = event.time if self.time is None else max(self.time, event.time)
        self._expire()
        place, earlier = self._find(event)
        if earlier and not event.withdraws:
            event = event._replace(time=earlier.time)
            if not self.by_value or event.basket == earlier.basket:
                self.places[place][self.places[place].index(earlier)] = event
                return TAKEN
        if earlier:
            self._withdraw(place, earlier)
        if not event.withdraws:
            self._join(event)
        return TAKEN

    def _find(self, event):
        for place, events in self.places.items():
            for other in events:
                if self.by_id and event.id is not None and other.id == event.id:
                    return place, other
        return None, None

    def _belong_together(self, one, other):
        if not (self.by_value or self.gap or self.every) or one.whole or other.whole:
            return False
        return (
            (not self.by_value or one.basket == other.basket)
            and (not self.gap or abs(one.time - other.time) <= self.gap)
            and (not self.every or one.time // self.every == other.time // self.every)
        )

    def _places_for(self, event):
        return [
            place
            for place, events in sorted(self.places.items())
            if any(self._belong_together(event, other) for other in events)
        ]

    def _join(self, event):
        if places := self._places_for(event):
            self.places[places[0]].append(event)
            for place in places[1:]:
                self.places[places[0]] += self.places.pop(place)
        else:
            self._begin([event])

    def _begin(self, events):
        self.places[self.begun] = events
        self.begun += 1
        self._expire()

    def _withdraw(self, place, event):
        events = self.places[place]
        events.remove(event)
        if not events:
            del self.places[place]
        elif self.gap:
            for before, after in pairwise(sorted(other.time for other in events)):
                if after - before > self.gap:
                    self.places[place] = [other for other in events if other.time <= before]
                    self._begin([other for other in events if other.time >= after])

    def _expire(self):
        for place, events in list(self.places.items()):
            if (self.length and place < self.begun - self.length) or (
                self.span and _earliest(events) <= self.time - self.span
            ):
                del self.places[place]

    def _is_full_for(self, event):
        held = self.places.values()
        if self.span and any(_earliest(events) <= event.time - self.span for events in held):
            return False
        if self._find(event)[1]:
            return False
        if self._places_for(event):
            return self.by_id and sum(map(len, held)) >= self.max_window_size
        return bool(self.span) and len(held) >= self.max_window_size


@cache
def json_bytes(item):
    """With quotes and a comma. A change message spells every control character as \\u00XX."""
    return 3 + sum(6 if c < " " else 2 if c in '"\\' else len(c.encode()) for c in str(item))


def _earliest(events):
    return min((event.time for event in events if event.time is not None), default=None)


def final_baskets(events, **grouping):
    """The baskets that stand after all of one key's events, with no window."""
    model = Model(**grouping)
    for event in events:
        model.add(event)
    return model.baskets
