"""Commands that start a server."""

import argparse
import asyncio
import gc


def set_up_mcp(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_serve_mcp)


def _serve_mcp(_: argparse.Namespace) -> int:
    gc.disable()  # the SDK's import makes many objects and no garbage
    from pastweb.mcp import serve_stdio

    gc.freeze()
    gc.enable()
    asyncio.run(serve_stdio())
    return 0
