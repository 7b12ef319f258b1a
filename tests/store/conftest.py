import pytest
from store.pages import MAX_BYTES

from pastweb.store.store import Store


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "archive"


@pytest.fixture
def store(folder):
    opened = Store(folder, MAX_BYTES)
    yield opened
    opened.close()
