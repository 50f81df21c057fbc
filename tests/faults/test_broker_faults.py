"""Brokers die and replies go missing, and no change is lost, repeated or wrong."""

import signal

from confluent_kafka.admin import NewTopic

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


def test_work_goes_on_without_one_of_three_brokers():
    with Cluster(3) as cluster, Trial(cluster) as trial:
        trial.start().wait_until_ready()
        topics = cluster.admin.list_topics(timeout=60).topics
        for name in (trial.names.routed, trial.names.snapshots, trial.names.progress):
            assert {len(each.replicas) for each in topics[name].partitions.values()} == {3}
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
            lambda: cluster.admin.list_topics(timeout=60).topics["lone"].partitions[0].leader < 0,
            "the partition to lose its leader",
        )
        producer.commit_transaction(60)
        cluster.nodes[2].start()
        cluster.wait_until_ready()
        wait_for(lambda: cluster.read("lone"), "the commit marker", seconds=30)
