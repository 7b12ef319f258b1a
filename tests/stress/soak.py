"""Load one MCP server with mixed calls against an archive that misbehaves, and check every answer.

.venv/bin/python tests/stress/soak.py [CALLS]
"""

import asyncio
import json
import os
import random
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from pastweb.testing import Answer, LoopbackServer, StandInArchive

AT_ONCE = 32
PAGES = 300
YEARS = range(2010, 2022)
FAULT_RATES = {"reset": 0.02, "cut": 0.02, "503": 0.02, "html": 0.01, "stall": 0.002, "429": 0.0005}


def url_of(page):
    return f"https://example.org/{page}"


def edited_in(page):
    return YEARS[1 + page % (len(YEARS) - 1)]


def body_of(page, year):
    clause = "<p>Subject to arbitration.</p>" if year >= edited_in(page) else ""
    filler = "<p>Ordinary words.</p>" * 100
    return f"<h1>Page {page} in {year}</h1>{filler}{clause}<p>The end.</p>"


class FaultyArchive(StandInArchive):
    def __init__(self):
        super().__init__()
        self.faults = Counter()
        self.random = random.Random(1)
        for page in range(PAGES):
            for year in YEARS:
                self.holds(url_of(page), f"{year}-06-01", body_of(page, year))

    def respond(self, seen):
        answer = super().respond(seen)
        self.requests.clear()
        kinds, rates = list(FAULT_RATES), list(FAULT_RATES.values())
        (fault,) = self.random.choices([*kinds, None], [*rates, 1 - sum(rates)])
        self.faults[fault or "none"] += 1
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        promised = dict(answer.headers or {}) | {"Content-Length": str(len(body))}
        return {
            "reset": Answer(status=0),
            "cut": Answer([body[: len(body) // 2]], answer.status, promised),
            "503": Answer(status=503),
            "html": Answer("<!doctype html><title>Please wait</title>"),
            "stall": Answer(body, answer.status, answer.headers, delay_s=13),
            "429": Answer(status=429, headers={"Retry-After": "1"}),
            None: answer,
        }[fault]


def admits_doubt(text):
    return "Failed providers:" in text or "partial" in text or "stopped at the timeout" in text


def draw_call(dice, site):
    """A tool, its arguments, and a check of its answer."""
    page, year = dice.randrange(PAGES), dice.choice(YEARS)
    common = {"target": url_of(page), "provider": "city", "timeout": 12, "cache": dice.random() < 0.5}
    edit = edited_in(page)

    def lists_every_year(text):
        return re.findall(r"^\d+\. (\d+)", text, re.MULTILINE) == [
            str(y) for y in YEARS[::-1]
        ] or admits_doubt(text)

    def reads_that_year(text):
        served = re.search(r"captured: (\d+)", text)[1]
        is_right = served == str(year) and "The end." in text
        return f"Page {page} in {served}" in text and (is_right or admits_doubt(text))

    def shows_the_edit(text):
        return ("+Subject to arbitration." in text and "\n-The end" not in text) or admits_doubt(text)

    def dates_the_edit(text):
        years = [int(y) for y in re.findall(r"(?:last seen without|first seen with): (\d+)", text)]
        is_true = "vanished" not in text and (not years or years[0] < edit <= years[1])
        return is_true and (years == [edit - 1, edit] or admits_doubt(text) or "unknown" in text)

    return dice.choice(
        [
            ("archives_snapshots", common | {"limit": 100}, lists_every_year),
            ("archives_content", common | {"timestamp": year}, reads_that_year),
            ("archives_diff", common | {"before": YEARS[0]}, shows_the_edit),
            ("archives_history", common | {"find": "arbitration"}, dates_the_edit),
            ("web_fetch", {"url": f"{site.url}/{page}"}, lambda text: f"Live /{page}\n" in text),
            ("archive_search", {"query": "lighthouse"}, lambda text: "/first" in text),
            ("archive_list", {"max": 3}, lambda text: "e-" in text),
        ]
    )


class Connection:
    """JSON-RPC by hand, so that any stray byte on stdout is a failure."""

    def __init__(self, process):
        self.process, self.waiting, self.sent = process, {}, 0
        self.reading = asyncio.create_task(self._read())

    async def _read(self):
        async for line in self.process.stdout:
            reply = json.loads(line)
            self.waiting.pop(reply["id"]).set_result(reply)

    def send(self, method, **fields):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode() + b"\n")

    async def ask(self, method, **params):
        self.sent += 1
        self.waiting[self.sent] = reply = asyncio.Future()
        self.send(method, id=self.sent, params=params)
        await asyncio.wait([reply, self.reading], timeout=60, return_when="FIRST_COMPLETED")
        assert reply.done(), f"no reply to {params}"
        assert "result" in reply.result(), reply.result()
        return reply.result()["result"]


async def load(connection, site, calls):
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "soak", "version": "1"},
    }
    await connection.ask("initialize", **hello)
    connection.send("notifications/initialized")
    await connection.ask(
        "tools/call", name="web_fetch", arguments={"url": site.serve("/first", "lighthouse")}
    )
    dice, numbers, server = (
        random.Random(2),
        iter(range(1, calls + 1)),
        psutil.Process(connection.process.pid),
    )
    outcomes, samples = Counter(), []

    async def work():
        for number in numbers:
            tool, arguments, is_right = draw_call(dice, site)
            result = await connection.ask("tools/call", name=tool, arguments=arguments)
            text = result["content"][0]["text"]
            if result.get("isError"):
                assert "This does not mean that nothing is archived" in text, (arguments, text)
                outcomes["failed, and said so"] += 1
            else:
                assert is_right(text), (arguments, text)
                outcomes["qualified" if admits_doubt(text) else "whole"] += 1
            if number % (calls // 5) == 0:
                handles = server.num_fds() if os.name == "posix" else server.num_handles()
                samples.append((number, server.memory_info().rss // 10**6, handles))

    await asyncio.gather(*(work() for _ in range(AT_ONCE)))
    return outcomes, samples


async def soak(folder, calls):
    """Counts of outcomes and of faults, and (calls made, MB, file handles) at five points."""
    with FaultyArchive() as archive, LoopbackServer() as site:
        site.handle(lambda seen: Answer(f"<p>Live {seen.path}</p>"))
        row = "\n".join(f"{name} = {json.dumps(value)}" for name, value in archive.row.items())
        config = f'all = ["city"]\n[fetch]\nallow = ["{site.host}"]\n[providers.city]\n{row}'
        (folder / "config.toml").write_text(config)
        paths = {"CONFIG": "config.toml", "ARCHIVE_DIR": "archive", "CACHE_DIR": "cache"}
        environment = os.environ | {f"PASTWEB_{name}": str(folder / path) for name, path in paths.items()}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        command = (sys.executable, "-m", "pastweb", "mcp")
        process = await asyncio.create_subprocess_exec(
            *command, env=environment | {"no_proxy": "*"}, limit=10**7, **pipes
        )
        complaints = asyncio.create_task(process.stderr.read())
        try:
            outcomes, samples = await load(Connection(process), site, calls)
        finally:
            process.stdin.close()
            await process.wait()
        assert (process.returncode, await complaints) == (0, b"")
        return outcomes, archive.faults, samples


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        started = time.monotonic()
        outcomes, faults, samples = asyncio.run(
            soak(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 10_000)
        )
    print(f"{time.monotonic() - started:.0f} s\nanswers: {dict(outcomes)}\nreplies by fault: {dict(faults)}")
    print(
        *(f"after {calls} calls: {size} MB, {handles} handles" for calls, size, handles in samples), sep="\n"
    )
