"""The extension, loaded and called by Pi's and OMP's own code. `.ci/hosts` installs them."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from pastweb.testing import Answer

ROOT = Path(__file__).resolve().parents[2]
HOSTS = ROOT / ".tools/hosts"
RUNTIMES = {"pi": [HOSTS / "bin/node"], "omp": [HOSTS / "bin/bun", "--no-install"]}
TOOLS = ["archives", "archives_content", "archives_diff", "archives_providers", "archives_history"]
URL = "http://harbour.test/fees"


class Host:
    def __init__(self, name, folder):
        self.name, self.folder = name, folder
        self.path = Path(sys.executable).parent
        folder.mkdir()
        # The script must sit where it resolves the host's packages.
        (folder / "node_modules").symlink_to(HOSTS / name / "node_modules")
        shutil.copy(Path(__file__).with_name("drive.mjs"), folder)

    def with_only(self, **programs):
        """Put nothing on PATH but these Python scripts."""
        self.path = self.folder / "bin"
        self.path.mkdir()
        for name, source in programs.items():
            (self.path / name).write_text(f"#!{sys.executable}\n{source}")
            (self.path / name).chmod(0o755)

    def do(self, *steps):
        ours = {name: value for name, value in os.environ.items() if name.startswith("PASTWEB_")}
        done = subprocess.run(
            [*RUNTIMES[self.name], "drive.mjs", self.name, ROOT],
            input=json.dumps(steps),
            env=ours | {"PATH": self.path, "HOME": self.folder, "PI_OFFLINE": "1", "DO_NOT_TRACK": "1"},
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
            timeout=180,
        )
        assert done.returncode == 0, done.stderr
        report = json.loads(done.stdout)
        assert (report["tools"], report["requests"]) == ([*TOOLS, "archive_search"], [])
        return report["results"]


@pytest.fixture(params=RUNTIMES)
def host(request, tmp_path):
    if not (HOSTS / "installed").exists():
        pytest.skip("Pi and OMP are not installed; .ci/hosts installs them")
    return Host(request.param, tmp_path / "host")


def test_each_tool_gives_the_text_of_mcp_and_the_fields_as_details(world, wayback, host):
    wayback.holds(URL, "2019", "<p>Berths cost €12 in 東京.</p>")
    wayback.holds(URL, "2021", "<p>Berths cost €15 in 東京.</p>")
    calls = {
        "archives": {"target": URL, "limit": "5", "from": 2019, "to": None, "per": "", "cache": False},
        "archives_content": {"target": URL, "timestamp": "2019", "maxChars": 12},
        "archives_diff": {"target": URL, "before": "2019"},
        "archives_providers": {},
        "archives_history": {"target": URL, "find": "€15", "cache": False},
        "archive_search": {"query": "東京"},
    }

    async def texts_of_mcp():
        async with world.mcp() as client:
            names = {name: "archives_snapshots" if name == "archives" else name for name in calls}
            return [(await client.call_tool(names[name], calls[name])).content[0].text for name in calls]

    asyncio.run(texts_of_mcp())  # so that both find the same pages kept
    results = host.do(*({"tool": name, "args": args} for name, args in calls.items()))
    assert [result.get("content") or result for result in results] == [
        [{"type": "text", "text": text}] for text in asyncio.run(texts_of_mcp())
    ]
    fields = world.archive().content(URL, timestamp="2019", max_chars=12).data()
    assert results[1]["details"] == json.loads(json.dumps(fields))
    assert all(result["details"] for result in results)


def test_values_stay_values_and_a_call_runs_once(wayback, host):
    phrase = "--help $(touch made) `touch made`; \"5%\" 'x'"
    wayback.holds(URL, "2019", f"<p>{phrase}</p>")
    found, listed, wrong = host.do(
        {"tool": "archives_content", "args": {"target": URL, "find": phrase}},
        {"tool": "archives", "args": {"target": URL, "cache": False}},
        {"tool": "archives_content", "args": {"target": URL, "timestamp": "--json"}},
    )
    assert phrase in found["content"][0]["text"].partition("--- begin")[2]
    assert len(listed["details"]["captures"]) == len(wayback.index_queries) == 1
    assert wrong["error"].startswith("timestamp: expected a time")
    assert not (host.folder / "made").exists()


def test_cancelling_ends_the_work(wayback, host):
    asked, hung_up = host.folder / "asked", threading.Event()

    def endless():
        try:
            while not hung_up.wait(0.02):
                yield b" "
        finally:
            hung_up.set()

    wayback.handle(lambda seen: asked.touch() or Answer(endless()))
    step = {
        "tool": "archives_content",
        "args": {"target": URL, "timeout": 600},
        "abortOnceExists": str(asked),
    }
    [result] = host.do(step)
    assert "abort" in result["error"]
    assert hung_up.wait(30)


def test_the_commands(wayback, host):
    snapshots = [wayback.holds(URL, str(year)) for year in range(1900, 2002)]
    picked, older, cancelled, unnamed, none, wrong, providers = host.do(
        {"command": "archive", "typed": f" {URL} ", "picks": [1]},
        {"command": "archive", "input": URL, "picks": [-1, -1]},
        {"command": "archive", "typed": URL},
        {"command": "archive"},
        {"command": "archive", "typed": "other.test"},
        {"command": "archive", "typed": "ftp://harbour.test"},
        {"command": "archive-providers"},
    )
    assert picked["pickers"][0][1] == f"2. 2000-01-01T00:00:00Z [wayback] 200 {snapshots[-2]}"
    assert (picked["pasted"], older["pasted"]) == ([snapshots[-2]], [snapshots[0]])
    assert (cancelled["pasted"], cancelled["notices"]) == ([], [])
    assert unnamed == {"pickers": [], "pasted": [], "notices": []}
    assert "0 snapshot(s)" in none["notices"][0][1]
    assert wrong["notices"][0][0] == "error"
    assert "all = wayback, local" in providers["notices"][0][1]


def test_without_pastweb_it_runs_its_checkout_through_uv(world, host):
    host.with_only(uv='import json, sys\nprint(json.dumps({"text": sys.argv[1:], "data": {}}))')
    [result] = host.do({"tool": "archives_providers", "args": {}})
    words = result["content"][0]["text"]
    assert Path(words[words.index("--from") + 1]) == ROOT
    assert words[-3:] == ["pastweb", "call", "archives_providers"]


def test_with_neither_it_says_what_to_install(world, host):
    host.with_only()
    tool, command = host.do({"tool": "archives_providers", "args": {}}, {"command": "archive-providers"})
    assert "Install uv" in tool["error"]
    assert command["notices"] == [["error", tool["error"]]]


def test_a_program_that_breaks_is_quoted(world, host):
    host.with_only(pastweb="raise SystemExit('No module named msgspec')")
    [result] = host.do({"tool": "archives_providers", "args": {}})
    assert result["error"].endswith("gave no answer: No module named msgspec")
