"""The operator's commands work with their documented ACLs, and need each of them."""

from contextlib import suppress

import pytest

from stream_miner.cli.main import program
from stream_miner.errors import InputError
from stream_miner.events import parts
from stream_miner.kafka import topics
from stream_miner.kafka.clients import Forbidden
from stream_miner.tools.operating.stored_keys import partition_of
from tests.faults.test_secure_commands import DENIED, documented_acls
from tests.faults.workers import flags
from tests.support import run
from tests.worker.support import App

# Each row's name, and what its user would run. The last one's output must hold the text.
USES = {
    "tail --app": ([["tail", "--once"]], "milk"),
    "status": ([["status"], ["status", "shop"]], '"size":20'),
    "dead-letters": ([["dead-letters"]], "bad_json"),
    "dead-letters --replay": ([["dead-letters", "--replay"]], '"sent":1'),
    "forget": ([["forget", "absent"], ["forget", "shop", "--yes"]], '"result_deleted":true'),
}


@pytest.fixture(scope="module")
def app(secure_kafka, tmp_path_factory):
    """It has a key with a result and with events after its snapshot, and a dead letter."""
    with App(secure_kafka, tmp_path_factory.mktemp("operating")) as app:
        secure_kafka.produce(app.input, [("shop", "bad")])
        worker = app.start("--window", 50, "--min-count", 2)
        for _ in range(2):
            app.send([("shop", ["milk"])] * 10)
            app.settles(50)
        worker.kill()
        results = secure_kafka.topic(2, dict(topics.STATE.required), app.settings.results)
        ((key, value, headers),) = parts.split("key=shop", b"{}", 0, 100)
        producer = secure_kafka.producer()
        producer.produce(results, value, key, partition_of("shop", 2), headers=headers)
        producer.flush(60)
        yield app


@pytest.mark.parametrize("name", USES)
def test_a_command_needs_exactly_its_documented_acls(app, name):
    actual = {"INPUT": app.input, "OUTPUT": app.output}
    acls = {
        (resource, actual.get(each, each.replace("APP", app.settings.app)), operation)
        for resource, each, operation in documented_acls(name)
    }
    assert acls
    login = flags(app.kafka.login(app=app.settings.app, sasl_username="limited"))
    commands, expected = USES[name]

    for missing in sorted(acls):
        app.kafka.grant(acls - {missing})
        assert is_denied([[*command, *login] for command in commands]), missing
    app.kafka.grant(acls)
    for command in commands:
        done = run(*command, *login)
        assert DENIED not in done.stderr
    assert done.returncode == 0 and expected in done.stdout, done.stderr


def is_denied(commands):
    """In this process, which is much quicker. But `tail` would take over its signals."""
    if commands[0][0] == "tail":
        return DENIED in run(*commands[0]).stderr
    try:
        for command in commands:
            with suppress(InputError):
                program(command, standalone_mode=False)
    except Forbidden:
        return True
    return False
