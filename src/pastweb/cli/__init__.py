"""The `pastweb` command."""

import argparse
import errno
import io
import os
import sys
from collections.abc import Sequence

from pastweb.errors import NoAnswer, PastwebError

INTERRUPTED = 130
_PIPE_CLOSED = 141
_CANNOT_WRITE = (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit 0 is an answer, 1 a failure, 2 a wrong call."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        try:
            return _run(list(sys.argv[1:] if arguments is None else arguments))
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        if error.errno not in _CANNOT_WRITE:
            raise
        # Python would fail again as it flushes on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno == errno.EPIPE:  # the reader has had enough, as `head` does
            return _PIPE_CLOSED
        print(f"pastweb: {error.filename or 'the output'} is incomplete: {error.strerror}", file=sys.stderr)
        return PastwebError.exit_code


def _run(words: list[str]) -> int:
    from pastweb.cli.parser import parse

    options = argparse.Namespace()
    try:
        options = parse(words)
        exit_code: int = options.run(options)
    except PastwebError as error:
        print(f"pastweb: {_worded(error, options)}", file=sys.stderr)
        return error.exit_code
    return exit_code


def _worded(error: PastwebError, options: argparse.Namespace) -> str:
    """With the command's flags, and for people with the next call as a command."""
    if isinstance(error, NoAnswer) and error.next and sys.stderr.isatty():
        from pastweb.cli.people.screen import command_line

        return f"{error.problem}\nTry:\n  {command_line(*error.next)}"
    for argument in options.operation.arguments if "operation" in options else ():
        if argument.wire_name == error.argument and not argument.is_positional:
            return f"--{argument.flag}: {error.problem}"
    return str(error)
