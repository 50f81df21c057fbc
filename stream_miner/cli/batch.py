"""`stream-miner batch`"""

from stream_miner.cli.options import command
from stream_miner.errors import MinerError
from stream_miner.settings.batch_worker import ResultSettings, RoundSettings
from stream_miner.settings.kafka import KafkaSettings
from stream_miner.settings.serving import ServingSettings


@command
def batch(
    kafka: KafkaSettings, pace: RoundSettings, settings: ResultSettings, serving: ServingSettings
) -> None:
    """Mine and audit an app's snapshots, and publish itemsets and rules to APP-results.

    Without --min-support or --min-count, each window is mined at its own thresholds.
    Start several to share the partitions.
    """
    import asyncio

    from batch.worker.running import run_in_group, run_once
    from stream_miner.cli.stopping import run_until_stopped
    from stream_miner.monitoring.logs import start_logging

    start_logging(serving)
    if not pace.once:
        run_until_stopped(run_in_group(kafka, settings, pace, serving))
    elif keys := asyncio.run(run_once(kafka, settings, pace)):
        shown = ", ".join(map(repr, keys[:5])) + (f" and {len(keys) - 5} more" if keys[5:] else "")
        raise MinerError(
            f"the published table fails the audit for {shown}: "
            "see StreamMinerAuditMismatch in docs/runbook.md"
        )
