"""Tokens for Amazon MSK: a request that is signed with AWS's usual credentials."""

import logging
import os
import re
import threading
import time
from typing import Any

from stream_miner.errors import InputError, MinerError
from stream_miner.kafka.tokens.token import Token

# A token lasts 15 minutes, but dies with the temporary credentials that signed it.
_RENEW_SECONDS = 60
_REGION = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com", re.IGNORECASE)
_signing = threading.local()


def sign_token(brokers: str) -> Token:
    try:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider as signer
        from botocore import exceptions
        from botocore.credentials import CredentialProvider
        from botocore.session import Session
    except ImportError:
        raise InputError(
            'AWS_MSK_IAM needs the extra "aws": run `pip install ".[aws]"` in a clone of '
            "stream-miner"
        ) from None

    _mute_botocore()
    try:
        session = Session()
        region, credentials = _region(brokers, session), _credentials(session)
        provider = CredentialProvider()
        provider.load = lambda: credentials
        text, expires_ms = signer.generate_auth_token_from_credentials_provider(region, provider)
    except (exceptions.ProfileNotFound, exceptions.PartialCredentialsError) as error:
        raise InputError(f"cannot load AWS credentials: {error}") from None
    except (exceptions.BotoCoreError, exceptions.ClientError) as error:
        # The text of these may hold the output of a `credential_process`, or a server's reply.
        raise MinerError(
            f"cannot load AWS credentials ({type(error).__name__}): "
            "`aws sts get-caller-identity` tells more"
        ) from None
    finally:
        _signing.active = False
    return Token(text, expires_ms / 1000 - time.time(), _RENEW_SECONDS)


def _region(brokers: str, session: Any) -> str:
    """The brokers' names come first: the token is for their region, wherever this process runs."""
    if named := _REGION.search(brokers):
        return named[1].lower()
    if region := os.environ.get("AWS_REGION") or session.get_config_variable("region"):
        return str(region)
    raise InputError("the names in --brokers show no AWS region: set AWS_REGION to the cluster's")


def _credentials(session: Any) -> Any:
    if credentials := session.get_credentials():
        return credentials.get_frozen_credentials()
    raise InputError(
        "found no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
        "AWS_PROFILE, or give the pod, task or instance a role"
    )


def _mute_botocore() -> None:
    """botocore logs signatures and session tokens. Only this thread's records are dropped."""
    _signing.active = True
    for name in list(logging.root.manager.loggerDict):
        if name.startswith("botocore."):
            logging.getLogger(name).addFilter(_is_from_another_thread)


def _is_from_another_thread(_: logging.LogRecord) -> bool:
    return not getattr(_signing, "active", False)
