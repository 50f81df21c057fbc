"""Brokers die and replies go missing, and no change is lost, repeated or wrong."""

import asyncio
import resource
import signal

import pytest
from confluent_kafka.admin import ConfigResource, NewTopic

from stream_miner.errors import InputError
from stream_miner.kafka.clients import running, start_admin
from stream_miner.kafka.patches.creating import topic_defaults
from stream_miner.kafka.topics import STREAM, ensure
from tests.broker.client import wait_for
from tests.broker.cluster import LONE_VERSION, Cluster
from tests.faults import catalogue
from tests.faults.trial import TRANSACTION_SECONDS, Trial
from tests.faults.workers import Worker


def test_a_restart_a_long_outage_and_lost_commit_replies(cluster):
    with Trial(cluster, brokers=cluster.proxy.address) as trial:
        trial.start().wait_until_ready()
        with trial.flowing():
            for hang_up in (True, False):
                catalogue.lose_commit_reply(trial, hang_up)
                trial.recover()
            catalogue.restart_broker(trial)
            catalogue.restart_broker(trial, outage=TRANSACTION_SECONDS + 1)
        trial.finish()


def test_sigterm_with_the_broker_down_ends_the_worker_within_15_seconds(cluster):
    (node,) = cluster.nodes
    with Trial(cluster, session_timeout=None, transaction_timeout=None) as trial:
        with Worker(trial.folder, trial.settings) as worker, trial.flowing():
            worker.wait_until_ready()
            trial.recover()
            node.kill()
            trial.pause(0.5)
            worker.signal(signal.SIGTERM)
            worker.wait(seconds=15)
            assert "Traceback" not in worker.log
        node.start()
        cluster.wait_until_ready()
        trial.start()
        trial.finish()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits another process")
def test_more_input_partitions_than_open_files(kafka, tmp_path, partitions=120, files=100):
    names, topic, output = kafka.settings(), kafka.topic(partitions), kafka.topic()
    events = [("shop", {"items": ["tea", "milk"]}, number) for number in range(partitions)]
    kafka.produce(topic, events * 2)
    settings = {"brokers": kafka.address, "app": names.app, "input": topic, "output": output}
    with Worker(tmp_path, {**settings, "partitions": 2, "slide": 2}) as worker:
        resource.prlimit(worker.pid, resource.RLIMIT_NOFILE, (files, files))
        worker.wait_until_ready()
        wait_for(lambda: any(m["seq"] == 2 * partitions for m in kafka.read_json(output)), pause=1)
        worker.signal(signal.SIGTERM)
        assert worker.wait() == 0
        assert "Too many open files" not in worker.log and worker.log.count("\n") < 30


def replication(cluster, name):
    """A topic's replicas, and how many of them a write must reach."""
    (partition, *_) = wait_for(
        lambda: cluster.admin.list_topics().topics.get(name)
    ).partitions.values()
    (described,) = cluster.admin.describe_configs([ConfigResource("topic", name)]).values()
    return len(partition.replicas), int(described.result()["min.insync.replicas"].value)


def check_replication_factors(cluster):
    async def create(name, replicas):
        async with running(start_admin(cluster.settings())) as admin:
            defaults = await topic_defaults(admin, name, 1, None)
            assert (defaults.replicas, defaults.config["min.insync.replicas"]) == (1, "1")
            await ensure(admin, name, STREAM, 1, replicas)

    for asked, in_sync in ((1, 1), (2, 1), (3, 2)):
        asyncio.run(create(f"asked-{asked}", asked))
        assert replication(cluster, f"asked-{asked}") == (asked, in_sync)
    with pytest.raises(InputError, match="lower --replication-factor"):
        asyncio.run(create("asked-4", 4))


def test_work_goes_on_without_one_of_three_brokers_that_have_stock_settings():
    stock = {"default.replication.factor": 1, "min.insync.replicas": 1}
    with Cluster(3, properties=stock) as cluster, Trial(cluster) as trial:
        check_replication_factors(cluster)
        trial.start().wait_until_ready()
        topics = cluster.admin.list_topics().topics
        for name in (trial.names.routed, trial.names.snapshots, trial.names.progress):
            assert replication(cluster, name) == (3, 2)
        with trial.flowing():
            trial.recover()
            cluster.nodes[topics[trial.names.routed].partitions[0].leader].kill()
            trial.pause(0.5)
            trial.recover()
            catalogue.kill_in_commit(trial, "mine", "all delivered")
        trial.finish()


def test_the_release_for_lone_brokers_ends_a_transaction_on_a_partition_without_a_leader():
    """Kafka 4.3.1 and 4.4.0 fail this. Run it before raising `LONE_VERSION`."""
    with Cluster(3, LONE_VERSION) as cluster:
        unreplicated = NewTopic("lone", 1, replica_assignment=[[2]])
        cluster.admin.create_topics([unreplicated])["lone"].result()
        producer = cluster.producer(transactional_id="writer")
        producer.begin_transaction()
        producer.produce("lone", b"committed")
        assert producer.flush(60) == 0
        cluster.nodes[2].kill()
        wait_for(
            lambda: cluster.admin.list_topics().topics["lone"].partitions[0].leader < 0,
            "the partition to lose its leader",
        )
        producer.commit_transaction(60)
        cluster.nodes[2].start()
        cluster.wait_until_ready()
        wait_for(lambda: cluster.read("lone"), "the commit marker", seconds=30)
