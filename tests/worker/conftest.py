import pytest

from stream_miner.worker.mine import mined
from tests.worker.partition import limit_transactions
from tests.worker.support import App


@pytest.fixture
def app(kafka, tmp_path):
    app = App(kafka, tmp_path)
    yield app
    app.close()


@pytest.fixture
def small_budgets(monkeypatch):
    limit_transactions(monkeypatch, 15)
    monkeypatch.setattr(mined, "_UPKEEP_BYTES", 1)
