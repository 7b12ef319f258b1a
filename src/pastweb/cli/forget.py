"""`pastweb forget` asks before it deletes, and says whether it did."""

import argparse
import asyncio
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from pastweb.cli import INTERRUPTED, terminal
from pastweb.cli.run import given_arguments, in_context, print_result
from pastweb.context import Context
from pastweb.errors import InvalidArgument, PastwebError
from pastweb.operations.forget import Forgotten, forget

_INTERRUPTED = "pastweb: interrupted; nothing was forgotten"


def set_up(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    result = _call(options)
    if result and not (result.is_done or result.is_empty):
        options.yes = _ask(result, options)
        result = _call(options) if options.yes else None
    if not result:
        return INTERRUPTED
    print_result(result, options)
    return 0


def _ask(planned: Forgotten, options: argparse.Namespace) -> bool:
    """False if interrupted."""
    if not (sys.stdin and sys.stdin.isatty()):
        print_result(planned, options)
        raise InvalidArgument(
            "nothing was forgotten: there is no terminal to ask at. Add --yes to delete these"
        )
    try:
        # To stderr, so that it is seen when the result goes to a file.
        terminal.show_result(planned, options, sys.stderr)
        print("Forget these for good? [y/N] ", end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline()
    except KeyboardInterrupt:
        print(f"\n{_INTERRUPTED}", file=sys.stderr)
        return False
    if answer.strip().lower() not in ("y", "yes"):
        raise PastwebError("nothing was forgotten")
    return True


def _call(options: argparse.Namespace) -> Forgotten | None:
    """None if interrupted in time. Once it has begun to delete, the operation finishes and answers."""
    result, usual = None, signal.getsignal(signal.SIGINT)

    async def work(ctx: Context) -> None:
        nonlocal result
        cancel = cast("Callable[..., object]", signal.getsignal(signal.SIGINT))

        def cancel_once(*arguments: object) -> None:
            # At a second Ctrl-C asyncio stops at once, and it would not be known what had happened.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            cancel(*arguments)

        if cancel is not usual:  # asyncio has put in its own
            signal.signal(signal.SIGINT, cancel_once)
        try:
            result = await forget.run(ctx, given_arguments(options))
        except asyncio.CancelledError:
            print(_INTERRUPTED, file=sys.stderr, flush=True)  # here, as a busy thread is not waited for
            raise

    try:
        with suppress(KeyboardInterrupt):
            in_context(work)
    finally:
        if signal.getsignal(signal.SIGINT) is not usual:
            signal.signal(signal.SIGINT, usual)
    return result
