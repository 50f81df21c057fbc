"""Whole processes, with tokens that expire, stop coming, and are refused."""

import pytest

from stream_miner.settings.declare import flag_of
from tests.broker.token_server import CLIENT_SECRET
from tests.support import run
from tests.worker.support import App, random_events

WINDOW = 30


def flags(settings):
    return [f"{flag_of(name)}={value}" for name, value in settings.items()]


def test_a_worker_stays_exact_and_calm_as_tokens_expire_and_through_an_outage(
    secure_kafka, server, tmp_path
):
    server.seconds = 5
    login = flags(secure_kafka.token_login(**server.login()))
    with App(secure_kafka, tmp_path) as app:

        def work():
            app.send(random_events(len(app.events), 40))
            app.settles(WINDOW)

        worker = app.start(*login, "--window", WINDOW, "--min-count", 2, "--log-level", "debug")
        work()
        settled, enough = len(worker.log()), len(server.issued) + 4
        while len(server.issued) < enough:
            work()
        assert " ERROR " not in worker.log()[settled:]
        assert "will be restored" not in worker.log()[settled:]

        server.stop()
        app.until(lambda: "does not answer: NoToken" in worker.log(), "the last token to expire")
        app.send(random_events(0, 100))
        server.start()
        work()
        assert worker.log().count("cannot renew the token for Kafka: cannot reach the token") == 1
        assert "tokens for Kafka come again" in worker.log()
        metrics = worker.get("/metrics")

        server.secret = "another"
        assert worker.ended() == 2
        assert "refused the client (invalid_client)" in worker.log().splitlines()[-1]
        assert "Traceback" not in worker.log()
        for secret in (CLIENT_SECRET, *(token[-40:] for token in server.issued)):
            assert secret not in worker.log() + metrics


@pytest.mark.parametrize("refuser", ["broker", "token server"])
@pytest.mark.parametrize(
    "command",
    [
        "worker --input in --output out --port 0",
        "batch --port 0",
        "view --output out --port 0",
        "tail --output out",
        "check --topic in",
        "produce FILE --topic in",
        "reset --yes",
        "status",
        "dead-letters",
        "forget shop --yes",
    ],
)
def test_every_command_names_a_refusal(secure_kafka, server, tmp_path, command, refuser):
    server.claims = {"aud": "another"}
    secret = CLIENT_SECRET if refuser == "broker" else CLIENT_SECRET + "-mistyped"
    login = secure_kafka.token_login(**server.login())
    del login["oauth_client_secret"]
    baskets = tmp_path / "baskets.dat"
    baskets.write_text("milk bread\n")
    arguments = [baskets if word == "FILE" else word for word in command.split()]
    finished = run(*arguments, *flags(login), env={"STREAM_MINER_OAUTH_CLIENT_SECRET": secret})
    assert finished.returncode == 2, finished.stderr
    refused = "refused the token" if refuser == "broker" else "refused the client"
    assert refused in finished.stderr.splitlines()[-1]
    assert CLIENT_SECRET not in finished.stderr
