"""Events with times, whose keys are spread over all partitions, and whose order is still known.

One clock ticks a millisecond for each event, and is its record's timestamp. A block of events is
acknowledged before the next is sent. So whenever a worker can read an event, all earlier ones are
in the input too, and the merge has just one right order whatever the faults.
"""

import time
from array import array
from collections import Counter, defaultdict
from itertools import pairwise

from tests.faults.feed import POOL, Feed, shop_basket

SPANS_MS = (3000, 5000, 7000)
_MINUTE_MS = 60_000


class SpreadFeed(Feed):
    """`sent` holds only the events that must count, and `times` the time at which each does."""

    def __init__(self, kafka, topic, seed, draw=shop_basket, late_events=True):
        super().__init__(kafka, topic, seed, draw)
        self._odd_kinds = ["out of order"] * 20 + ["fast clock"] * 5 + ["day ahead"]
        self._odd_kinds += ["late"] * 5 * late_events
        self.times = defaultdict(lambda: array("q"))
        self.newest = defaultdict(lambda: array("q"))  # the highest of `times` so far
        self.oddities = Counter()
        self._clock = (int(time.time()) - 86_400) * 1000

    def window(self, key, seq, horizon):
        """The baskets after a time, among a key's first `seq`."""
        times, start = self.times[key], seq
        while start and self.newest[key][start - 1] > horizon:
            start -= 1
        baskets = zip(times[start:seq], self.baskets(key, start, seq), strict=True)
        return [basket for at, basket in baskets if at > horizon]

    def send_round(self, keys, count):
        with self._lock:
            events = self._draw(keys, count)
            cuts = sorted(self._rng.choices(range(len(events)), k=2))
            for start, end in pairwise([0, *cuts, len(events)]):
                self._send_block(events[start:end], None)

    def send_backlog(self, keys, count):
        """Each event goes to any partition. No worker may run until this has returned."""
        with self._lock:
            producer = self._rng.choice(self._producers)
            for key, number in self._draw(keys, count):
                self._produce(producer, self._rng.randrange(self.partitions), key, number, 0)
            assert producer.flush(120) == 0

    def _draw(self, keys, count):
        return [(key, self._rng.randrange(POOL)) for _ in range(count) for key in keys]

    def _send(self, key, numbers, partition):
        self._send_block([(key, number) for number in numbers], partition)

    def _send_block(self, events, partition):
        producer = self._rng.choice(self._producers)
        partition = self._rng.randrange(self.partitions) if partition is None else partition
        for place, (key, number) in enumerate(events):
            # An event that is out of order is merged after the one before it in its partition.
            is_odd = place and self._rng.random() < 0.02 and len(self.times[key]) and number < POOL
            if is_odd:
                self._send_odd(producer, partition, key, number)
            else:
                self._produce(producer, partition, key, number, 0)
        assert producer.flush(180) == 0

    def _send_odd(self, producer, partition, key, number):
        kind = self._rng.choice(self._odd_kinds)
        self.oddities[kind] += 1
        if kind == "out of order":
            self._produce(producer, partition, key, number, -self._rng.randrange(min(SPANS_MS)))
        elif kind == "fast clock":
            self._produce(producer, partition, key, number, 59 * _MINUTE_MS, counts_at=0)
        else:
            late = self.newest[key][-1] - 2 * max(SPANS_MS)
            value = self._dated(number, late if kind == "late" else self._clock + 1440 * _MINUTE_MS)
            if kind == "day ahead":
                self.bad[value] += 1
            producer.produce(self.topic, value, key, partition, timestamp=self._clock)

    def _produce(self, producer, partition, key, number, skew, counts_at=None):
        self._note(key, number, skew, counts_at)
        value = self._dated(number, self._clock + skew) if skew else self._values[number]
        producer.produce(self.topic, value, key, partition, timestamp=self._clock)

    def _note(self, key, number, skew, counts_at):
        """Tick for an event that must count, and return the time at which it does."""
        self._clock += 1
        at = self._clock + (skew if counts_at is None else counts_at)
        self.times[key].append(at)
        self.newest[key].append(max(at, self.newest[key][-1]) if self.newest[key] else at)
        self.sent[key].append(number)
        return at

    def _dated(self, number, millis):
        return b'{"time": %d, %b' % (millis, self._values[number][1:])
