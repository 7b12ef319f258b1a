"""The `pastweb` command."""

import io
import os
import sys
from collections.abc import Sequence

from pastweb.errors import PastwebError

INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit 0 is an answer, 1 a failure, 2 a wrong call."""
    from pastweb.cli.parser import parse

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        options = parse(list(sys.argv[1:] if arguments is None else arguments))
        exit_code: int = options.run(options)
        sys.stdout.flush()
    except PastwebError as error:
        print(f"pastweb: {error}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python would fail again as it flushes on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    return exit_code
