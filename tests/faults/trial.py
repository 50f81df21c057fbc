"""One app under test: its workers, the events that go in and the check on what comes out."""

import random
import shutil
import signal
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path

from tests.broker.client import wait_for
from tests.faults.basket_checker import BasketChecker, BasketRules
from tests.faults.basket_feed import BasketFeed
from tests.faults.checker import Checker, Rules, TimeChecker, Violation
from tests.faults.extra_outputs import check_rows, check_signals
from tests.faults.feed import Feed, shop_basket
from tests.faults.spread_feed import SpreadFeed
from tests.faults.workers import RiggedWorker

SESSION_SECONDS = 2
TRANSACTION_SECONDS = 6
PATIENCE_SECONDS = 180


class Trial:
    """Use it in a `with`. Other keywords are the workers' settings.

    With a time window or `BasketRules`, keys are spread over all partitions, and some events have
    wrong times. With `extras`, the app writes rows and signals, which `finish` checks.
    """

    def __init__(
        self, kafka, rules=None, *, seed=1, sample=1, draw=shop_basket, extras=False, **settings
    ):
        self.kafka, self.rng = kafka, random.Random(seed)
        rules = rules or Rules()
        self.names = kafka.settings()
        self.settings = {
            "brokers": kafka.address,
            "app": self.names.app,
            "input": kafka.topic(3, {"max.message.bytes": str(2**22)}),
            "output": settings.get("output") or kafka.topic(3),
            "partitions": 3,
            "commit_interval": "100ms",
            "snapshot_interval": "2s",
            "session_timeout": f"{SESSION_SECONDS}s",
            "transaction_timeout": f"{TRANSACTION_SECONDS}s",
            **asdict(rules),
            **settings,
        }
        self.extras, self.signals_checked = extras, 0
        if extras:
            self.settings |= {"rows_topic": kafka.name(), "signals_topic": kafka.name()}
        feed, checker = (SpreadFeed, TimeChecker) if rules.span else (Feed, Checker)
        if isinstance(rules, BasketRules):
            feed, checker = partial(BasketFeed, late_events=bool(rules.span)), BasketChecker
        self.feed = feed(kafka, self.settings["input"], seed, draw)
        self.checker = checker(self.feed, rules, sample)
        self.workers = []
        self.folder = Path(tempfile.mkdtemp(prefix="faults-"))
        self._failures = []
        self._finishing = False
        self._reading = ExitStack()

    def __enter__(self):
        self._reading.enter_context(self._in_background(self._read_output))
        return self

    def __exit__(self, kind, *_):
        for worker in self.workers:
            worker.kill()
        self._reading.close()
        if kind is None:
            self.check_health(workers=False)
            return shutil.rmtree(self.folder)
        for log in sorted(self.folder.iterdir())[-3:]:
            print(f"--- {log}\n{log.read_text(errors='replace')[-3000:]}")

    def start(self, *orders, **settings):
        """Start a worker that is expected to keep running."""
        self.workers.append(self.start_doomed(*orders, **settings))
        return self.workers[-1]

    def start_doomed(self, *orders, **settings):
        """Start a worker that may exit. The caller sees to its end."""
        return RiggedWorker(self.folder, {**self.settings, **settings}, orders)

    def kill(self, worker):
        self.workers.remove(worker)
        worker.kill()

    def terminate(self, worker):
        self.wait(lambda: worker.get("/metrics"), "a worker to start")
        self.workers.remove(worker)
        with worker:
            worker.signal(signal.SIGTERM)
            assert worker.wait() == 0, worker.log[-3000:]

    def revise(self, rules):
        """Workers that start from now on bring these window settings."""
        self.checker.revisions.append(rules)
        self.settings.update(asdict(rules), revision=len(self.checker.revisions) - 1)

    def wait(self, condition, what, seconds=PATIENCE_SECONDS):
        """As `wait_for`, but fails at once on a wrong message or a worker that has died."""
        return wait_for(lambda: self.check_health() or condition(), what, seconds, pause=0.05)

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end, "time to pass", seconds + 60)

    def check_health(self, workers=True):
        if self._failures:
            raise self._failures[0]
        for worker in self.workers if workers else ():
            assert worker.exit_code is None, f"exit code {worker.exit_code}\n{worker.log[-3000:]}"

    def recover(self):
        """Wait until every key has moved on from where it is now. Events must be flowing."""
        sent = {key: len(numbers) for key, numbers in list(self.feed.sent.items())}
        accounts = self.checker.accounts

        def behind():
            return sum(max(sent[key] - 1 - accounts[key].seq, 0) for key in sent)

        # The checker can be far slower than the workers, so give up only if nothing moves.
        while left := behind():
            self.wait(lambda: behind() < left, "every key")

    def settle(self, keys=None):
        """Wait until the tables account for everything that was sent, and nothing else."""
        rules, keys = self.checker.revisions[-1], list(keys or self.feed.sent)
        for key in keys:
            # A step that changes nothing is silent, so end on a new item that each step counts.
            sent = len(self.feed.sent[key])
            count = max(rules.min_count, 50 if rules.span else min(rules.window, 50))
            count += -(sent + count) % (rules.slide or 1)
            self.feed.send_baskets(key, [[f"end-{sent}"]] * count)
        self.feed.flush()
        self.await_keys(keys)

    def await_keys(self, keys):
        try:
            self.wait(lambda: all(map(self.checker.caught_up, keys)), "the last steps")
        except AssertionError as error:
            if "gave up" not in str(error):
                raise
            behind = {
                key: f"{self.checker.accounts[key].seq} of {len(self.feed.sent[key])}"
                for key in keys
                if not self.checker.caught_up(key)
            }
            raise Violation(f"baskets are missing: {behind}") from None

    def finish(self):
        """Settle, stop the workers, and check that the output and dead letters hold no more."""
        self.settle()
        for worker in list(self.workers):
            self.terminate(worker)
        self._finishing = True
        self._reading.close()
        self.check_health()
        letters = Counter(letter.value() for letter in self.kafka.read(self.names.dead_letters))
        if letters != self.feed.bad:
            odd = (letters - self.feed.bad) + (self.feed.bad - letters)
            raise Violation(f"dead letters are lost or repeated: {odd!r:.500}")
        if self.extras:
            check_rows(self)
            self.signals_checked = check_signals(self)

    def flowing(self, keys=12, rate=2000, allowance=lambda: float("inf")):
        """While in this `with`, send so many events a second. Past the allowance, only a few."""

        at_first = self.feed.partitions

        def send(stopped):
            while not stopped.wait(0.05):
                count = max(1, rate // 20 // keys) if self.feed.total < allowance() else 1
                self.feed.send_round([f"shop-{number}" for number in range(keys)], count)
                # A worker that holds only an added partition must have commits to be caught in.
                for partition in range(at_first, self.feed.partitions):
                    self.feed.send(f"added-{partition}", 1, partition)

        return self._in_background(send)

    def _read_output(self, stopped):
        consumer = self.kafka.consumer(self.settings["output"])
        try:
            quiet = 0
            while quiet < 5 and (self._finishing or not stopped.is_set()):
                records = [record for record in consumer.consume(1000, 0.05) if not record.error()]
                quiet = quiet + 1 if stopped.is_set() and not records else 0
                for record in records:
                    self.checker.take(record)
        finally:
            consumer.close()

    @contextmanager
    def _in_background(self, work):
        stopped = threading.Event()

        def guarded():
            try:
                work(stopped)
            except BaseException as error:
                self._failures.append(error)

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()
