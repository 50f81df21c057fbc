import pytest

from stream_miner.files.reading import read_all
from stream_miner.settings.files import FileSettings


@pytest.fixture
def read(tmp_path):
    def read(name, content, span=None, **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_all(str(path), FileSettings(**options), span=span)

    return read
