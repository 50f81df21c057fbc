"""The faults. Each takes a trial with events flowing, and leaves at least one worker running.

One that cannot tell that it struck fails, so a fault that is counted has happened.
"""

import signal
from dataclasses import replace
from functools import partial

from tests.faults.launcher import (
    COMMIT_POINTS,
    RESTORE_POINTS,
    SPRUNG,
    SlowKernel,
    SlowRouting,
    Trap,
)
from tests.faults.spread_feed import SPANS_MS
from tests.faults.trial import SESSION_SECONDS, TRANSACTION_SECONDS

MOST_WORKERS = 3

BAD_EVENTS = {
    "bad JSON": b'{"items": ["a", ',
    "bad UTF-8": b'{"items": ["\xff\xfe"]}',
    "empty value": b"",
    "no items": b'{"item": "a"}',
    "deep nesting": b'{"items": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
    "oversized basket": b"[" + b",".join(b'"%d"' % number for number in range(10_001)) + b"]",
    "oversized item": b'["' + b"x" * 5000 + b'"]',
}


def kill_in_commit(trial, stage, step):
    worker = trial.rng.choice(trial.workers)
    trial.workers.remove(worker)
    worker.order(Trap(stage, step))
    _await_death(trial, worker)
    trial.start()


def kill_in_restore(trial, stage, step):
    trial.kill(trial.rng.choice(trial.workers))
    for _ in range(20):
        # A restore that finds no log to replay skips that step. Then try the next one.
        with trial.start_doomed(Trap(stage, step)) as worker:
            trial.wait(lambda w=worker: SPRUNG in w.log or _has_restored(w), "a restore")
            if SPRUNG in worker.log:
                _await_death(trial, worker)
                return trial.start()
    raise AssertionError(f"no restore reached {step}")


def _has_restored(worker):
    assert worker.exit_code in (None, -signal.SIGKILL), worker.log[-3000:]
    return worker.get("/readyz")


def _await_death(trial, worker):
    with worker:
        trial.wait(lambda: worker.exit_code is not None, "a worker to reach its trap")
    assert SPRUNG in worker.log and worker.exit_code == -signal.SIGKILL, worker.log[-3000:]


def kill_at_random(trial):
    trial.pause(trial.rng.random())
    trial.kill(trial.rng.choice(trial.workers))
    trial.start()


def terminate(trial):
    trial.terminate(trial.rng.choice(trial.workers))
    trial.start()


def scale(trial):
    """Go to another number of workers, so that partitions leave a worker or return to it."""
    others = [count for count in range(1, MOST_WORKERS + 1) if count != len(trial.workers)]
    scale_to(trial, trial.rng.choice(others))


def scale_to(trial, count):
    while len(trial.workers) > count:
        trial.terminate(trial.workers[-1])
    while len(trial.workers) < count:
        trial.start()
    _await_ready(trial)


def freeze_in_commit(trial, stage, step):
    """Another worker takes over and moves on. Then the frozen one wakes inside its commit."""
    if len(trial.workers) == 1:
        trial.start()
    worker = trial.rng.choice(trial.workers)
    carry_out(trial, worker, Trap(stage, step, signal.SIGSTOP))
    trial.pause(SESSION_SECONDS)
    trial.recover()
    worker.signal(signal.SIGCONT)
    _await_ready(trial)


def freeze_all(trial):
    """Past the session timeout, with nobody to take over."""
    for number in (signal.SIGSTOP, signal.SIGCONT):
        for worker in trial.workers:
            worker.signal(number)
        trial.pause(SESSION_SECONDS + 1 if number == signal.SIGSTOP else 0)


def slow_down(trial, order):
    carry_out(trial, trial.rng.choice(trial.workers), order(SESSION_SECONDS * 1.5))


def carry_out(trial, worker, order):
    before = worker.log.count(SPRUNG)
    worker.order(order)
    trial.wait(lambda: worker.log.count(SPRUNG) > before, str(order))


def lose_commit_reply(trial, hang_up):
    proxy = trial.kafka.proxy
    before = proxy.lost_replies
    proxy.lose_commit_reply(hang_up=hang_up)
    trial.wait(lambda: proxy.lost_replies > before, "a commit")


def restart_broker(trial, outage=0):
    _await_ready(trial)
    node = trial.rng.choice(trial.kafka.nodes)
    node.kill()
    trial.pause(outage)
    node.start()
    trial.kafka.wait_until_ready()
    trial.recover()


