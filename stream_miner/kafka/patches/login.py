"""A connection that keeps its SASL login out of the log, and notices a refused token.

A broker cuts a connection off at its first request after the token expires, or after
`connections.max.reauth.ms`. aiokafka never logs in again, so that request would fail. Instead, the
connection asks to be replaced before its session ends.
"""

import math
import random
import time
from collections.abc import Awaitable
from functools import cache
from typing import Any

from aiokafka.conn import AIOKafkaConnection, OAuthAuthenticator
from aiokafka.errors import SaslAuthenticationFailed
from aiokafka.protocol.admin import SaslAuthenticateRequest

# The share of a session that is used. It is random, so that connections are replaced one by one.
_USED_SHARE = 0.7, 0.85


class LoginConnection(AIOKafkaConnection):  # type: ignore[misc]
    _replace_at = math.inf
    _token = ""

    async def connect(self) -> Any:
        if not (tokens := self._sasl_oauth_token_provider):
            return await super().connect()
        # Get the token first, so that no connection is opened if there is none.
        self._token = await tokens.token()
        try:
            return await super().connect()
        except SaslAuthenticationFailed:
            tokens.refused(self._token)
            raise

    def authenticator_oauth(self) -> "_BearerLogin":
        return _BearerLogin(self._sasl_oauth_token_provider, self._token)

    def connected(self) -> bool:
        """False also when the session is nearly over, so that the pool makes a new connection."""
        return super().connected() and time.monotonic() < self._replace_at

    def send(self, request: Any, expect_response: bool = True) -> Any:
        if type(request) is SaslAuthenticateRequest:
            return self._note_session(time.monotonic(), super().send(_Unlogged(request)))
        return super().send(request, expect_response)

    async def _note_session(self, began: float, replying: Awaitable[Any]) -> Any:
        reply = await replying
        if reply.error_message and self._token:  # a broker's plug-in might quote the token
            reply.error_message = reply.error_message.replace(self._token, "...")
        if lifetime_ms := getattr(reply, "session_lifetime_ms", 0):
            self._replace_at = began + lifetime_ms / 1000 * random.uniform(*_USED_SHARE)
        return reply


class _BearerLogin(OAuthAuthenticator):  # type: ignore[misc]
    """A broker refuses a token with a challenge (RFC 7628), which aiokafka takes for success."""

    def __init__(self, tokens: Any, token: str) -> None:
        super().__init__(sasl_oauth_token_provider=tokens)
        self._token = token

    async def step(self, challenge: bytes | None) -> tuple[bytes, bool] | None:
        if challenge is None:
            message = self._build_oauth_client_request(self._token, self._token_extensions())
            return message.encode(), True
        # Once the challenge is acknowledged, the broker fails the login and says why.
        return (b"\x01", True) if challenge else None


class _Unlogged:
    """At DEBUG, aiokafka logs each request and reply in full, those of a SASL login included."""

    def __init__(self, request: Any) -> None:
        self._request = request

    def prepare(self, versions: Any) -> Any:
        message = self._request.prepare(versions)
        message.RESPONSE_TYPE = _without_contents(message.RESPONSE_TYPE)
        message.__class__ = _without_contents(message.__class__)
        return message


@cache
def _without_contents(kind: type) -> type:
    return type(kind.__name__, (kind,), {"__repr__": lambda _: kind.__name__})
