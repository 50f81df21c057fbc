"""Checks the rows and the signals of a trial, once its workers have stopped."""

from dataclasses import asdict, replace

import msgspec
import numpy as np

from stream_miner.events import signals
from stream_miner.settings.signals import SignalSettings
from stream_miner.settings.window import WindowSettings
from stream_miner.signals.detector import Detector
from stream_miner.window.windows import Windows
from tests.faults.checker import Violation
from tests.naive_baskets import Event
from tests.window.grouped import batch_of
from tests.worker.rows import rows_in


def check_rows(trial):
    """They must be the tables that the change messages have led to."""
    expected = {}
    for key, account in trial.checker.accounts.items():
        expected |= {(key, tuple(sorted(items))): n for items, n in account.table.items()}
        expected[key, ()] = account.size
    found = rows_in(trial.kafka, trial.settings["rows_topic"])
    if odd := found.items() ^ expected.items():
        raise Violation(f"rows are missing, left over or wrong: {odd!r:.500}")


def check_signals(trial):
    """They must be those of one undisturbed detector. Returns how many there are."""
    found = [
        signals.decode(each.value()) for each in trial.kafka.read(trial.settings["signals_topic"])
    ]
    window = WindowSettings(**asdict(trial.checker.revisions[0]))
    has_times = hasattr(trial.feed, "times")
    for key in trial.feed.sent:
        windows, events = Windows(window), _events_of(trial.feed, key, window)
        expected = Detector(windows, SignalSettings()).look(events, windows.append(events))
        own = [signal for signal in found if signal.key == key]
        if not has_times:
            own, expected = list(map(_timeless, own)), list(map(_timeless, expected))
        if own != expected:
            odd = set(own) ^ set(expected) or "they are repeated, or in another order"
            raise Violation(f"the signals of {key} are wrong: {odd!r:.1000}")
    return len(found)


def _events_of(feed, key, window):
    baskets = feed.baskets(key, 0, None)
    events = feed.events[key] if window.grouped else list(map(Event, baskets))
    batch = batch_of([event._replace(time=None) for event in events], [key] * len(events))
    if hasattr(feed, "times"):
        batch = replace(batch, times=np.array(feed.times[key]) * 1000)
    return batch if window.grouped else replace(batch, labels=None)


def _timeless(signal):
    """A plain `Feed` leaves the times to its producers, and an id depends on them."""
    evidence = tuple(msgspec.structs.replace(point, time=None) for point in signal.evidence)
    return msgspec.structs.replace(signal, id="", time=None, since=None, evidence=evidence)
