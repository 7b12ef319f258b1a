import pytest
from store.pages import MAX_BYTES
from transfer.files import fill

from pastweb.store.store import Store


@pytest.fixture
def store(world):
    """A second, long-running user of the client's archive."""
    opened = Store(world.archive_dir, MAX_BYTES)
    yield opened
    opened.close()


@pytest.fixture
def ids(store):
    return fill(store)


@pytest.fixture
def saved(tmp_path):
    def save(name, data):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


@pytest.fixture
def other(world, tmp_path, monkeypatch):
    """A client of an empty archive in `tmp_path / "other"`."""
    with monkeypatch.context() as patch:
        patch.setenv("PASTWEB_ARCHIVE_DIR", str(tmp_path / "other"))
        return world.archive()
