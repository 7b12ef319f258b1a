"""`web_fetch` with nothing but its libraries, which shows how much of the time is pastweb's own."""

import asyncio
import os
import sys
from pathlib import Path

import aiohttp
import mcp_types
import turbohtml
from isal import igzip
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server


def convert_and_keep(body):
    markdown = turbohtml.parse(body, positions=False).to_markdown()
    for name, data in (("bytes.gz", igzip.compress(body, 1)), ("text", markdown.encode())):
        with Path(sys.argv[1], name).open("ab", buffering=0) as file:
            file.write(data)
            os.fsync(file.fileno())
    return markdown[:20_000]


async def serve():
    async def fetch(_, call):
        async with session.get(call.arguments["url"]) as reply:
            text = await asyncio.to_thread(convert_and_keep, await reply.read())
        return mcp_types.CallToolResult(content=[mcp_types.TextContent(text=text)])

    server = Server("bare", on_call_tool=fetch)
    async with aiohttp.ClientSession() as session, stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


asyncio.run(serve())
