import asyncio
import logging

import pytest

from stream_miner.kafka.clients import running, start_admin
from stream_miner.kafka.tokens import cache
from tests.broker.token_server import TokenServer


@pytest.fixture
def server():
    with TokenServer() as server:
        yield server


@pytest.fixture
def no_pause(monkeypatch):
    monkeypatch.setattr(cache, "PAUSE_SECONDS", 0)


@pytest.fixture
def log_in(secure_kafka, caplog):
    """Start a client at the OAUTHBEARER listener, with every logger at its most talkative."""
    caplog.set_level(logging.DEBUG)
    app = secure_kafka.name()

    async def ask(**changes):
        settings = secure_kafka.settings(app=app, **secure_kafka.token_login(**changes))
        async with running(start_admin(settings)) as admin:
            return await admin.describe_cluster()

    return lambda **changes: asyncio.run(ask(**changes))
