"""The long run: python -m tests.faults --faults 200 --events 10000000"""

import argparse
import time

from tests.broker.client import QUICK_COMPACTION
from tests.broker.cluster import LONE_VERSION, VERSION, Cluster
from tests.faults.basket_checker import BasketRules
from tests.faults.catalogue import FAULTS, start_incidents
from tests.faults.checker import Rules
from tests.faults.spread_feed import SPANS_MS
from tests.faults.trial import Trial

KEYS = 24


def schedule(rng, count):
    """Every fault once before any comes again, and the number of workers changed more often."""
    names = []
    while len(names) < count:
        deck = [*FAULTS, *["another number of workers"] * 3]
        names += rng.sample(deck, len(deck))
    return names[:count]


def run(cluster, rules, faults, events, seed, extras):
    started, done = time.monotonic(), 0
    options = {"brokers": cluster.proxy.address, "restate_interval": "20s", "key_ttl": "1d"}
    with Trial(cluster, rules, seed=seed, sample=10, extras=extras, **options) as trial:
        for topic, partitions in ((trial.names.snapshots, 3), (trial.names.progress, 4)):
            cluster.topic(partitions, {**QUICK_COMPACTION, "segment.ms": "10000"}, topic)
        trial.start().wait_until_ready()
        # Each fault gets its share of the events, within a few seconds.
        share = events / faults
        with trial.flowing(KEYS, int(share / 2), allowance=lambda: share * (done + 1)):
            for name in schedule(trial.rng, faults):
                print(
                    f"{time.monotonic() - started:6.0f} s {trial.feed.total:>10,} events "
                    f"{len(trial.workers)} workers  fault {done + 1}: {name}",
                    flush=True,
                )
                if extras:
                    start_incidents(trial)
                FAULTS[name](trial)
                # The others strike while the workers are still recovering.
                if trial.rng.random() < 0.4:
                    trial.recover()
                trial.wait(lambda least=share * (done - 2): trial.feed.total >= least, "the events")
                done += 1
            trial.wait(lambda: trial.feed.total >= events, "the last events")
        trial.finish()
    print(
        f"Nothing lost, repeated or wrong: {faults} faults, {trial.feed.total:,} events, "
        f"{trial.checker.messages:,} messages folded, {trial.checker.compared:,} tables equal to "
        f"brute force, {trial.signals_checked:,} signals, {trial.feed.bad.total()} dead letters, "
        f"{time.monotonic() - started:.0f} s"
    )


def main():
    parser = argparse.ArgumentParser(description="Disturb workers, and check what they publish.")
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--events", type=int, help="default: 10 million, or 1 with --baskets")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--nodes", type=int, default=1, choices=(1, 3), help="of Kafka")
    parser.add_argument("--kafka", help=f"default: {LONE_VERSION} for one node, else {VERSION}")
    parser.add_argument("--count-windows", action="store_true", help="in place of time windows")
    parser.add_argument(
        "--baskets", action="store_true", help="made of lines, repeats, updates and deletes"
    )
    parser.add_argument(
        "--extras", action="store_true", help="with rows and signals; revisions keep the window"
    )
    arguments = parser.parse_args()
    kind, events = (BasketRules, 10**6) if arguments.baskets else (Rules, 10**7)
    version = arguments.kafka or (LONE_VERSION if arguments.nodes == 1 else VERSION)
    with Cluster(arguments.nodes, version) as cluster:
        rules = kind() if arguments.count_windows else kind(window=f"{SPANS_MS[1]}ms")
        run(
            cluster,
            rules,
            arguments.faults,
            arguments.events or events,
            arguments.seed,
            arguments.extras,
        )


if __name__ == "__main__":
    main()
