"""Every command works over TLS and SASL with the documented ACLs, and needs each of them."""

import operator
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


def denials(log):
    """A view that may not look for signals says so at the debug level, and does without them."""
    return [line for line in log.splitlines() if DENIED in line and " DEBUG " not in line]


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
        self.uses = 0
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
        names = self.names
        # Of the commands that would run for ever, what shows that they have done something.
        marks = {
            "worker": lambda: (len(self.broker.read(self.output)), self._log_start()),
            "batch": lambda: (len(self.broker.read(names.results)),),
        }
        before = (
            marks[command]() if command in marks and self.broker.partitions(self.output) else ()
        )
        if command == "worker":
            self.uses += 1
            events = [("shop", ["milk", self.uses])] * 30 + [("shop", "bad")]
            self.broker.produce(self.input, events)
        with self.running(command) as process:

            def done():
                if command in marks:
                    return all(map(operator.gt, marks[command](), before or (0, 0)))
                return (
                    command == "view" and process.get("/readyz") and process.metric("view_itemsets")
                )

            wait_for(
                lambda: process.exit_code is not None or denials(process.log) or done(), seconds=60
            )
            if not denials(process.log):
                process.signal(signal.SIGTERM)
                assert process.wait() == 0 or DENIED in process.error, process.log[-3000:]
            elif "the trim chore" not in process.log:
                assert process.wait() == 1
                assert DENIED in process.error
        return process.log

    def _log_start(self):
        consumer = self.broker.consumer(self.names.routed)
        first, _ = consumer.get_watermark_offsets(consumer.assignment()[0], 60)
        consumer.close()
        return first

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


def test_each_command_works_with_its_documented_acls(app):
    app.create_topics()
    for command in COMMANDS:
        acls = list(documented_acls(command))
        assert acls
        app.grant([*acls, *documented_acls(f"{command} clearing the outputs")])
        output = app.use(command)
        assert denials(output) == []
        if command in ("check", "tail"):
            assert "milk" in output
    assert not app.broker.partitions(app.names.snapshots)


@pytest.mark.parametrize(
    ("command", "missing"),
    [
        pytest.param(command, acl, id=" ".join((command, *acl)))
        for command in COMMANDS
        for acl in documented_acls(command)
    ],
)
def test_a_command_that_lacks_an_acl_says_so(app, command, missing):
    app.create_topics()
    if command == "check":
        app.broker.produce(app.input, [("shop", ["milk"])])
    elif command in ("batch", "tail", "view"):
        app.grant(documented_acls("worker"))
        app.use("worker")
    app.grant(set(documented_acls(command)) - {missing})
    assert denials(app.use(command))


def test_a_worker_that_may_create_its_topics_does(app):
    create = [("TOPIC", "APP-*", "CREATE"), ("TOPIC", "OUTPUT", "CREATE")]
    app.grant([*documented_acls("worker"), *create])
    assert DENIED not in app.use("worker")
