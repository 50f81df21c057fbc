"""Fixtures for all tests."""

import signal

import pytest

pytest.register_assert_rewrite("tests.naive")
# A run that a shell puts in the background ignores Ctrl-C, and so would every program it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def kafka():
    """A broker that tests share and leave running: see `tests.broker.client.Kafka`."""
    from tests.broker.shared import shared_broker

    with shared_broker() as broker:
        yield broker


@pytest.fixture(scope="session")
def secure_kafka():
    """A broker with TLS, SASL and ACLs: see `tests.broker.secure.SecureCluster`."""
    from tests.broker.secure import secure_cluster

    with secure_cluster() as broker:
        yield broker
