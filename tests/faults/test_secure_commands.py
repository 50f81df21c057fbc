"""Every command works over TLS and SASL with the documented ACLs, and needs each of them."""

import signal
from contextlib import contextmanager

import pytest

from stream_miner.kafka import topics
from tests.broker.client import wait_for
from tests.broker.secure import PASSWORD
from tests.faults.workers import RiggedWorker
from tests.support import ROOT

COMMANDS = ("produce", "check", "worker", "batch", "tail", "view", "reset")
DENIED = "Kafka denied access to"


def documented_acls(command):
    for line in (ROOT / "docs/security.md").read_text().partition("## ACLs")[2].splitlines():
        cells = [cell.strip().split(", ") for cell in line.replace("`", "").split("|")[1:-1]]
        if cells and command in cells[0]:
            _, (resource,), names, operations = cells
            for name in names:
                for operation in operations:
                    spelt = operation.replace("Configs", " configs"), resource
                    operation, kind = (each.upper().replace(" ", "_") for each in spelt)
                    yield kind, name, operation


class App:
    """An app on the secure broker, whose commands run as the user without privileges."""

    def __init__(self, broker, folder):
        self.broker, self.folder, self.names = broker, folder, broker.settings()
        self.input, self.output = broker.topic(), broker.name()
        self.baskets = folder / "baskets.dat"
        self.baskets.write_text("milk bread\n" * 30)

    def grant(self, acls):
        actual = {"INPUT": self.input, "OUTPUT": self.output}
        self.broker.grant(
            (resource, actual.get(name, name.replace("APP", self.names.app)), operation)
            for resource, name, operation in acls
        )

    @contextmanager
    def running(self, command, password=PASSWORD):
        pace = {"partitions": 1, "window": 10, "snapshot_interval": "200ms"}
        serving = {"log_level": "debug"}
        settings = {
            "produce": {"topic": self.input},
            "check": {"topic": self.input},
            "worker": {"input": self.input, "output": self.output, **pace, **serving},
            "batch": {"interval": "200ms", **serving},
            "tail": {"output": self.output, "once": True},
            "view": {"output": self.output, **serving},
            "reset": {"yes": True},
        }[command]
        login = self.broker.login(app=self.names.app, sasl_username="limited", sasl_password=None)
        with RiggedWorker(
            self.folder,
            {**login, **settings},
            command=command,
            arguments=[self.baskets] if command == "produce" else [],
            env={"STREAM_MINER_SASL_PASSWORD": password},
        ) as process:
            yield process
        assert PASSWORD not in process.log

    def use(self, command):
        """Run a command until it has done its job, or has been denied. Returns its output."""
        jobs = {
            "worker": lambda _: self.broker.read(self.output) and self._log_is_trimmed(),
            "batch": lambda _: self.broker.read(self.names.results),
            "view": lambda process: process.get("/readyz") and process.metric("view_itemsets"),
        }
        if command == "worker":
            self.broker.produce(self.input, [("shop", ["milk"])] * 30 + [("shop", "bad")])
        with self.running(command) as process:

            def over():
                ended = process.exit_code is not None or DENIED in process.log
                return ended or (command in jobs and jobs[command](process))

            wait_for(over, command)
            if command in jobs and DENIED not in process.log:
                process.signal(signal.SIGTERM)
            if DENIED not in process.log:
                assert process.wait() == 0, process.log[-3000:]
        return process.log

    def _log_is_trimmed(self):
        consumer = self.broker.consumer(self.names.routed)
        first, _ = consumer.get_watermark_offsets(consumer.assignment()[0], 60)
        consumer.close()
        return first > 0

    def create_topics(self):
        names = self.names
        kinds = {names.routed: topics.LOG, names.dead_letters: topics.STREAM}
        for name in (names.routed, names.dead_letters, names.snapshots, names.results):
            self.broker.topic(1, dict(kinds.get(name, topics.STATE).required), name)
        self.broker.topic(2, dict(topics.STATE.required), names.progress)
        self.broker.topic(1, name=self.output)


@pytest.fixture
def app(secure_kafka, tmp_path):
    return App(secure_kafka, tmp_path)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_wrong_password_is_named_and_not_shown(app, command):
    with app.running(command, PASSWORD + "-mistyped") as process:
        assert process.wait() == 2
    assert "refused the user name or password" in process.error


def test_each_command_needs_its_documented_acls_and_no_more(app):
    app.create_topics()
    for command in COMMANDS:
        acls = list(documented_acls(command))
        assert acls
        for missing in acls if command != "worker" else ():
            app.grant(set(acls) - {missing})
            assert DENIED in app.use(command), f"{command} does not need {missing}"
        app.grant(acls)
        output = app.use(command)
        assert DENIED not in output, output[-2000:]
        if command in ("check", "tail"):
            assert "milk" in output
    assert not app.broker.partitions(app.names.snapshots)


@pytest.mark.parametrize("missing", documented_acls("worker"), ids=" ".join)
def test_a_worker_that_lacks_an_acl_says_so(app, missing):
    app.create_topics()
    app.grant(set(documented_acls("worker")) - {missing})
    app.broker.produce(app.input, [("shop", ["milk"])] * 30 + [("shop", "bad")])
    with app.running("worker") as worker:
        wait_for(lambda: DENIED in worker.log, "the denial")
        if missing[2] != "DELETE":
            assert worker.wait() == 1
            assert DENIED in worker.error


def test_a_worker_that_may_create_its_topics_does(app):
    create = [("TOPIC", "APP-*", "CREATE"), ("TOPIC", "OUTPUT", "CREATE")]
    app.grant([*documented_acls("worker"), *create])
    assert DENIED not in app.use("worker")
