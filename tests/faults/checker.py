"""Folds the output as a consumer would, and fails at the first message that cannot be right."""

import json
from collections import defaultdict
from dataclasses import dataclass, field

from tests import naive


class Violation(AssertionError):
    """A change was lost, repeated or wrong."""


@dataclass(frozen=True)
class Rules:
    """The window settings of one revision."""

    window: int | str = 200  # or a span in milliseconds, as `5000ms`
    min_count: int = 8
    max_itemsets: int = 100_000
    max_table_size: int = 1
    slide: int | None = None

    @property
    def span(self):
        return int(self.window.removesuffix("ms")) if isinstance(self.window, str) else None

    def table(self, baskets):
        return naive.window_table(
            baskets, self.min_count, 0, self.max_itemsets, self.max_table_size
        )


@dataclass
class Account:
    """What a key's messages have said so far."""

    table: dict = field(default_factory=dict)
    seq: int = 0
    size: int = 0
    steps: int = 0
    resets: int = 0
    drops: int = 0
    forgotten: int = 0  # baskets that went when the key was dropped
    most_parts: int = 0
    limited: bool = False
    revision: int = 0
    horizons: set = field(default_factory=set)  # see TimeChecker
    models: list = field(default_factory=list)  # see BasketChecker
    partition: int | None = None
    parts: list = field(default_factory=list)  # of the step being read


class Checker:
    """Every message must fit the table before it. Every `sample`th step, every reset and every
    key's newest step must also equal brute force on the events that were sent."""

    def __init__(self, feed, rules, sample=1):
        self.feed, self.sample = feed, sample
        self.revisions = [rules]
        self.accounts = defaultdict(Account)
        self.unordered = set()  # keys sent to several partitions, whose order nobody knows
        self.may_drop = False
        self.messages = self.compared = 0

    def take(self, record):
        message = json.loads(record.value())
        account = self.accounts[message["key"]]
        try:
            assert record.key().decode() == message["key"], "the Kafka key differs"
            assert account.partition in (None, record.partition()), "the key changed partition"
            account.partition = record.partition()
            self._fold(account, message)
        except (AssertionError, KeyError) as error:
            head = {name: value for name, value in message.items() if not isinstance(value, list)}
            raise Violation(f"{error!r:.400} in {head}, after seq {account.seq}") from None
        self.messages += 1

    def caught_up(self, key):
        account, rules = self.accounts[key], self.revisions[-1]
        sent = len(self.feed.sent[key]) - account.forgotten
        latest = account.revision == len(self.revisions) - 1
        return (latest or not sent) and account.seq == sent - sent % (rules.slide or 1)

    def _fold(self, account, message):
        account.parts.append(message)
        first = account.parts[0]
        assert message["part"] == len(account.parts), "a part is out of turn"
        assert (message["seq"], message["parts"]) == (first["seq"], first["parts"]), "mixed parts"
        assert message is first or not message["reset"], "a reset after the first part"
        if message is first:
            self._check_skipped_steps(account, first)
        naive.fold(account.table, message)
        if message["part"] == message["parts"]:
            account.parts = []
            account.most_parts = max(account.most_parts, message["parts"])
            self._end_step(account, first)

    def _end_step(self, account, message):
        key, seq, reset = message["key"], message["seq"], message["reset"]
        if reset and message["size"] == 0 and account.steps:
            assert self.may_drop, "the key was dropped"
            forgotten = account.forgotten + account.seq
            self.accounts[key] = Account(drops=account.drops + 1, forgotten=forgotten)
            return
        sent = len(self.feed.sent[key]) - account.forgotten
        assert account.steps or reset, "a key's first message is no reset"
        assert seq > account.seq or (reset and seq == account.seq), "a step was repeated"
        assert 0 < seq <= sent, f"only {sent} baskets were sent"
        if seq == sent or (
            key not in self.unordered and (reset or not account.steps % self.sample)
        ):
            self._compare(account, message)
        rules = self.revisions[account.revision]
        if not reset or not account.steps:
            self._check_size(account, message)
            assert seq % (rules.slide or 1) == 0, "a step ends between slides"
        account.seq, account.size, account.limited = seq, message["size"], message["limited"]
        account.steps += 1
        account.resets += reset

    def _check_size(self, account, message):
        grown = account.size + message["seq"] - account.seq
        assert message["size"] == min(self.revisions[account.revision].window, grown), "size"

    def _compare(self, account, message):
        window = self._window(account, message["key"], message["seq"], message["size"])
        published = (account.table, message["min_count"], message["limited"])
        self.compared += 1
        # Only a reset may move a key on to later settings.
        newest = len(self.revisions) - 1 if message["reset"] else account.revision
        for revision in range(account.revision, newest + 1):
            rules = self.revisions[revision]
            grown = min(rules.window, account.size + message["seq"] - account.seq)
            least = grown if revision == account.revision else min(rules.window, account.size)
            if least <= len(window) <= grown and published == rules.table(window):
                account.revision = revision
                return
        raise AssertionError("the table differs from brute force")

    def _check_skipped_steps(self, account, message):
        """With a slide, a step may be silent only if it changed nothing."""
        rules = self.revisions[account.revision]
        if rules.slide and account.steps and not message["reset"]:
            after = account.seq - account.seq % rules.slide + rules.slide
            for seq in range(after, message["seq"], rules.slide):
                size = min(rules.window, account.size + seq - account.seq)
                table, *_ = rules.table(self._window(account, message["key"], seq, size))
                assert table == account.table, f"the step at {seq} is missing"

    def _window(self, account, key, seq, size):
        return self.feed.baskets(key, account.forgotten + seq - size, account.forgotten + seq)


class TimeChecker(Checker):
    """For time windows, on a `SpreadFeed`.

    A window that has grown does not get back what had left it, and a reset does not say whether
    it brings new settings. So a key has a set of (revision, horizon) that fit its messages so far.
    """

    def _check_size(self, account, message):
        sizes = {len(window) for *_, window in self._possible(account, message)}
        assert message["size"] in sizes, "size"

    def _compare(self, account, message):
        published = (account.table, message["min_count"], message["limited"])
        self.compared += 1
        account.horizons = {
            (revision, horizon)
            for revision, horizon, window in self._possible(account, message)
            if len(window) == message["size"]
            and published == self.revisions[revision].table(window)
        }
        assert account.horizons, "the table differs from brute force"
        account.revision = max(revision for revision, _ in account.horizons)

    def _possible(self, account, message):
        key, seq = message["key"], message["seq"]
        newest, latest = self.feed.newest[key][seq - 1], len(self.revisions) - 1
        for revision, horizon in account.horizons or {(each, 0) for each in range(latest + 1)}:
            horizon = max(horizon, newest - self.revisions[revision].span)
            for now in range(revision, latest + 1 if message["reset"] else revision + 1):
                moved = max(horizon, newest - self.revisions[now].span)
                yield now, moved, self.feed.window(key, seq, moved)
