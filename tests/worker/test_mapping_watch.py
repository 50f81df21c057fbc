"""What the worker says of a mapping that gives no output, on a clock that the tests move."""

import logging
from itertools import count

import numpy as np
import pytest

from stream_miner.columns.texts import Texts
from stream_miner.decoding.records import Event
from stream_miner.monitoring.metrics import MISTAKES, WorkerMetrics
from stream_miner.settings.mapping import MappingSettings
from stream_miner.worker.route.novelty import Novelty
from stream_miner.worker.route.retimed import RetimedLog
from stream_miner.worker.route.router import Router
from stream_miner.worker.route.watch import MappingWatch


class Stream:
    def __init__(self):
        self.now, self.metrics, self._numbers = 0.0, WorkerMetrics(), count()
        watch = MappingWatch(lambda: self.now)
        self._router = Router(MappingSettings(where="!skip"), 10_000, 1, watch=watch)

    def send(self, make, events, rate):
        """In a batch each second. Returns every mistake that was named after any batch."""
        named = set()
        for _ in range(events // rate):
            self._router.route([[make(next(self._numbers)) for _ in range(rate)]]).tally(
                self.metrics
            )
            self.now += 1
            named |= self.named()
        return named

    def wait(self, seconds):
        self.now += seconds
        self._router.route([]).tally(self.metrics)

    def named(self):
        value = self.metrics.registry.get_sample_value
        return {m for m in MISTAKES if value("stream_miner_mapping_mistakes", {"mistake": m})}


def sound(n):
    return Event(b"%d" % (n % 3), b'["a", "%d"]' % (n % 7))


WRONG = {
    "unique_keys": (lambda n: Event(b"order-%d" % n, b'["a", "b"]'), "--key none"),
    "single_items": (lambda n: Event(None, b"[%d]" % (n % 7)), "--item-separator"),
    "empty_baskets": (lambda n: Event(None, b"[]"), "--items"),
    "all_filtered": (lambda n: Event(None, b'{"skip": true}'), "single quotes"),
    "nothing_frequent": (lambda n: Event(None, b'["a%d", "b%d"]' % (n, n)), "the product"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_named_once_and_withdrawn_at_an_event_a_second(mistake, caplog):
    caplog.set_level(logging.INFO, "stream_miner")
    stream, (make, cure) = Stream(), WRONG[mistake]
    assert stream.send(make, 302, rate=1) == {mistake} == stream.named()
    stream.send(sound, 120, rate=1)
    assert stream.named() == set()
    warning, withdrawal = caplog.messages
    assert cure in warning
    assert f"{mistake} no longer holds" in withdrawal


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_named_when_it_begins_later_or_the_input_falls_quiet(mistake):
    stream = Stream()
    assert stream.send(sound, 200, rate=200) == set()
    stream.wait(30)
    stream.send(WRONG[mistake][0], 200, rate=200)
    stream.wait(30)
    assert stream.named() == {mistake}


def test_unique_keys_are_named_within_a_second_at_full_speed():
    assert Stream().send(WRONG["unique_keys"][0], 250_000, rate=250_000) == {"unique_keys"}


def test_many_real_keys_in_turn_draw_no_warning():
    stream = Stream()
    turn = [Event(b"customer-%d" % n, b'["a", "b"]') for n in range(100_000)]
    assert stream.send(lambda n: turn[n % len(turn)], 1_500_000, rate=10_000) == set()
    stream.wait(30)
    assert stream.named() == set()


def test_a_test_that_keeps_few_events_draws_no_warning():
    def rare(n):
        return sound(n) if n % 500 == 0 else WRONG["all_filtered"][0](n)

    assert Stream().send(rare, 4000, rate=5) == set()


def test_new_texts_are_counted_in_fixed_memory():
    novelty, rng = Novelty(), np.random.default_rng(1)
    known = Texts.of(map(str, range(1000))).hashes()
    assert (novelty.count_new(known), novelty.count_new(known)) == (1000, 0)
    for _ in range(30):
        hashes = rng.integers(0, 2**64, 100_000, np.uint64)
        assert novelty.count_new(hashes) == pytest.approx(100_000, rel=0.01)


def test_retimed_events_take_one_line_a_minute_and_none_is_left_out(caplog):
    now = 0
    retimed = RetimedLog(lambda: now)
    for now in range(200):
        retimed.note(int(now < 100), "a\nb")
    counts = [message.split("arrival: ")[1].split(",")[0] for message in caplog.messages]
    assert counts == ["1", "60", "39"]
    assert all("'a\\nb'" in message for message in caplog.messages)
