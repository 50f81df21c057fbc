"""Fixtures for all tests."""

import pytest

pytest.register_assert_rewrite("tests.naive")


@pytest.fixture(scope="session")
def kafka():
    """A broker that tests share and leave running: see `tests.broker.client.Kafka`."""
    from tests.broker.shared import shared_broker

    with shared_broker() as broker:
        yield broker
