"""`--out` and `--body` of `content`, `fetch` and `read`: a whole page, with nothing of ours in it."""

import argparse
import sys

from pastweb.cli import terminal
from pastweb.cli.run import given_arguments, in_context, run_operation
from pastweb.errors import InvalidArgument
from pastweb.files import new_file
from pastweb.model import times
from pastweb.text import present

_NOT_WITH_BODY = ("find", "regex", "offset", "max_chars", "assets", "json")
_NOT_WITH = {"body": _NOT_WITH_BODY, "out": (*_NOT_WITH_BODY, "section", "body")}


def set_up(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="FILE", help="Save the page's original bytes in this new file")
    parser.add_argument(
        "--body", action="store_true", help="Print all the text of the page or --section, and nothing else"
    )
    parser.epilog = (
        "--out and --body exit 1 if what they give is cut short, or is not the page itself. "
        "Bytes that are cut short go to FILE.partial."
    )
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    if options.out is None and not options.body:
        return run_operation(options)
    from pastweb.operations.whole import whole_page

    _check(options)
    operation, path = options.operation, None if options.body else new_file(options.out, "out")
    asked = operation.defaults | operation.check(given_arguments(options))
    page = in_context(lambda ctx: whole_page(ctx, operation.command, asked))
    capture, warnings = page.document.capture, page.warnings
    is_sound = not (page.document.partial or page.flaw)
    if path:
        done = f"saved {len(page.document.body):,} bytes in {page.save(path)}"
    else:
        rendering = page.text(asked["format"], asked["section"])
        warnings += rendering.notes
        is_sound &= rendering.is_readable and not rendering.is_interrupted
        done = f"printed {len(rendering.text):,} characters"
        if rendering.text:
            terminal.show(rendering.text.removesuffix("\n"))
    sys.stdout.flush()
    source = f", from {times.iso(capture.time)} {capture.snapshot}" if capture.time != times.EARLIEST else ""
    for line in (done + source, *(f"warning: {one}" for one in dict.fromkeys(warnings))):
        print(f"pastweb: {present.one_line(line)}", file=sys.stderr)
    return int(not is_sound)


def _check(options: argparse.Namespace) -> None:
    way = "body" if options.out is None else "out"
    for name in _NOT_WITH[way]:
        if getattr(options, name, None):
            raise InvalidArgument.of(way, f"gives the whole page, so it takes no --{name.replace('_', '-')}")
    if isinstance(getattr(options, options.operation.arguments[0].name), list):
        raise InvalidArgument.of(way, "is for one page, and not for several")
    if options.out == "-":
        raise InvalidArgument.of(way, "needs a file's name; --body --format raw prints the page's source")
