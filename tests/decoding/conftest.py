import uuid

import pytest

from tests.broker.registry import Gate, apicurio
from tests.decoding.orders import Serializers


@pytest.fixture(scope="session")
def registry():
    with apicurio() as running:
        yield running


@pytest.fixture(scope="session")
def serializers(registry):
    return Serializers(registry.url, f"orders-{uuid.uuid4().hex[:8]}")


@pytest.fixture
def gate(registry):
    with Gate(registry.get) as opened:
        yield opened
