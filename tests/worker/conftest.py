import pytest

from tests.worker.support import App


@pytest.fixture
def app(kafka, tmp_path):
    app = App(kafka, tmp_path)
    yield app
    app.close()
