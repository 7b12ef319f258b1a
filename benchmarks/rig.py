"""What every benchmark needs: folders, a config, servers and peers in other processes, and a stopwatch."""

import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pastweb

HERE = Path(__file__).resolve().parent
CORPUS = HERE.parents[1] / "shared/corpus"
PEERS = HERE.parent / ".tools/peers/bin"
COMMAND = str(Path(sys.executable).with_name("pastweb"))
UNPACED = {"index_per_minute": 0, "replay_per_minute": 0, "connections_per_minute": 0}
CONVERTERS = ("html-to-markdown", "markdownify")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}


def corpus_pages(folder="pages"):
    return [gzip.decompress(path.read_bytes()) for path in sorted((CORPUS / folder).rglob("*.html.gz"))]


def timed(work, *arguments, **keywords):
    started = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - started


def interleaved(rounds, *contenders):
    """The median of each contender's figure. Each is given the number of the round."""
    figures = [[contender(number) for contender in contenders] for number in range(rounds)]
    return [statistics.median(column) for column in zip(*figures, strict=True)]


def seconds(figure):
    return f"{figure:.3g} s" if figure >= 1 else f"{figure * 1_000:.3g} ms"


def faster(work, ours, peer, theirs):
    return work, seconds(ours), peer, seconds(theirs), f"{theirs / ours:.1f}x as fast"


def within(work, ours, baseline, theirs):
    return work, seconds(ours), baseline, seconds(theirs), f"{ours / theirs:.2f}x as long"


def fact(work, figure):
    return work, figure, "", "", ""


def peak_megabytes(command):
    """Runs the command. It is started from a small process, as a child begins with its parent's peak."""
    script = (
        "import resource, subprocess, sys; "
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(subprocess.check_output([sys.executable, "-c", script, *command]))
    return peak // (10**6 if sys.platform == "darwin" else 1_000)


class McpClient:
    """Bare JSON-RPC, so that the figures are the server's and not a client library's."""

    def __init__(self, process):
        self.process, self._sent = process, 0
        client = {"name": "benchmark", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._write(method="notifications/initialized")

    def _write(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")

    def send(self, method, **params):
        self._sent += 1
        self._write(id=self._sent, method=method, params=params)
        return self._sent

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, method, **params):
        self.send(method, **params)
        return self.receive()["result"]

    def call(self, tool, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        return result["content"][0]["text"]


class Rig(ExitStack):
    def __init__(self):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="pastweb-benchmark-")))
        self._peers = None
        self.configure()

    def configure(self, server=None, *, is_paced=False, **row):
        """Start afresh with empty folders, and with `server` as the one archive and the one live site."""
        home = Path(tempfile.mkdtemp(dir=self.folder))
        lines = ['all = ["local"]']
        if server:
            row = {"url": server} | ({} if is_paced else UNPACED) | row
            lines = ['all = ["wayback", "local"]', f'fetch.allow = ["{server.partition("//")[2]}"]']
            lines += [
                "[providers.wayback]",
                *(f"{name} = {json.dumps(value)}" for name, value in row.items()),
            ]
        (home / "config.toml").write_text("\n".join(lines))
        for name, path in (("CONFIG", "config.toml"), ("ARCHIVE_DIR", "archive"), ("CACHE_DIR", "cache")):
            os.environ[f"PASTWEB_{name}"] = str(home / path)

    def archive(self):
        return self.enter_context(pastweb.Archive())

    def process(self, *command, **options):
        """It ends when its stdin is closed."""
        return self.enter_context(subprocess.Popen(command, **PIPES, **options))

    def serve(self, scenario, *figures):
        """The URL of one of the servers in servers.py."""
        url = (
            self.process(sys.executable, HERE / "servers.py", scenario, *map(str, figures))
            .stdout.readline()
            .strip()
        )
        self.configure(url)
        return url

    def mcp(self, *command, **options):
        return McpClient(self.process(*(command or (COMMAND, "mcp")), **options))

    def peer(self, function, *arguments):
        """How long one of the functions in peers.py takes, in the peers' own environment."""
        self._peers = self._peers or self.process(PEERS / "python", HERE / "peers.py")
        self._peers.stdin.write(json.dumps([function, *arguments], default=str) + "\n")
        return float(self._peers.stdout.readline())
