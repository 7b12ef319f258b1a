import http.client
import json
import shutil
import socket
import threading
from typing import NamedTuple
from urllib.parse import urlencode

import pytest

from pastweb.config import load_config
from pastweb.web.server import create_server

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)

    def lines(self):
        return [json.loads(line) for line in self.body.splitlines()]


class Served:
    """The real server, in a thread, with the world's settings as they are when it is made."""

    def __init__(self, stack, token):
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.host = f"127.0.0.1:{listener.getsockname()[1]}"
        self.url = f"http://{self.host}"
        self._server = create_server(load_config(), token)
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._thread.start()
        stack.callback(self.stop)

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    def address(self, path, **query):
        return f"{self.url}{path}?{urlencode(query)}"

    def send(self, path, method="GET", headers=(), body=None, **query):
        connection = http.client.HTTPConnection(self.host, timeout=60)
        connection.request(method, f"{path}?{urlencode(query, doseq=True)}", body, dict(headers))
        return connection

    def ask(self, *args, **options):
        connection = self.send(*args, **options)
        response = connection.getresponse()
        reply = Reply(response.status, response.headers, response.read())
        connection.close()
        return reply


@pytest.fixture
def serve(world):
    return lambda token=None: Served(world.stack, token)


@pytest.fixture(scope="module")
def chromium():
    """One for each module: Playwright keeps an event loop running, which breaks `asyncio.run`."""
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no Chromium on PATH")
    playwright.expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(chromium):
    """A tab. A script error in it fails the test."""
    with chromium.new_context(viewport={"width": 1280, "height": 900}) as context:
        errors = []
        context.on("weberror", lambda failure: errors.append(failure.error))
        yield context.new_page()
        assert not errors
