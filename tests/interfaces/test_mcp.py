import asyncio
import json
import subprocess
import sys

from mcp import Client

import pastweb
from pastweb.testing import Answer

URL = "https://example.org/"


def with_client(test):
    async def run():
        async with Client(pastweb.create_mcp_server()) as client:
            return await test(client)

    return asyncio.run(run())


def call(tool, arguments):
    result = with_client(lambda client: client.call_tool(tool, arguments))
    assert result.structured_content is None
    return result.is_error, result.content[0].text


def test_the_tool_list_is_short_and_plain(world):
    tools = with_client(lambda client: client.list_tools()).tools
    listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]
    text = json.dumps(listed, separators=(",", ":"))
    assert len(text) <= 10_000
    assert not [word for word in ("anyOf", "$ref", "exclusiveM", '"format":"uri"') if word in text]
    hints = {tool.name: (tool.annotations.read_only_hint, tool.annotations.open_world_hint) for tool in tools}
    assert hints["archives_content"] == (True, True)
    assert hints["web_fetch"] == (False, True)
    assert hints["archive_search"] == (True, False)
    assert "archives_save" not in hints


def test_arguments_are_taken_as_agents_send_them(wayback):
    wayback.holds(URL, "2019", "<p>Room 404</p>")
    is_error, text = call(
        "archives_snapshots", {"target": URL, "limit": "5", "from": 2019, "to": None, "cursor": ""}
    )
    assert not is_error
    assert "1 snapshot(s)" in text
    assert (
        '"404" has 1 match'
        in call("archives_content", {"target": URL, "find": 404, "provider": "WayBack"})[1]
    )


def test_a_rejected_argument_is_named(wayback):
    assert call("archives_snapshots", {"target": URL, "limit": "five"}) == (
        True,
        "limit: expected a whole number from 1 to 100; got 'five'",
    )
    assert call("archives_providers", {"check": True}) == (True, "unknown argument 'check'; accepted: none")


def test_only_no_answer_and_nothing_to_read_are_errors(wayback):
    assert not call("archives_snapshots", {"target": URL})[0]
    assert call("archives_content", {"target": URL})[0]
    wayback.answers(Answer(status=503))
    assert call("archives_snapshots", {"target": URL, "cache": False})[0]


def test_cancelling_a_call_stops_its_requests(world, wayback):
    for year in range(1996, 2026):
        wayback.holds(URL, str(year), f"<p>{year}</p>")
    wayback.latency_s = 0.3
    world.configure(concurrency=1)

    async def cancel_midway():
        async with world.mcp() as client:
            calling = asyncio.create_task(client.call_tool("archives_history", {"target": URL}))
            while len(wayback.requests) < 3:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            calling.cancel()
            await asyncio.sleep(1.5)
            count = len(wayback.requests)
            await asyncio.sleep(1)
            assert len(wayback.requests) == count < 10
            assert not (await client.call_tool("archives_providers", {})).is_error

    asyncio.run(cancel_midway())


NOISY_SERVER = """
import os, sys
from pastweb.operations import fetch
from pastweb.cli import main
render = fetch.render
fetch.render = lambda *arguments: (os.write(1, b"hello\\n"), print("hello"), render(*arguments))[-1]
sys.exit(main(["mcp"]))
"""


def test_a_library_that_prints_cannot_break_the_protocol(site):
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }
    fetch = {"name": "web_fetch", "arguments": {"url": site.serve("/", "<p>Quay</p>")}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": fetch},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", NOISY_SERVER], **pipes) as server:
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0"} | message) + "\n" for message in messages)
        server.stdin.flush()
        replies = [json.loads(server.stdout.readline()) for _ in range(2)]
        assert server.communicate(timeout=30)[0] == ""
    assert "Quay" in replies[1]["result"]["content"][0]["text"]
