"""What a source of tokens gives, and how it fails.

A source is a function that may block. It raises `InputError` for what looks like a wrong setting,
and `MinerError` for an outage. No message repeats a secret, or text that might hold one.
"""

import base64
import json
import math
import re
import time
from dataclasses import dataclass, field
from typing import TypeGuard

from stream_miner.errors import InputError

MOST_BYTES = 2**20  # of a token file, or of a token server's reply
_BEARER = re.compile(r"[A-Za-z0-9._~+/-]+=*")  # RFC 6750, section 2.1


@dataclass(frozen=True)
class Token:
    text: str = field(repr=False)
    lifetime: float  # both in seconds, from when it was asked for
    renew_after: float


class CredentialsRefused(InputError):
    """The token server knows no such client. Unlike other failures, this one will last."""


def is_token(text: object) -> TypeGuard[str]:
    return isinstance(text, str) and bool(_BEARER.fullmatch(text))


def seconds_left(text: str, unknown: float = math.inf) -> float:
    """Until a JWT's `exp`. Checking its signature is the broker's job."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(text.split(".")[1] + "=="))
        return float(claims["exp"]) - time.time()
    except (ValueError, LookupError, TypeError):
        return unknown
