"""The `pastweb` command."""

import atexit
import errno
import gc
import io
import os
import sys
from collections.abc import Sequence

from pastweb.errors import PastwebError

INTERRUPTED = 130
_PIPE_CLOSED = 141
_OBJECTS_A_COLLECTION = 10_000
_CANNOT_WRITE = (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit 0 is an answer, 1 a failure, 2 a wrong call."""
    if arguments is None:  # the process is ours
        arguments = sys.argv[1:]
        _collect_less()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        try:
            return _run(list(arguments))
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


def _collect_less() -> None:
    """Imports and rows make many objects and few cycles, and the end of the process frees everything."""
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)


def _run(words: list[str]) -> int:
    from pastweb.cli.parser import parse

    try:
        options = parse(words)
        exit_code: int = options.run(options)
    except PastwebError as error:
        from pastweb.cli.errors import show_error

        show_error(error, words[0])
        return error.exit_code
    return exit_code
