"""OAuth tokens: from a token server for client credentials (RFC 6749, 4.4), or from a file."""

import base64
import json
import ssl
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus, urlencode, urlsplit

from stream_miner.errors import InputError, MinerError
from stream_miner.kafka.tls import trusting
from stream_miner.kafka.tokens.token import (
    MOST_BYTES,
    CredentialsRefused,
    Token,
    is_token,
    seconds_left,
)
from stream_miner.settings.kafka import KafkaSettings

_REPLY_SECONDS = 8
_ASSUMED_LIFETIME = 300.0
_CLIENT = "check --oauth-client-id and STREAM_MINER_OAUTH_CLIENT_SECRET"
_GRANT = "allow this client the client credentials grant"
# Only these codes are repeated from a reply: its other text might echo the secret.
_REFUSALS = {
    "invalid_client": _CLIENT,
    "invalid_grant": _CLIENT,
    "access_denied": _CLIENT,
    "unauthorized_client": f"{_CLIENT}, and {_GRANT}",
    "unsupported_grant_type": _GRANT,
    "invalid_scope": "check --oauth-scope",
    "invalid_request": "check --oauth-client-id and --oauth-scope",
}


def read_token_file(path: str) -> Token:
    # The errors leave out the path, which by mistake may be the token itself.
    try:
        with Path(path).open("rb") as file:
            text = file.read(MOST_BYTES).decode("utf-8-sig", "replace").strip()
    except OSError as error:
        raise InputError(f"cannot read --oauth-token-file: {error.strerror}") from None
    if not is_token(text):
        raise InputError("--oauth-token-file must hold one token, and nothing else")
    if (lifetime := seconds_left(text)) <= 0:
        raise InputError(f"the token in --oauth-token-file expired {-lifetime:.0f} s ago")
    return Token(text, lifetime, renew_after=0)


def request_token(settings: KafkaSettings) -> Token:
    server = f"the token server at {urlsplit(settings.oauth_token_url or '').netloc}"
    try:
        status, reply = _post(settings)
    except ssl.SSLCertVerificationError as error:
        raise InputError(
            f"the certificate of {server} is not trusted ({error.verify_message}): "
            "check --oauth-ca and the host name"
        ) from None
    except (OSError, HTTPException, UnicodeError) as error:
        cause = error if isinstance(error, OSError) else type(error).__name__
        raise MinerError(f"cannot reach {server} ({cause})") from None
    if status != HTTPStatus.OK:
        raise _failure(server, status, str(reply.get("error")))
    if not is_token(text := reply.get("access_token")):
        raise InputError(f"{server} sent no token: check --oauth-token-url")
    try:
        lifetime = float(reply["expires_in"])
    except (KeyError, ValueError, TypeError):
        lifetime = seconds_left(text, _ASSUMED_LIFETIME)
    if not lifetime > 0:
        raise MinerError(f"{server} sent a token that has expired: check the clocks")
    return Token(text, lifetime, renew_after=lifetime / 2)


def _post(settings: KafkaSettings) -> tuple[int, dict[str, Any]]:
    """http.client follows no redirect and uses no proxy, so the secret goes to this URL alone."""
    url = urlsplit(settings.oauth_token_url or "")
    connection = HTTPConnection(url.netloc, timeout=_REPLY_SECONDS)
    if url.scheme == "https":
        context = trusting(settings.oauth_ca, "--oauth-ca")
        connection = HTTPSConnection(url.netloc, timeout=_REPLY_SECONDS, context=context)
    client = settings.oauth_client_id, settings.oauth_client_secret
    login = ":".join(quote_plus(part or "") for part in client)
    headers = {
        "Authorization": f"Basic {base64.b64encode(login.encode()).decode()}",
        "Content-Type": "application/x-www-form-urlencoded",
        "Accept": "application/json",
    }
    scope = {"scope": settings.oauth_scope} if settings.oauth_scope else {}
    form = urlencode({"grant_type": "client_credentials", **scope})
    try:
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        connection.request("POST", target, form, headers)
        with connection.getresponse() as response:
            return response.status, _json_object(response.read(MOST_BYTES))
    finally:
        connection.close()


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _failure(server: str, status: int, code: str) -> MinerError:
    if status >= 500 or status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS):
        return MinerError(f"{server} is not available (HTTP {status})")
    if code in _REFUSALS:
        return CredentialsRefused(f"{server} refused the client ({code}): {_REFUSALS[code]}")
    if status == HTTPStatus.UNAUTHORIZED:
        return CredentialsRefused(f"{server} refused the client (HTTP {status}): {_CLIENT}")
    answer = "a redirect, which is never followed" if 300 <= status < 400 else f"HTTP {status}"
    return InputError(f"{server} answered with {answer}: check --oauth-token-url")
