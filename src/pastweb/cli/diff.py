"""`diff --exit-code`, and a site's pages as `--csv` or `--json`, printed as they are read from disk."""

import argparse
import sys

import msgspec
from msgspec.structs import replace

from pastweb.cli import terminal
from pastweb.cli.run import call_operation, print_result
from pastweb.errors import InvalidArgument
from pastweb.operations.diff import is_site
from pastweb.operations.diff_site import SiteDiff
from pastweb.report.site_table import write_pages


def set_up(parser: argparse.ArgumentParser) -> None:
    meaning = "Exit 0 only if the page is known to be unchanged, else 1"
    parser.add_argument("--exit-code", action="store_true", help=meaning)
    parser.add_argument(
        "--csv", action="store_true", help="Print a site's pages as a table for a spreadsheet"
    )
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    if options.csv and (options.json or not (isinstance(options.target, str) and is_site(options.target))):
        raise InvalidArgument.of("csv", "is for one site, such as 'example.com/*', and without --json")
    result = call_operation(options)
    if isinstance(result, SiteDiff) and options.csv:
        write_pages(sys.stdout, result.pages)
        terminal.show_result(replace(result, pages=[], shown="", next=None), options, sys.stderr)
    elif isinstance(result, SiteDiff) and options.json:
        _print_json(result)
    else:
        print_result(result, options)
    answers = getattr(result, "results", [result])
    is_unchanged = all(getattr(answer, "is_different", None) is False for answer in answers)
    return result.exit_code or int(options.exit_code and not is_unchanged)


def _print_json(result: SiteDiff) -> None:
    fields = replace(result, pages=[]).data()
    del fields["pages"]
    terminal.show(msgspec.json.encode(fields).decode().removesuffix("}") + ',"pages":[')
    for number, page in enumerate(result.pages):
        terminal.show("," * bool(number) + msgspec.json.encode(page).decode())
    terminal.show("]}")
