"""What is paid before any work: start-up, and characters."""

import json
import subprocess
import sys
import time

import psutil
from rig import COMMAND, PIPES, McpClient, fact, interleaved, timed, within

EMPTY_SERVER = """
import asyncio, mcp_types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

async def no_tools(*_):
    return mcp_types.ListToolsResult(tools=[])

async def serve(server=Server("empty", on_list_tools=no_tools)):
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())

asyncio.run(serve())
"""


def start(rig):
    server = rig.serve("live_pages")
    with rig.archive() as archive:
        for number in range(100):
            archive.fetch(f"{server}/pages/{number}")
        archive.search("people")
    sizes = {}

    def running(*command):
        return lambda _: timed(subprocess.run, command, stdout=subprocess.DEVNULL, check=True)

    def listing_tools(*command):
        def measure(_):
            started = time.perf_counter()
            with subprocess.Popen(command, **PIPES) as process:
                McpClient(process).ask("tools/list")
                sizes[command[0]] = psutil.Process(process.pid).memory_info().rss // 10**6
                return time.perf_counter() - started

        return measure

    bare = running(sys.executable, "-c", "import asyncio")
    helped, searched, baseline = interleaved(
        21, running(COMMAND, "--help"), running(COMMAND, "search", "people"), bare
    )
    yield within("`pastweb --help`", helped, '`python -c "import asyncio"`', baseline)
    yield within("`pastweb search`, warm index", searched, '`python -c "import asyncio"`', baseline)
    ours, empty = interleaved(
        15, listing_tools(COMMAND, "mcp"), listing_tools(sys.executable, "-c", EMPTY_SERVER)
    )
    yield within(
        f"`pastweb mcp` to its tool list, {sizes[COMMAND]} MB", ours, "an empty server on the same SDK", empty
    )


def characters(rig):
    server = rig.serve("small_and_large")
    client = rig.mcp()
    tools = client.ask("tools/list")["tools"]
    yield fact(
        f"Characters in the list of {len(tools)} tools", f"{len(json.dumps(tools, separators=(',', ':'))):,}"
    )
    rows = client.call("archives_snapshots", target="https://example.org/".ljust(40, "x"), limit=100)
    length = len(rows.replace(server, "https://web.archive.org"))
    yield fact("Characters in 100 listing rows of a 40-character URL", f"{length:,}")
