"""`snapshots --limit 0` and `--csv`."""

import argparse
import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import aclosing

import msgspec

from pastweb.cli import terminal
from pastweb.cli.errors import show_error
from pastweb.cli.run import given_arguments, in_context, run_operation
from pastweb.context import Context
from pastweb.errors import InvalidArgument, PastwebError
from pastweb.model import times
from pastweb.operations.snapshots import Listing, snapshots, stream_snapshots
from pastweb.text import present, spreadsheet

_COLUMNS = ("time", "provider", "status", "type", "digest", "url", "snapshot", "stamp", "estimated", "holder")
_SPAN_COLUMNS = ("first_seen", "last_seen", "captures", "last_good")
_PAGE_COLUMNS = ("state", "last_good_time", "since")
_ROWS_A_COLLECTION = 100_000


def set_up(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--csv", action="store_true", help="Print a table for a spreadsheet")
    parser.epilog = (
        "--limit 0 streams every row, oldest first, and exits 1 if a provider broke off. "
        "With --json it prints one capture a line."
    )
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    if options.csv and options.json:
        raise InvalidArgument.of("csv", "cannot be combined with --json")
    is_stream = (options.limit or "").strip() == "0"
    if not is_stream and not options.csv:
        return run_operation(options)
    printer, given = _Printer(options), given_arguments(options)
    if not isinstance(options.target, list):
        return _list(given, options, printer, is_stream)
    exit_codes = set()
    for target in options.target:
        try:
            exit_codes.add(_list(given | {"target": target}, options, printer, is_stream))
        except PastwebError as error:
            show_error(error, "snapshots", target)
            exit_codes.add(error.exit_code)
    # What is wrong for every target is wrong with the call.
    return InvalidArgument.exit_code if exit_codes == {InvalidArgument.exit_code} else int(any(exit_codes))


def _list(given: dict[str, object], options: argparse.Namespace, printer: "_Printer", is_stream: bool) -> int:
    async def stream(ctx: Context) -> Listing:
        async with aclosing(stream_snapshots(ctx, given | {"limit": None})) as parts:
            async for part in parts:
                printer.print_rows(part)
                ctx.progress("Listing", part.count, None)
        return part

    if is_stream:
        gc.set_threshold(_ROWS_A_COLLECTION)  # rows hold no cycles, and each search for some goes through all
        last = in_context(stream, shows_progress=not sys.stdout.isatty())
    else:
        last = in_context(lambda ctx: snapshots.run(ctx, given))
        printer.print_rows(last)
    summary = msgspec.structs.replace(last, captures=[], spans=[])
    terminal.show_result(summary, options, sys.stderr if options.csv or options.json else sys.stdout)
    return int(is_stream and last.is_incomplete)


class _Printer:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._previous_url: str | None = None
        self._has_header = False

    def print_rows(self, part: Listing) -> None:
        if self._options.csv:
            self._print_table(part)
        elif self._options.json and part.captures:
            terminal.show(msgspec.json.Encoder().encode_lines(_records(part)).decode().rstrip("\n"))
        elif part.captures and sys.stdout.isatty():
            from pastweb.cli.people import console, lists
            from pastweb.cli.people.screen import Screen

            lists.listed_rows(screen := Screen(console(), "snapshots", {}), part)
            screen.gap()
        elif part.captures:
            terminal.show(present.answer(part.rows(self._previous_url)))
            self._previous_url = part.captures[-1].url

    def _print_table(self, part: Listing) -> None:
        if not self._has_header:
            more = {"change": _SPAN_COLUMNS, "url": _SPAN_COLUMNS + _PAGE_COLUMNS}.get(part.per, ())
            spreadsheet.write_rows(sys.stdout, [_COLUMNS + more])
            self._has_header = True
        spreadsheet.write_rows(sys.stdout, _cells(part))


def _records(part: Listing) -> Sequence[object]:
    if not part.spans:
        return part.captures
    pairs = zip(part.captures, part.spans, strict=True)
    return [msgspec.to_builtins(capture) | msgspec.to_builtins(span) for capture, span in pairs]


def _cells(part: Listing) -> Iterator[tuple[object, ...]]:
    for index, row in enumerate(part.captures):
        cells: tuple[object, ...] = (times.iso(row.time), row.provider, row.status, row.type, row.digest)
        cells += (row.url, row.snapshot, row.stamp, "yes" if row.estimated else "", row.holder)
        if span := part.spans and part.spans[index]:
            last_good = span.last_good and span.last_good.snapshot
            cells += (times.iso(span.first_seen), times.iso(span.last_seen), span.count, last_good)
            if span.state:
                dates = (span.last_good and span.last_good.time, span.since)
                cells += (span.state, *(time and times.iso(time) for time in dates))
        yield cells
