import pytest

from tests.worker.support import App


@pytest.fixture
def app(kafka, tmp_path):
    with App(kafka, tmp_path) as app:
        yield app
