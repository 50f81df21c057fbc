"""Every metric, by the command that exports it. docs/metrics.md is generated from these."""

from prometheus_client import Counter, Gauge, Histogram

from stream_miner.monitoring.health import Health
from stream_miner.monitoring.registry import OTHER, DataGauge, Metrics
from stream_miner.rejections import LEFT_OUT, REASONS

STAGES = ("route", "mine")
CHORES = (
    *("input_ends", "input_progress", "expiry", "configuration"),
    *("offsets", "topics", "mappings", "trim"),
)
MISTAKES = ("unique_keys", "single_items", "empty_baskets", "all_filtered", "nothing_frequent")
CHANGES = ("added", "updated", "removed")


class WorkerMetrics(Metrics):
    ROLE = "worker"
    USUAL_PORT = 6066

    def __init__(self, health: Health | None = None) -> None:
        super().__init__(health)
        self.events = self.one(Counter, "events_total", "Records taken from the input topic.")
        self.dropped = self.each(
            Counter,
            "events_dropped_total",
            "Events that reached no window: filtered by --where, skipped by --max-basket-size, "
            "a tombstone, late for a time window, or rejected for one of the other reasons.",
            reason=(*LEFT_OUT, *REASONS, OTHER),
        )
        self.transactions = self.one(
            Counter,
            "transactions_total",
            "Baskets that windows have taken; events, where they are grouped.",
        )
        self.retimed = self.one(
            Counter,
            "events_retimed_total",
            "Events dated too far ahead for their time window, which count at their arrival.",
        )
        self.mistakes = self.each(
            Gauge,
            "mapping_mistakes",
            "1 while the events show this reason for getting no useful output.",
            mistake=MISTAKES,
        )
        self.mappings_differ = self.one(
            Gauge, "mappings_differ", "1 while a worker of the app routes with another mapping."
        )
        self.changes = self.each(
            Counter, "changes_total", "Changes to itemsets that were published.", kind=CHANGES
        )
        self.messages = self.one(Counter, "messages_total", "Records sent to the output topic.")
        self.signals = self.each(
            Counter, "signals_total", "Signals that were published.", state=("firing", "resolved")
        )
        self.firing_signals = self.one(Gauge, "firing_signals", "Signals that fire now.")
        self.signal_firing = self.of_data(
            DataGauge,
            "signal_firing",
            "1 for each signal that fires, and absent once it has resolved. Only a worker's "
            "oldest 1,000 have a series.",
            ("key", "id", "items", "target"),
            most=1000,
        )
        self.lag = self.each(
            Gauge,
            "lag_records",
            "Records not yet processed in this worker's partitions: events for route, "
            "segments of many events for mine.",
            stage=STAGES,
        )
        self.stalled = self.each(
            Gauge,
            "stalled_partitions",
            "Partitions that have had records waiting, and have not advanced, for a minute.",
            stage=STAGES,
        )
        self.held = self.one(
            Gauge, "held_baskets", "Baskets that wait for an input partition that is behind."
        )
        self.failing_chores = self.each(
            Gauge, "chore_failing", "1 while this periodic task fails.", chore=CHORES
        )
        self.missing_topics = self.one(
            Gauge, "missing_topics", "Topics of the app that do not exist just now."
        )
        self.latency = self.one(
            Histogram,
            "latency_seconds",
            "From the Kafka timestamp of the oldest event in a commit until its changes are "
            "committed.",
        )
        self.step_time = self.each(
            Histogram,
            "step_seconds",
            "Time to map a batch of events (route), or to step a partition's windows (mine).",
            stage=STAGES,
        )
        self.commit_time = self.each(
            Histogram, "commit_seconds", "Time to send and commit a transaction.", stage=STAGES
        )
        self.failures = self.each(
            Counter,
            "failures_total",
            "Times that a partition lost its state to an error, and had to be restored.",
            stage=STAGES,
        )
        self.restore_time = self.each(
            Histogram,
            "restore_seconds",
            "Time to restore a partition. The count is the number of restores.",
            stage=STAGES,
        )
        self.rebalances = self.each(
            Counter, "rebalances_total", "Assignments received from the group.", stage=STAGES
        )
        self.partitions = self.each(
            Gauge, "partitions", "Partitions assigned to this worker.", stage=STAGES
        )
        self.restored_share = self.one(
            Gauge,
            "restored_share",
            "The share of the app's routed partitions that this worker has restored. The sum "
            "over all workers is 1 when every key is being mined.",
        )
        self.keys = self.one(Gauge, "keys", "Keys that have a window.")
        self.limited_keys = self.one(
            Gauge,
            "limited_keys",
            "Keys whose least count was raised to fit a limit on their table.",
        )
        self.slow_keys = self.one(Gauge, "slow_keys", "Keys that are mined in the background.")
        self.paced_keys = self.one(
            Gauge, "paced_keys", "Keys whose steps are made larger to fit --max-key-output."
        )
        self.expired_keys = self.one(Counter, "keys_expired_total", "Keys dropped by --key-ttl.")
        self.itemsets = self.one(Gauge, "itemsets", "Itemsets in all tables.")
        self.window_transactions = self.one(Gauge, "window_transactions", "Baskets in all windows.")
        self.window_memory = self.one(Gauge, "window_memory_bytes", "Memory held by all windows.")
        self.snapshots = self.one(Counter, "snapshots_total", "Snapshots of keys committed.")
        self.snapshot_age = self.one(
            Gauge,
            "snapshot_age_seconds",
            "Age of the oldest change that is in no snapshot yet; 0 if there is none.",
        )


