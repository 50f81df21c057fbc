"""The page of `stream-miner view`, on real Kafka."""

import re
from signal import SIGSTOP

from playwright.sync_api import expect

from tests import naive
from tests.broker.client import wait_for
from tests.broker.cluster import Cluster
from tests.view.programs import address_of, started
from tests.view.served import get
from tests.view.streams import encoded, message, signal

FIRST, SECOND = naive.table_of("pq:3"), naive.table_of("pq:4")
FLOWING = re.compile("Live|Quiet")  # a slow machine may take a minute between two messages


def view_of(kafka, output, *flags):
    return started("view", "--brokers", kafka.address, "--output", output, "--port", 0, *flags)


def test_a_broker_that_hangs_or_dies_is_shown_and_so_is_its_return(visit):
    with Cluster() as cluster:
        output, signals, (broker,) = cluster.topic(), cluster.topic(), cluster.nodes
        cluster.produce(output, [("k", message(FIRST))])
        cluster.produce(signals, [("k", signal())])
        with view_of(cluster, output, "--signals-topic", signals) as view:
            page = visit(address := address_of(view))
            status, state = page.locator("#status"), page.locator(".state")

            def expect_outage():
                expect(status).to_have_text("Out of date")
                expect(page.locator("#notice")).to_contain_text("Not live: ")
                expect(page.locator("#changed")).to_contain_text("last change")
                expect(state).to_have_text("Was firing")

            expect(status).to_have_text(FLOWING)
            expect(state).to_have_text("Firing")
            broker.process.send_signal(SIGSTOP)
            expect_outage()
            broker.kill()
            wait_for(lambda: get(address, "/readyz")[0] == 503, "the view to be unready")
            expect_outage()

            broker.start()
            cluster.wait_until_ready()
            cluster.produce(output, [("k", message(SECOND, FIRST, seq=2))])
            cluster.produce(signals, [("k", signal(state="resolved"))])
            expect(page.locator("#seq")).to_have_text("2")
            expect(status).to_have_text(FLOWING)
            expect(state).to_have_text("Resolved")


def test_a_missing_empty_wrong_or_unfinished_topic_gives_its_cause(kafka, visit):
    topic = kafka.name()
    with view_of(kafka, topic, "--signals-topic", topic) as view:
        page = visit(address_of(view))
        notice = page.locator("#notice")
        expect(notice).to_contain_text(re.compile(f"there is no topic {topic}.*start the worker"))
        kafka.topic(name=topic)
        expect(notice).to_contain_text(f"The topic {topic} is empty. Check that a worker runs")
        kafka.produce(topic, [("k", {"items": ["tea"]})])
        expect(notice).to_contain_text("no change messages. Give the view the worker's --output")
        expect(page.locator("#signal-summary")).to_contain_text("check --signals-topic")
        kafka.produce(topic, [("k", message(FIRST))])
        expect(page.locator("#status")).to_have_text(FLOWING)
    with view_of(kafka, topic, "--start", "end") as view:
        expect(visit(address_of(view)).locator("#notice")).to_contain_text("since --start end")


def test_a_view_that_has_not_read_to_the_end_is_catching_up(kafka, visit):
    topic = kafka.topic()
    kafka.produce(topic, [("k", message(FIRST))])
    producer = kafka.producer(transactional_id=kafka.name(), transaction_timeout_ms=600_000)
    producer.begin_transaction()
    producer.produce(topic, encoded(message(SECOND, FIRST, seq=2)), "k")
    producer.flush()
    with view_of(kafka, topic) as view:
        page = visit(address_of(view))
        expect(page.locator("#seq")).to_have_text("1")
        expect(page.locator("#status")).to_have_text("Catching up")
        producer.commit_transaction()
        expect(page.locator("#seq")).to_have_text("2")
        expect(page.locator("#status")).to_have_text(FLOWING)
