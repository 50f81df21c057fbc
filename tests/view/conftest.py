import pytest

from tests.view.served import serving


@pytest.fixture
def served():
    with serving() as served:
        yield served
