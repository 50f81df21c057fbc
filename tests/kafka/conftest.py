import pytest
from aiokafka.conn import AIOKafkaConnection


@pytest.fixture
def requests(monkeypatch):
    """Each request that is sent from now on, with its connection."""
    sent, send = [], AIOKafkaConnection.send

    def noting(connection, request, *arguments, **options):
        sent.append((connection, request))
        return send(connection, request, *arguments, **options)

    monkeypatch.setattr(AIOKafkaConnection, "send", noting)
    return sent
