"""One token for all of a process's connections. It is renewed when a new connection needs it."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import lru_cache, partial

from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaConnectionError

from stream_miner.errors import InputError, MinerError
from stream_miner.kafka.tokens.aws import sign_token
from stream_miner.kafka.tokens.oauth import read_token_file, request_token
from stream_miner.kafka.tokens.token import CredentialsRefused, Token
from stream_miner.settings.kafka import KafkaSettings

PAUSE_SECONDS = 1.0  # the least time between two fetches
FETCH_SECONDS = 10.0  # how long a connection waits for a fetch, if there is no token
_RENEWAL_SECONDS = 0.5  # and how long, if the last token is still valid
_MARGIN_SECONDS = 5.0  # a token is not used this close to its expiry, or in its last tenth

log = logging.getLogger(__name__)


class NoToken(KafkaConnectionError):  # type: ignore[misc]
    """aiokafka tries again after an error of this kind. Any other would kill the client."""

    def __init__(self, failure: MinerError) -> None:
        super().__init__(str(failure))
        self.failure = failure


@lru_cache(maxsize=4)  # clients share connections only if they have the same provider
def tokens_for(settings: KafkaSettings) -> "TokenCache":
    if settings.sasl_mechanism == "AWS_MSK_IAM":
        fetch = partial(sign_token, settings.brokers or "")
    elif settings.oauth_token_file:
        fetch = partial(read_token_file, settings.oauth_token_file)
    else:
        fetch = partial(request_token, settings)
    return TokenCache(fetch, dict(each.split("=", 1) for each in settings.oauth_extensions or ()))


class TokenCache(AbstractTokenProvider):  # type: ignore[misc]
    """Any event loop may use it. Each fetch has a thread, which never holds up an exit."""

    def __init__(self, fetch: Callable[[], Token], extensions: dict[str, str]) -> None:
        self._fetch, self._extensions = fetch, extensions
        self._lock = threading.Lock()
        self._text = ""
        self._failure: MinerError | None = None  # of the last fetch
        self._fetching: Future[None] | None = None
        self._asked_at = self._fetched_at = self._renew_at = self._usable_until = -math.inf

    def extensions(self) -> dict[str, str]:
        return self._extensions

    async def token(self) -> str:
        if fetching := self._renew_if_due():
            patience = _RENEWAL_SECONDS if self._usable() else FETCH_SECONDS
            if (seconds := self._asked_at + patience - time.monotonic()) > 0:
                await asyncio.wait([asyncio.wrap_future(fetching)], timeout=seconds)
        if self._usable():
            return self._text
        raise NoToken(self._failure or MinerError("no token to log in with has come in time"))

    def refused(self, text: str) -> None:
        """Drop a token that the broker refused, since it may have been revoked.

        One that has only just been fetched is kept, because the next would be refused too.
        """
        with self._lock:
            if text == self._text and time.monotonic() > self._fetched_at + PAUSE_SECONDS:
                self._usable_until = -math.inf
                if not self._failure:
                    self._renew_at = -math.inf

    def _usable(self) -> bool:
        return time.monotonic() < self._usable_until

    def _renew_if_due(self) -> Future[None] | None:
        with self._lock:
            if not self._fetching and time.monotonic() >= self._renew_at:
                self._asked_at, self._fetching = time.monotonic(), Future()
                self._fetching.set_running_or_notify_cancel()
                threading.Thread(target=self._renew, args=[self._fetching], daemon=True).start()
            return self._fetching

    def _renew(self, done: Future[None]) -> None:
        outcome: Token | MinerError
        try:
            outcome = self._fetch()
        except MinerError as error:
            outcome = error
        except Exception as error:  # a library's own text might hold a secret
            outcome = MinerError(f"fetching a token failed with {type(error).__name__}")
        with self._lock:
            self._renew_at = time.monotonic() + PAUSE_SECONDS
            if isinstance(outcome, Token):
                self._keep(outcome)
            else:
                self._note(outcome)
            self._fetching = None
        done.set_result(None)

    def _keep(self, token: Token) -> None:
        if self._failure and self._text:
            log.info("tokens for Kafka come again")
        self._text, self._failure, self._fetched_at = token.text, None, time.monotonic()
        margin = min(_MARGIN_SECONDS, token.lifetime / 10)
        self._usable_until = self._asked_at + token.lifetime - margin
        self._renew_at = max(self._renew_at, self._asked_at + token.renew_after)

    def _note(self, failure: MinerError) -> None:
        # Before the first token there is no warning: the client fails to start, with this error.
        if self._text:
            if not self._failure:
                log.warning(
                    "cannot renew the token for Kafka: %s. The last one is used while it lasts, "
                    "and then work waits",
                    failure,
                )
            if isinstance(failure, InputError) and not isinstance(failure, CredentialsRefused):
                failure = MinerError(str(failure))  # the settings have worked, so this may heal
        self._failure = failure