class BatchMetrics(Metrics):
    ROLE = "batch"
    USUAL_PORT = 6067

    def __init__(self, health: Health | None = None) -> None:
        super().__init__(health)
        self.audits = self.one(
            Counter, "audits_total", "Snapshots whose digest was compared with negFIN's."
        )
        self.mismatches = self.one(
            Counter, "audit_mismatches_total", "Audits in which the two differed."
        )
        self.mismatched_keys = self.one(
            Gauge, "audit_mismatched_keys", "Keys whose newest audit found a mismatch."
        )
        self.results = self.each(
            Counter,
            "batch_results_total",
            "Results published: whole, limited to fit, or the tombstone of a dropped key.",
            outcome=("whole", "limited", "dropped"),
        )
        self.mine_time = self.one(
            Histogram, "batch_mine_seconds", "Time to audit a key and find its itemsets and rules."
        )
        self.pending = self.one(
            Gauge, "batch_pending_keys", "Keys whose newest snapshot has not been mined."
        )
        self.failures = self.one(
            Counter, "batch_failures_total", "Rounds that an error from Kafka cut short."
        )


class ViewMetrics(Metrics):
    ROLE = "view"
    USUAL_PORT = 8080

    def __init__(self, health: Health | None = None) -> None:
        super().__init__(health)
        self.messages = self.one(Counter, "view_messages_total", "Change messages folded.")
        self.bad_messages = self.one(
            Counter, "view_bad_messages_total", "Records passed over as no change message."
        )
        self.missing_topics = self.one(
            Gauge, "missing_topics", "1 while the output topic does not exist."
        )
        self.lag = self.one(Gauge, "view_lag_records", "Records of the output topic still to read.")
        self.tables = self.each(
            Gauge,
            "view_tables",
            "Tables held. A partial one is incomplete: the view began to read after its last "
            "reset, so it lacks some itemsets.",
            state=("complete", "partial"),
        )
        self.itemsets = self.one(Gauge, "view_itemsets", "Itemsets in all tables held.")
        self.request_time = self.one(
            Histogram, "view_request_seconds", "Time to answer a request to the API."
        )
        self.top = self.ranking(
            "top_itemset_support", "Support of the most frequent itemsets, from 0 to 1.", most=200
        )
        self.rising = self.ranking(
            "rising_itemset_growth",
            "Support of the itemsets that rose by more than chance, as a multiple of what it was.",
            most=200,
        )
