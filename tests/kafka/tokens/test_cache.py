"""When tokens are fetched, kept and dropped. The clock is the test's."""

import asyncio
import threading
from types import SimpleNamespace

import pytest

from stream_miner.errors import InputError, MinerError
from stream_miner.kafka.tokens import cache
from stream_miner.kafka.tokens.token import CredentialsRefused, Token
from tests.broker.client import until


class Source:
    """Gives the tokens "1", "2" and so on, each good for 100 s."""

    def __init__(self):
        self.now, self.fetches, self.error = 0.0, 0, None
        self.answering = threading.Event()
        self.answering.set()
        self.tokens = cache.TokenCache(self.fetch, {})

    def fetch(self):
        self.fetches += 1
        self.answering.wait()
        if self.error:
            raise self.error
        return Token(str(self.fetches), lifetime=100, renew_after=50)

    def at(self, now):
        self.now = now
        return asyncio.run(self.tokens.token())


@pytest.fixture
def source(monkeypatch):
    source = Source()
    monkeypatch.setattr(cache, "time", SimpleNamespace(monotonic=lambda: source.now))
    monkeypatch.setattr(cache, "_RENEWAL_SECONDS", 10)
    return source


def test_a_token_is_renewed_halfway(source):
    assert [source.at(now) for now in (0, 49, 51, 100, 500)] == ["1", "1", "2", "2", "3"]


def test_an_outage_is_bridged_and_logged_once(source, caplog):
    source.at(0)
    source.error = MinerError("it is down")
    assert [source.at(now) for now in (60, 60.5, 94)] == ["1", "1", "1"]
    assert source.fetches == 3
    with pytest.raises(cache.NoToken, match="it is down"):
        source.at(96)
    source.error = None
    assert source.at(98) == "5"
    assert caplog.text.count("cannot renew the token for Kafka: it is down") == 1


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (InputError("HTTP 404"), MinerError),
        (KeyError("hidden"), MinerError),
        (CredentialsRefused("revoked"), CredentialsRefused),
    ],
)
def test_once_a_token_has_come_only_refused_credentials_are_final(source, error, kind, caplog):
    source.at(0)
    source.error = error
    with pytest.raises(cache.NoToken) as caught:
        source.at(200)
    assert type(caught.value.failure) is kind
    assert "hidden" not in caplog.text + repr(caught.value)


def test_a_refused_token_is_replaced_but_not_in_a_rush(source):
    source.tokens.refused(source.at(0))
    assert source.at(0.5) == "1"
    source.now = 10
    source.tokens.refused("1")
    assert source.at(10) == "2"
    source.now = 20
    source.tokens.refused("1")  # by a connection that was slow
    assert source.at(20) == "2"


def test_a_slow_fetch_is_shared_and_blocks_nothing(source):
    async def ask():
        source.answering.clear()
        impatient, *patient = (asyncio.create_task(source.tokens.token()) for _ in range(20))
        await until(lambda: source.fetches)
        impatient.cancel()
        source.answering.set()
        assert set(await asyncio.gather(*patient)) == {"1"}

    asyncio.run(ask())
    assert source.fetches == 1


def test_a_fetch_that_hangs_leaves_the_last_token_in_use(source, monkeypatch):
    source.at(0)
    monkeypatch.setattr(cache, "_RENEWAL_SECONDS", 0.01)
    source.answering.clear()
    assert source.at(60) == "1"
    with pytest.raises(cache.NoToken, match="has come in time"):
        source.at(99)
    source.answering.set()
