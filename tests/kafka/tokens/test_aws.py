"""What AWS_MSK_IAM sends. Only MSK can accept such a token, so its signature is worked out here."""

import asyncio
import base64
import hashlib
import hmac
import os
import sys
import traceback
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from stream_miner.errors import InputError, MinerError
from stream_miner.kafka.connecting import security_options
from stream_miner.kafka.tokens import aws
from stream_miner.settings.kafka import KafkaSettings

KEY_ID, SECRET_KEY, SESSION = "AKIDEXAMPLE", "dummy-secret-key", "dummy-session-token"
LOOPBACK = "127.0.0.1:9098"
UNSIGNED = ("X-Amz-Signature", "User-Agent")


@pytest.fixture(autouse=True)
def dummy_account(monkeypatch, tmp_path):
    """None of this machine's AWS settings is read, and no metadata address is asked."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": tmp_path / "config",
        "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "credentials",
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_SESSION_TOKEN": SESSION,
        "AWS_REGION": "eu-west-1",
        "BOTO_CONFIG": tmp_path / "boto",
    }.items():
        monkeypatch.setenv(name, str(value))


def unpack(token):
    url = urlsplit(base64.urlsafe_b64decode(token + "==").decode())
    return url.netloc, dict(parse_qsl(url.query))


def signature_v4(host, query):
    def sha256(text):
        return hashlib.sha256(text.encode()).hexdigest()

    signed = sorted(each for each in query.items() if each[0] not in UNSIGNED)
    request = ["GET", "/", urlencode(signed), f"host:{host}\n", "host", sha256("")]
    scope = query["X-Amz-Credential"].removeprefix(f"{KEY_ID}/")
    text = "\n".join(["AWS4-HMAC-SHA256", query["X-Amz-Date"], scope, sha256("\n".join(request))])
    key = f"AWS4{SECRET_KEY}".encode()
    for part in [*scope.split("/"), text]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


def test_a_broker_is_sent_a_signed_request_and_its_refusal_is_named(log_in, requests, caplog):
    with pytest.raises(InputError, match=r"refused the token .*kafka-cluster:Connect") as caught:
        log_in(sasl_mechanism="aws_msk_iam")
    login = next(each._request._payload for _, each in requests if hasattr(each, "_request"))
    token = login.decode().removeprefix("n,,\x01auth=Bearer ").removesuffix("\x01\x01")
    host, query = unpack(token)
    assert host == "kafka.eu-west-1.amazonaws.com"
    assert query["Action"] == "kafka-cluster:Connect"
    assert query["X-Amz-Credential"].endswith("/eu-west-1/kafka-cluster/aws4_request")
    assert query["X-Amz-Security-Token"] == SESSION
    assert query["X-Amz-Signature"] == signature_v4(host, query)
    shown = caplog.text + "".join(traceback.format_exception(caught.value))
    for secret in (token[:80], SECRET_KEY, SESSION, query["X-Amz-Signature"]):
        assert secret not in shown


def test_it_implies_tls_and_signs_anew_with_credentials_that_have_changed(monkeypatch, no_pause):
    assert 0 < aws.sign_token(LOOPBACK).renew_after < aws.sign_token(LOOPBACK).lifetime <= 900
    monkeypatch.setattr(aws, "_RENEW_SECONDS", 0)
    monkeypatch.setattr("stream_miner.kafka.tokens.cache._RENEWAL_SECONDS", 60)
    options = security_options(KafkaSettings(LOOPBACK, sasl_mechanism="AWS_MSK_IAM"))
    assert options["security_protocol"] == "SASL_SSL"
    for session in ("first", "second"):
        monkeypatch.setenv("AWS_SESSION_TOKEN", session)
        _, query = unpack(asyncio.run(options["sasl_oauth_token_provider"].token()))
        assert query["X-Amz-Security-Token"] == session


def test_the_region_is_the_brokers_or_else_the_usual_one(monkeypatch, tmp_path):
    def region(brokers):  # signing looks up no name, and connects to nothing
        return unpack(aws.sign_token(brokers).text)[0].split(".")[1]

    assert region("b-1.shop.abc123.c2.kafka.us-east-2.amazonaws.com:9098") == "us-east-2"
    assert region("boot-abc.c1.kafka-serverless.ap-south-1.amazonaws.com:9098") == "ap-south-1"
    assert region(LOOPBACK) == "eu-west-1"
    monkeypatch.delenv("AWS_REGION")
    with pytest.raises(InputError, match="set AWS_REGION"):
        region(LOOPBACK)
    (tmp_path / "config").write_text("[default]\nregion = sa-east-1\n")
    assert region(LOOPBACK) == "sa-east-1"


def test_missing_credentials_are_named(monkeypatch, tmp_path):
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(InputError, match="missing: AWS_SECRET_ACCESS_KEY"):
        aws.sign_token(LOOPBACK)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(InputError, match="found no AWS credentials"):
        aws.sign_token(LOOPBACK)
    failing = f"sh -c 'echo {SECRET_KEY} >&2; exit 1'"
    (tmp_path / "config").write_text(f"[default]\ncredential_process = {failing}\n")
    with pytest.raises(MinerError, match="CredentialRetrievalError") as caught:
        aws.sign_token(LOOPBACK)
    assert SECRET_KEY not in "".join(traceback.format_exception(caught.value))
    monkeypatch.setenv("AWS_PROFILE", "absent")
    with pytest.raises(InputError, match=r"profile \(absent\) could not be found"):
        aws.sign_token(LOOPBACK)


def test_a_missing_extra_is_named(log_in, monkeypatch):
    monkeypatch.setitem(sys.modules, "aws_msk_iam_sasl_signer", None)
    with pytest.raises(InputError, match=r'pip install "\.\[aws\]"'):
        log_in(sasl_mechanism="AWS_MSK_IAM")
