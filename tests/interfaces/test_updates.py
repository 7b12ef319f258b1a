"""A call's findings and progress reach its own caller before it ends."""

import asyncio
import os
import subprocess
import sys

import pytest
from mcp import Client

import pastweb
from pastweb.operations import table

URL = "https://example.org/"


def test_mcp_tells_of_a_historys_progress_and_findings_with_a_rising_number(world, wayback):
    for year in range(2000, 2020):
        wayback.holds(URL, str(year), f"<p>The fee is {year} euros.</p>")
    told = []

    async def note(progress, total, message):
        told.append((progress, message))

    async def ask():
        async with world.mcp() as client:
            asked = {"target": URL, "find": "fee is 2005"}
            return await client.call_tool("archives_history", asked, progress_callback=note)

    assert not asyncio.run(ask()).is_error
    assert any("appeared" in message for _, message in told)
    assert [number for number, _ in told] == list(range(1, len(told) + 1))


def test_each_of_two_calls_hears_its_own_findings_while_it_runs(world, monkeypatch):
    search = table.load("search")
    run, heard = search.function, {"tides": asyncio.Queue(), "fees": asyncio.Queue()}

    async def finding(ctx, query):
        await asyncio.to_thread(ctx.found, f"{query}\nfound")
        assert await asyncio.wait_for(heard[query].get(), 60) == f"{query} found"
        return await run(ctx, query)

    async def ask(client, query):
        def listen(progress, total, message):
            return heard[query].put(message)

        return await client.call_tool("archive_search", {"query": query}, progress_callback=listen)

    async def ask_both():
        async with Client(pastweb.create_mcp_server()) as client:
            await client.list_tools()
            monkeypatch.setattr(search, "function", finding)
            return await asyncio.gather(*(ask(client, query) for query in heard))

    assert [result.is_error for result in asyncio.run(ask_both())] == [False, False]


FINDING = """
import asyncio
from pastweb.cli.run import in_context
async def work(ctx):
    ctx.found("before the bar")
    await asyncio.sleep(0.5)
    ctx.progress("Reading", 1, 2)
    ctx.found("[red]above\\x1b]0; the bar")
in_context(work)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX terminal")
def test_findings_go_to_a_terminal_as_plain_lines_until_the_answer_and_never_to_a_pipe():
    screen, terminal = os.openpty()
    subprocess.run([sys.executable, "-c", FINDING], stderr=terminal, env=os.environ | {"TERM": "xterm"})
    os.write(terminal, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(screen, 65_536)
    for descriptor in (screen, terminal):
        os.close(descriptor)
    assert b"before the bar" in shown
    assert b"Reading" in shown.partition(b"[red]above]0; the bar")[2]
    assert shown.rstrip(b"\0").endswith(b"\x1b[2K")  # erased, so that the answer comes first
    assert subprocess.run([sys.executable, "-c", FINDING], capture_output=True, check=True).stderr == b""