def freeze_broker(trial):
    """For longer than the transaction timeout, with every connection left open."""
    _await_ready(trial)
    process = trial.rng.choice(trial.kafka.nodes).process
    process.send_signal(signal.SIGSTOP)
    trial.pause(TRANSACTION_SECONDS + 1)
    process.send_signal(signal.SIGCONT)
    trial.kafka.wait_until_ready()
    trial.recover()


def abort_input(trial):
    trial.feed.abort_some()


def send_bad_events(trial):
    for value in BAD_EVENTS.values():
        trial.feed.send_bad("shop-0", value)


def send_tombstones(trial):
    trial.feed.send_tombstones("shop-0", 1500)


def send_wide_baskets(trial):
    """Their table would be several times --max-table-size."""
    constant = [f"always-{number:013}" for number in range(300)]
    flags = ([f"flag-{n}" for n in range(10) if trial.rng.random() < 0.85] for _ in range(40))
    key = f"wide-{trial.rng.randrange(2)}"
    trial.feed.send_baskets(key, [constant + each for each in flags])
    trial.recover()
    assert trial.checker.accounts[key].limited


def start_incidents(trial):
    """A new item is common in three keys for a while, so that signals fire and later resolve."""
    keys, item = [f"shop-{number}" for number in range(3)], f"incident-{trial.feed.total}"
    for _ in range(12):
        trial.feed.send_round(keys, 6)
        for key in keys:
            trial.feed.send_baskets(key, [[item]] * 6)


def pile_up(trial):
    """An outage of every worker, after which they meet a backlog."""
    count = len(trial.workers)
    for worker in list(trial.workers):
        trial.rng.choice([trial.kill, trial.terminate])(worker)
    trial.feed.send_backlog([key for key in list(trial.feed.sent) if key.startswith("shop")], 2000)
    for _ in range(count):
        trial.start()


def add_input_partition(trial):
    feed = trial.feed
    feed.add_partitions(feed.partitions + 1)
    feed.send(f"newcomer-{feed.partitions}", 300, feed.partitions - 1)


def revise_settings(trial):
    """Replace one worker by one with other settings. The others must adopt them."""
    rules = trial.checker.revisions[-1]
    windows = [f"{span}ms" for span in SPANS_MS] if rules.span else (130, 200, 260)
    window = trial.rng.choice([each for each in windows if each != rules.window])
    if trial.extras:  # another window ends a key's signals, at a basket that nobody can tell
        window = rules.window
    trial.revise(replace(rules, window=window, min_count=rules.min_count + 1))
    kill_at_random(trial)
    _await_ready(trial)


def _await_ready(trial):
    trial.wait(lambda: all(worker.ready() for worker in trial.workers), "the workers to be ready")


def _at_each(name, fault, points):
    return {
        f"{name}: {stage}, {step}": partial(fault, stage=stage, step=step) for stage, step in points
    }


KILLS = {
    **_at_each("kill -9 in a commit", kill_in_commit, COMMIT_POINTS),
    **_at_each("kill -9 in a restore", kill_in_restore, RESTORE_POINTS),
}
FREEZES = _at_each(
    "SIGSTOP in a commit",
    freeze_in_commit,
    [(stage, step) for stage, step in COMMIT_POINTS if step.startswith(("first", "all d"))],
)
FAULTS = {
    **KILLS,
    **FREEZES,
    "SIGSTOP of every worker": freeze_all,
    "kill -9 at any time": kill_at_random,
    "SIGTERM": terminate,
    "slow kernel": partial(slow_down, order=SlowKernel),
    "slow routing": partial(slow_down, order=SlowRouting),
    "commit reply lost, connection closed": partial(lose_commit_reply, hang_up=True),
    "commit reply lost, connection silent": partial(lose_commit_reply, hang_up=False),
    "broker killed and restarted": restart_broker,
    "broker down past the transaction timeout": partial(
        restart_broker, outage=TRANSACTION_SECONDS + 1
    ),
    "broker frozen past the transaction timeout": freeze_broker,
    "aborted input": abort_input,
    "bad events": send_bad_events,
    "tombstones": send_tombstones,
    "wide baskets": send_wide_baskets,
    "every worker down, and a backlog": pile_up,
    "input partition added": add_input_partition,
    "other settings": revise_settings,
    "another number of workers": scale,
}
