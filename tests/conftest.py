import os
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.world import World

from pastweb.testing import LoopbackServer, StandInArchive

SHARED = Path(__file__).resolve().parents[2] / "shared"
NO_CORPUS = "the corpus and recordings are not in ../shared"
LOOPBACK = ("127.0.0.1", "::1", "localhost", "", None)


def _refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if (host.decode() if isinstance(host, bytes) else host) not in LOOPBACK:
        pytest.fail(f"a test tried to reach {host}")


sys.addaudithook(_refuse_other_hosts)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped, as CI does")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    # The corpus is other people's, so a checkout may rightly be without it.
    if report.skipped and item.config.getoption("--no-skips") and NO_CORPUS not in str(report.longrepr):
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True)
def _own_folders(tmp_path_factory, monkeypatch):
    """No test sees the folders, config, keys or proxy of whoever runs it."""
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("PERMA", "IA_", "PASTWEB_ARCHIVE")):
            monkeypatch.delenv(name)
    (folder / "config.toml").write_text('all = ["local"]\n')
    monkeypatch.setenv("PASTWEB_CONFIG", str(folder / "config.toml"))
    monkeypatch.setenv("XDG_DATA_HOME", str(folder / "data"))
    monkeypatch.setenv("PASTWEB_CACHE_DIR", str(folder / "cache"))


@pytest.fixture(scope="session")
def shared():
    """Other people's pages and recorded replies, which are kept beside the checkout and not in it."""
    if not (SHARED / "corpus").is_dir():
        pytest.skip(NO_CORPUS)
    return SHARED


@pytest.fixture
def world(tmp_path, monkeypatch):
    with ExitStack() as stack:
        yield World(tmp_path, monkeypatch, stack)


@pytest.fixture
def wayback(world) -> StandInArchive:
    """The built-in Wayback row, pointed at a stand-in and put in `all`."""
    return world.stand_in("wayback")


@pytest.fixture
def site(world) -> LoopbackServer:
    """A live site that may be fetched."""
    return world.site()


@pytest.fixture
def archive(world, request):
    """A client, made after the test's `wayback` and `site`."""
    for name in {"wayback", "site"} & set(request.fixturenames):
        request.getfixturevalue(name)
    return world.archive()
