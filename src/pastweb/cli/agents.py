"""The commands that agents' hosts run: `mcp`, and `call TOOL` for the Pi and OMP extension."""

import argparse
import asyncio
import gc
import sys
from typing import Any

import msgspec

from pastweb.cli.run import in_context
from pastweb.context import Context
from pastweb.errors import InvalidArgument, PastwebError
from pastweb.operations import table


def set_up_mcp(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_serve_mcp)


def _serve_mcp(_: argparse.Namespace) -> int:
    gc.disable()  # the SDK's import makes many objects and no garbage
    from pastweb.mcp import serve_stdio

    gc.freeze()
    gc.enable()
    asyncio.run(serve_stdio())
    return 0


def set_up_call(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tool", metavar="TOOL", help="The name of an MCP tool")
    parser.epilog = 'Reads the arguments as a JSON object on stdin, and prints {"text", "data", "isError"}.'
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    given = sys.stdin.buffer.read()
    try:
        text, data = in_context(lambda ctx: _call(ctx, options.tool, given), shows_progress=False)
        reply, exit_code = {"text": text, "data": data, "isError": False}, 0
    except PastwebError as error:
        reply, exit_code = {"text": str(error), "data": None, "isError": True}, error.exit_code
    print(msgspec.json.encode(reply).decode())
    return exit_code


async def _call(ctx: Context, tool: str, given: bytes) -> tuple[str, dict[str, Any]]:
    operation = table.tool(table.tools(ctx.config), tool)
    try:
        arguments = msgspec.json.decode(given.strip() or b"{}", type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidArgument.of("arguments", f"expected a JSON object on stdin: {error}") from error
    result = await operation.run_as_tool(ctx, arguments)
    return result.text(), result.data()
