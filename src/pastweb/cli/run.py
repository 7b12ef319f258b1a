"""Run one operation, and print its result."""

import argparse
import asyncio
import os
import sys
import threading
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import TypeVar

import msgspec

from pastweb.cli import INTERRUPTED, terminal
from pastweb.config import load_config
from pastweb.context import Context
from pastweb.operations.result import Result

T = TypeVar("T")
_WINDING_DOWN_S = 2


def given_arguments(options: argparse.Namespace) -> dict[str, object]:
    given = {}
    for argument in options.operation.arguments:
        given[argument.name], change = argument.within_limit(getattr(options, argument.name))
        if change:
            print(f"pastweb: --{argument.flag} {change}", file=sys.stderr)
    return given


def in_context(work: Callable[[Context], Awaitable[T]], *, shows_progress: bool = True) -> T:
    """Ctrl-C cancels the work, and with it every request."""
    # A worker thread cannot be cancelled, and Python would wait for it. The store survives a sudden end.
    last_resort = threading.Timer(_WINDING_DOWN_S, os._exit, [INTERRUPTED])

    async def run() -> T:
        ctx = Context(load_config())
        try:
            with ExitStack() as stack:
                if shows_progress and sys.stderr.isatty():
                    updates = stack.enter_context(terminal.Updates())
                    ctx.progress, ctx.found = updates.progress, updates.found
                result = await work(ctx)
            if "network" in vars(ctx) and ctx.network.unfinished:
                from pastweb.cli.unfinished import finish_in_background

                finish_in_background(ctx)
            return result
        except asyncio.CancelledError:
            last_resort.start()
            raise
        finally:
            await ctx.close()

    try:
        return asyncio.run(run())
    finally:
        last_resort.cancel()


def call_operation(options: argparse.Namespace) -> Result:
    given = given_arguments(options)
    result: Result = in_context(lambda ctx: options.operation.run(ctx, given))
    return result


def print_result(result: Result, options: argparse.Namespace) -> None:
    if options.json:
        terminal.show(msgspec.json.encode(result.data()).decode())
    else:
        terminal.show_result(result, options, sys.stdout)


def run_operation(options: argparse.Namespace) -> int:
    result = call_operation(options)
    print_result(result, options)
    return result.exit_code
