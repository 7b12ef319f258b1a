"""`pastweb forget` asks before it deletes."""

import argparse
import sys
from typing import cast

from pastweb.cli import INTERRUPTED
from pastweb.cli.run import call_operation, print_result
from pastweb.errors import InvalidArgument, PastwebError
from pastweb.operations.declare import Result
from pastweb.operations.forget import Forgotten


def set_up(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    try:
        result = _ask_and_forget(options)
    except KeyboardInterrupt:
        # Once it has begun to delete, the operation finishes and answers as usual.
        print("pastweb: interrupted; nothing was forgotten", file=sys.stderr)
        return INTERRUPTED
    print_result(result, options)
    return 0


def _ask_and_forget(options: argparse.Namespace) -> Result:
    result = cast("Forgotten", call_operation(options))
    if result.is_done or result.is_empty:
        return result
    if not (sys.stdin and sys.stdin.isatty()):
        print_result(result, options)
        raise InvalidArgument(
            "nothing was forgotten: there is no terminal to ask at. Add --yes to delete these"
        )
    # To stderr, so that it is seen when the result goes to a file.
    print(f"{result.text()}\nForget these for good? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise PastwebError("nothing was forgotten")
    options.yes = True
    return call_operation(options)
