"""`stream-miner batch`"""

from stream_miner.cli.options import command
from stream_miner.errors import InputError, MinerError
from stream_miner.settings.batch_worker import ResultSettings, RoundSettings
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.serving import ServingSettings
from stream_miner.settings.suggestions import SuggestionsTopicSettings


@command
def batch(
    kafka: KafkaSettings,
    pace: RoundSettings,
    settings: ResultSettings,
    suggestions: SuggestionsTopicSettings,
    serving: ServingSettings,
) -> None:
    """Mine and audit an app's snapshots, and publish itemsets and rules to APP-results.

    Without --min-support or --min-count, each window is mined at its own thresholds.
    With --suggestions-topic, it also publishes each item's best partners.
    Start several to share the partitions.
    """
    import asyncio

    from batch.worker.running import run_in_group, run_once
    from batch.worker.suggesting import SuggestionsWanted
    from stream_miner.cli.stopping import run_until_stopped
    from stream_miner.monitoring.logs import start_logging

    topic = suggestions.suggestions_topic
    if topic in (kafka.results, kafka.snapshots, kafka.progress, kafka.routed, kafka.dead_letters):
        raise InputError(f"--suggestions-topic: the app keeps other things in {topic}")
    wanted = SuggestionsWanted(topic, suggestions.partners) if topic else None
    start_logging(serving)
    if not pace.once:
        run_until_stopped(run_in_group(kafka, settings, pace, serving, wanted))
    elif keys := asyncio.run(run_once(kafka, settings, pace, wanted)):
        shown = ", ".join(map(repr, keys[:5])) + (f" and {len(keys) - 5} more" if keys[5:] else "")
        raise MinerError(
            f"the published table fails the audit for {shown}: "
            "see StreamMinerAuditMismatch in docs/runbook.md"
        )
