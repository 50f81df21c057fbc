"""TLS and SASL connect, and each way of getting them wrong has its own message."""

import asyncio
import logging
import socket
import ssl
import traceback

import pytest

from stream_miner.errors import InputError
from stream_miner.kafka import topics
from stream_miner.kafka.clients import Forbidden, Unreachable, running, start_admin, start_producer
from tests.broker.secure import PASSWORD

NO_SASL = {"sasl_username": None, "sasl_password": None}


def ensure_topic(broker, **changes):
    async def ensure():
        async with running(start_admin(broker.settings(**broker.login(**changes)))) as admin:
            return await topics.ensure(admin, broker.name(), topics.STREAM, 2)

    return asyncio.run(ensure())


def mutual(broker, **changes):
    keys = {"tls_cert": broker.keys / "miner.crt", "tls_key": broker.keys / "miner.key"}
    address = f"127.0.0.1:{broker.ports['MUTUAL']}"
    return {"brokers": address, **NO_SASL, **keys, "tls_key_password": PASSWORD, **changes}


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512", "SCRAM-SHA-256"])
def test_sasl_connects_and_the_password_is_not_in_the_debug_log(secure_kafka, mechanism, caplog):
    port = secure_kafka.ports["SHA256" if "256" in mechanism else "SECURE"]
    login = {"brokers": f"127.0.0.1:{port}", "sasl_mechanism": mechanism}
    caplog.set_level(logging.DEBUG, "aiokafka")
    assert ensure_topic(secure_kafka, **login).partitions == 2
    assert f"Authenticated as miner via {mechanism}" in caplog.text
    assert PASSWORD not in caplog.text
    assert "auth_bytes" not in caplog.text


def test_a_client_certificate_connects(secure_kafka):
    assert ensure_topic(secure_kafka, **mutual(secure_kafka)).partitions == 2


def test_a_certificate_like_strimzis_is_trusted_with_the_defaults_of_python_3_13(
    secure_kafka, monkeypatch
):
    def strict_context(create=ssl.create_default_context, **options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    with (
        socket.create_connection(("127.0.0.1", secure_kafka.ports["SECURE"])) as plain,
        pytest.raises(ssl.SSLCertVerificationError, match="Missing Authority Key Identifier"),
    ):
        context = strict_context(cafile=secure_kafka.login()["tls_ca"])
        context.wrap_socket(plain, server_hostname="127.0.0.1")
    monkeypatch.setattr(ssl, "create_default_context", strict_context)
    assert ensure_topic(secure_kafka).partitions == 2


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"sasl_password": PASSWORD + "!"}, InputError, "refused the user name or password"),
        ({"sasl_password": PASSWORD + "!", "sasl_mechanism": "plain"}, InputError, "or password"),
        ({"sasl_mechanism": "SCRAM-SHA-256"}, InputError, "does not offer SCRAM-SHA-256"),
        ({"tls_ca": None, "tls": True}, InputError, "is not trusted.*--tls-ca"),
        ({"tls_ca": PASSWORD}, InputError, "--tls-ca is not a readable PEM file"),
        ({"tls_ca": None}, Unreachable, "needs --tls"),
        (NO_SASL, Unreachable, "needs --sasl-username"),
    ],
)
def test_a_mistake_is_named_and_no_secret_shown(secure_kafka, changes, error, message, caplog):
    caplog.set_level(logging.DEBUG, "aiokafka")
    with pytest.raises(error, match=message) as caught:
        ensure_topic(secure_kafka, **changes)
    assert PASSWORD not in caplog.text + "".join(traceback.format_exception(caught.value))


def test_mistakes_of_port_host_name_and_key(secure_kafka):
    no_certificate = {"tls_cert": None, "tls_key": None, "tls_key_password": None}
    for changes, message in [
        ({"brokers": secure_kafka.address}, "does not use TLS"),
        ({"brokers": secure_kafka.address, "tls_ca": None}, "does not use SASL"),
        ({"brokers": f"localhost:{secure_kafka.ports['SECURE']}"}, "Hostname mismatch"),
        (mutual(secure_kafka, tls_key_password=None), "STREAM_MINER_TLS_KEY_PASSWORD"),
        (mutual(secure_kafka, **no_certificate), "needs --tls-cert"),
    ]:
        with pytest.raises((InputError, Unreachable), match=message):
            ensure_topic(secure_kafka, **changes)


def test_a_missing_permission_is_named(secure_kafka):
    secure_kafka.grant([])
    with pytest.raises(Forbidden, match="describe the topic test-"):
        ensure_topic(secure_kafka, sasl_username="limited")
    secure_kafka.grant([("TOPIC", "test-*", "DESCRIBE")])
    with pytest.raises(Forbidden, match="create the topic test-"):
        ensure_topic(secure_kafka, sasl_username="limited")
    settings = secure_kafka.settings(**secure_kafka.login(sasl_username="limited"))
    with pytest.raises(Forbidden, match="transactional id mine"):
        asyncio.run(start_producer(settings, transactional_id="mine"))
