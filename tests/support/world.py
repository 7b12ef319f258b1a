"""A user's machine for one test: a config file, folders, and servers on loopback."""

import json
import socket
import subprocess
import sys
import tomllib
from contextlib import asynccontextmanager
from importlib.resources import files

import pastweb
from pastweb.testing import LoopbackServer, StandInArchive

BUILT_IN = tomllib.loads((files("pastweb.providers") / "builtin.toml").read_text(encoding="utf-8"))
UNPACED = {"index_per_minute": 0, "replay_per_minute": 0}
COMMAND = [sys.executable, "-m", "pastweb"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


class World:
    """Every built-in provider, search engine and authority points at a closed port until a test moves it."""

    def __init__(self, folder, monkeypatch, stack):
        self.folder, self.stack = folder, stack
        self.archive_dir, self.cache_dir = folder / "archive", folder / "cache"
        nowhere = {"url": "http://127.0.0.1:9"}
        self.settings = {
            "all": ["local"],
            "retries": 0,
            "providers": dict.fromkeys(BUILT_IN, nowhere),
            "fetch": {"allow": []},
            "web_search": nowhere,
            "stamp": {"authorities": [nowhere["url"]]},
        }
        monkeypatch.setenv("PASTWEB_CONFIG", str(folder / "config.toml"))
        monkeypatch.setenv("PASTWEB_ARCHIVE_DIR", str(self.archive_dir))
        monkeypatch.setenv("PASTWEB_CACHE_DIR", str(self.cache_dir))
        self.configure()

    def configure(self, **settings):
        self.settings |= settings
        lines = [f"{name} = {_toml(value)}\n" for name, value in self.settings.items()]
        (self.folder / "config.toml").write_text("".join(lines), encoding="utf-8")

    def provider(self, name, **row):
        """Add or replace a row, and put it in `all`."""
        others = [other for other in self.settings["all"] if other not in (name, "local")]
        self.configure(all=[*others, name, "local"], providers=self.settings["providers"] | {name: row})

    def server(self, kind=LoopbackServer):
        return self.stack.enter_context(kind())

    def stand_in(self, name, **changes):
        server = self.server(StandInArchive)
        self.provider(name, **({"url": server.url} if name == "wayback" else server.row) | UNPACED | changes)
        return server

    def service(self, name, **changes):
        """A bare server in place of a built-in provider."""
        server = self.server()
        self.provider(name, **{"url": server.url} | UNPACED | changes)
        return server

    def site(self):
        server = self.server()
        fetch = self.settings["fetch"]
        self.configure(fetch=fetch | {"allow": [*fetch["allow"], server.host]})
        return server

    def archive(self, **options):
        return self.stack.enter_context(pastweb.Archive(**options))

    def run(self, *words, **options):
        """The `pastweb` command."""
        options = {"capture_output": True, "encoding": "utf-8", "timeout": 120} | options
        return subprocess.run([*COMMAND, *map(str, words)], **options)

    @asynccontextmanager
    async def mcp(self):
        """The SDK's client, connected to `pastweb mcp`."""
        import os

        from mcp import Client, StdioServerParameters

        server = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=dict(os.environ))
        async with Client(server) as client:
            yield client
