"""`pastweb call TOOL`: one tool call as JSON in and out, for the Pi and OMP extension."""

import argparse
import sys
from typing import Any

import msgspec

from pastweb.cli.run import in_context
from pastweb.context import Context
from pastweb.errors import InvalidArgument, PastwebError
from pastweb.operations import table
from pastweb.operations.declare import Result


def set_up(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tool", metavar="TOOL", help="The name of an MCP tool")
    parser.epilog = 'Reads the arguments as a JSON object on stdin, and prints {"text", "data", "isError"}.'
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    given = sys.stdin.buffer.read()
    try:
        result = in_context(lambda ctx: _call(ctx, options.tool, given), shows_progress=False)
        reply, exit_code = {"text": result.text(), "data": result.data(), "isError": False}, 0
    except PastwebError as error:
        reply, exit_code = {"text": str(error), "data": None, "isError": True}, error.exit_code
    print(msgspec.json.encode(reply).decode())
    return exit_code


async def _call(ctx: Context, tool: str, given: bytes) -> Result:
    tools = table.tools(ctx.config)
    if tool not in tools:
        raise InvalidArgument.expected("tool", f"one of {', '.join(tools)}", tool)
    try:
        arguments = msgspec.json.decode(given.strip() or b"{}", type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidArgument(f"arguments: expected a JSON object on stdin: {error}") from error
    return await tools[tool].run(ctx, arguments, as_tool=True)
