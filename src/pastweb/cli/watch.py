"""`pastweb watch` prints nothing for cron unless there is news, and can repeat by itself."""

import argparse
import random
import re
import sys
import time
from functools import partial

from pastweb.cli.errors import show_error
from pastweb.cli.run import call_operation, print_result
from pastweb.errors import InvalidArgument, PastwebError
from pastweb.operations.watch import Watched, show

_UNIT_S = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_JITTER = 0.05
_LONGEST_NAP_S = 60


def set_up(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--every", metavar="TIME", help="Repeat until stopped: 30m, 6h or 1d")
    parser.epilog = "Exits 0 if every page was checked and all the news was delivered, else 1."
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    every_s = None if options.every is None else _seconds(options.every)
    if options.verbose is None:
        options.verbose = sys.stdout.isatty()
    show.set(partial(_show, options=options))
    exit_code = call_operation(options).exit_code
    while every_s:
        _wait(every_s * random.uniform(1 - _JITTER, 1 + _JITTER))
        try:
            call_operation(options)
        except PastwebError as error:  # a list that is being edited, or a full disk, may be well next time
            show_error(error, "watch")
    return exit_code


def _show(result: Watched, options: argparse.Namespace) -> None:
    if options.json or result.text():
        print_result(result, options)
        sys.stdout.flush()
    for failure in result.undelivered:
        print(f"pastweb: {failure}", file=sys.stderr)


def _seconds(text: str) -> float:
    match = re.fullmatch(
        r"(\d{1,6}(?:\.\d+)?) ?(s|m|h|d|w|(?:sec|second|min|minute|hour|day|week)s?)", text.strip().lower()
    )
    if not match or (seconds := float(match[1]) * _UNIT_S[match[2][0]]) < 1:
        raise InvalidArgument.expected("every", "a time with its unit, such as 30m, 6h or 1d", text)
    return seconds


def _wait(seconds: float) -> None:
    """By the clock, which goes on while a laptop sleeps."""
    due = time.time() + seconds
    while (left := due - time.time()) > 0:
        time.sleep(min(left, _LONGEST_NAP_S))
