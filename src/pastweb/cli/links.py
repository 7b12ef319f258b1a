"""`links --patch`, whose output is the patch alone."""

import argparse
import sys
from typing import cast

from pastweb.cli import terminal
from pastweb.cli.run import call_operation, run_operation
from pastweb.errors import InvalidArgument
from pastweb.operations.links_result import LinkReport


def set_up(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits 1 if dead links remain in the files. With --patch the report goes to stderr."
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    if not options.patch:
        return run_operation(options)
    if options.json:
        raise InvalidArgument.of("patch", "cannot be combined with --json")
    report = cast(LinkReport, call_operation(options))
    terminal.show_result(report, options, sys.stderr)
    sys.stdout.buffer.write(report.patch or b"")
    return report.exit_code
