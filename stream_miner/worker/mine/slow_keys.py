"""Steps slow keys in the background, so that the other keys are committed without waiting.

Each turn in the background works on a copy of the key's window.
"""

from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from stream_miner.window.windows import KeyState
from stream_miner.worker.mine.key_copy import KeyCopy, Stepped
from stream_miner.worker.mine.lanes import USUAL_LANE, Lanes, seconds_in
from stream_miner.worker.mine.mined import Mined, floods
from stream_miner.worker.mine.notices import SlowKeyLog
from stream_miner.worker.mine.state import PartitionState
from stream_miner.worker.mine.time_limits import ALONE_SECONDS, TimeLimits, copy_seconds

MOST_WAITING_BYTES = 256 * 2**20  # for the slow keys of one partition


class _Turn(NamedTuple):
    copy: KeyCopy
    restates: bool
    future: Future[Stepped]


class SlowKeys:
    """The steps that a copy has taken count only once they are collected into a commit."""

    def __init__(self, state: PartitionState, lanes: Lanes | None) -> None:
        """Without lanes, no key is ever slow."""
        self.lanes = lanes
        self.keys: dict[str, int] = {}  # the slow keys, each with its lane
        self.running: dict[str, _Turn] = {}
        self.ahead: dict[str, int] = {}  # the published seq, if it is past the key's own window
        self.limits = TimeLimits(self.add if lanes else None)
        self.log = SlowKeyLog()
        self._state, self._abandoned = state, False

    def add(self, key: str, exceeded: float = ALONE_SECONDS) -> None:
        """Take a key whose search has exceeded so many seconds, or whose steps fill a commit."""
        if exceeded < ALONE_SECONDS:
            self.keys[key] = 0  # its limit was short, so it may yet prove quick
        elif self.lanes:
            self.keys[key] = USUAL_LANE
            self.log.slow(key)

    def start(self, key: str, restate: bool, copy: KeyCopy | None = None) -> None:
        if key in self.running:
            return
        assert self.lanes
        state = self._state
        copy = copy or KeyCopy(state.windows.export(key), state.windows.settings)
        work = partial(copy.take_turn, state.encoder, restate)
        self.running[key] = _Turn(copy, restate, self.lanes.submit(self.keys[key], work))
        if self._abandoned:  # by another thread, meanwhile
            self.abandon()

    def finished(self) -> list[str]:
        return [key for key, turn in self.running.items() if turn.future.done()]

    def collect(self, mined: Mined, now: float) -> list[str]:
        """Publish finished turns while there is room. Returns the keys to snapshot with them."""
        state, to_store = self._state, []
        finished = self.finished()
        needing_reset = state.needing_reset(finished)
        due = set(state.schedule.to_restate(now, state.restate_before)) if finished else set()
        for key in mined.within_upkeep_budget(finished):
            if key in needing_reset and not self.running[key].restates:
                self.recall(key)
                continue
            turn = self.running.pop(key)
            result, was_ahead = turn.future.result(), key in self.ahead
            if result.listing is not None and result.reset:
                state.send_reset(result.listing, result.reset, mined, now)
            if result.steps:
                state.send_steps(result.steps, mined, now)
                self.ahead[key] = result.seq
            self._choose_lane(key, result, was_ahead)
            if result.state:
                self._replace_original(result.state, turn.copy.first_seq)
                # With a snapshot of each step, a restore does not have to search.
                if result.reset or (key in self.keys and not state.windows.settings.slide):
                    to_store.append(key)
            elif key in self.ahead:
                self.start(key, restate=key in due, copy=turn.copy)
        return to_store

    def _choose_lane(self, key: str, result: Stepped, was_ahead: bool) -> None:
        lane = self.keys[key]
        if result.timed_out and not result.steps:
            self.keys[key] = lane + 1
        elif result.state and not was_ahead and _was_quick(result, result.state, lane):
            self.discard(key)
            self.limits.heavy[key] = result.seconds
            return
        else:
            fits_sooner = result.seconds < seconds_in(lane - 1) / 2
            self.keys[key] = max(lane - fits_sooner, USUAL_LANE)
        if self.keys[key] >= USUAL_LANE:
            self.log.slow(key)

    def _replace_original(self, stepped: KeyState, first_seq: int) -> None:
        waiting = self._state.windows.export(stepped.key).waiting
        rest = waiting.take(np.arange(stepped.seq - first_seq, len(waiting)))
        self._state.windows.load(replace(stepped, waiting=rest))
        self.ahead.pop(stepped.key, None)

    def discard(self, key: str) -> None:
        self.limits.heavy.pop(key, None)
        if self.keys.pop(key, None) is not None:
            self.log.quick(key)

    def recall(self, key: str) -> None:
        """Give up the key's turn, and bring its window to what has been published."""
        _cancel(self.running.pop(key))
        if key in self.ahead:
            self._state.skip_to(key, self.ahead.pop(key))

    def needs_backpressure(self) -> bool:
        """Whether input must wait, because the baskets of keys that lag take too much memory."""
        if not self.running:
            return False
        status = self._state.windows.status(self.running)
        memory = status.memory - self._state.windows.status(()).memory
        waiting = int(status.waiting.sum())
        return memory * waiting > MOST_WAITING_BYTES * (waiting + int(status.size.sum()))

    def abandon(self) -> None:
        """Stop all background work for good. From any thread."""
        self._abandoned = True
        self._state.audits.abandon()
        for turn in list(self.running.values()):
            _cancel(turn)


def _was_quick(result: Stepped, state: KeyState, lane: int) -> bool:
    """A key that is known to be slow must do twice as well, so that it does not go to and fro."""
    limit = ALONE_SECONDS + copy_seconds(len(state.window))
    if result.steps and floods(result.steps):
        return False
    return result.seconds < (limit if lane < USUAL_LANE else limit / 2)


def _cancel(turn: _Turn) -> None:
    turn.future.cancel()
    turn.copy.cancel()
