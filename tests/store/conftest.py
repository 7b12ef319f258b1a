import asyncio
from types import SimpleNamespace

import pytest
from store.pages import MAX_BYTES

from pastweb.operations.list import list_
from pastweb.operations.read import read
from pastweb.operations.rebuild import rebuild
from pastweb.operations.search import search
from pastweb.store.store import Store


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "our archive #1 100%é"


@pytest.fixture
def store(folder):
    opened = Store(folder, MAX_BYTES)
    yield opened
    opened.close()


@pytest.fixture
def call(store):
    """Run an operation on the store, with arguments as an agent sends them."""
    context = SimpleNamespace(
        store=store, config=SimpleNamespace(cache_dir=None), progress=lambda label, done, total: None
    )
    operations = {operation.command: operation for operation in (search, list_, read, rebuild)}
    return lambda command, **arguments: asyncio.run(operations[command].run(context, arguments))
