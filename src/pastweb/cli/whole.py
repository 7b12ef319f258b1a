"""`--out` and `--body` of `content`, `fetch` and `read`: a whole page, with nothing of ours in it."""

import argparse
import asyncio
import sys
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from pastweb.cli import terminal
from pastweb.cli.run import given_arguments, in_context, run_operation
from pastweb.context import Context
from pastweb.errors import InvalidArgument, NothingToRead
from pastweb.files import new_file, write_new
from pastweb.model import times, urls
from pastweb.model.document import Document
from pastweb.operations.excerpt import take_excerpt
from pastweb.text import present
from pastweb.text.render import Rendering, render

_OF_A_PART = ("find", "regex", "section", "offset", "max_chars", "assets", "json")


class _Whole(NamedTuple):
    document: Document
    flaw: str | None
    warnings: list[str]
    kept_text: Rendering | None = None
    has_bytes: bool = True


def set_up(parser: argparse.ArgumentParser) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--out", metavar="FILE", help="Save the page's original bytes in this new file")
    either.add_argument(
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
    flag, operation = "--body" if options.body else "--out", options.operation
    for name in _OF_A_PART:
        if getattr(options, name, None) and not (name == "section" and options.body):
            raise InvalidArgument(f"{flag}: gives the whole page, so it takes no --{name.replace('_', '-')}")
    if isinstance(getattr(options, operation.arguments[0].name), list):
        raise InvalidArgument(f"{flag}: is for one page, and not for several")
    if options.out == "-":
        raise InvalidArgument("--out: needs a file's name; --body --format raw prints the page's source")
    path = None if options.body else new_file(options.out, "--out")
    asked: dict[str, Any] = {argument.name: argument.default for argument in operation.arguments}
    asked |= operation.check(given_arguments(options))
    take = {"content": _archived, "fetch": _live, "read": _kept}[operation.command]
    whole = in_context(lambda ctx: take(ctx, asked))
    document, warnings = whole.document, whole.warnings
    is_sound = not (document.partial or whole.flaw)
    if document.is_rendering:
        warnings.append("this is a rendering of the page, not the bytes that the site sent")
    if path:
        done = f"saved {len(document.body):,} bytes in {_save(whole, path)}"
    else:
        rendering = whole.kept_text or render(document, asked["format"])
        if section := asked["section"]:
            excerpt = take_excerpt(
                document,
                rendering,
                asked["format"],
                find="",
                offset=0,
                max_chars=sys.maxsize,
                section=section,
            )
            rendering = replace(rendering, text=excerpt.content, notes=excerpt.notes)
        warnings += rendering.notes
        is_sound &= rendering.is_readable and not rendering.is_interrupted
        done = f"printed {len(rendering.text):,} characters"
        if rendering.text:
            terminal.show(rendering.text.removesuffix("\n"))
    sys.stdout.flush()
    capture = document.capture
    source = f", from {times.iso(capture.time)} {capture.snapshot}" if capture.time != times.EARLIEST else ""
    for line in (done + source, *(f"warning: {one}" for one in dict.fromkeys(warnings))):
        print(f"pastweb: {present.one_line(line)}", file=sys.stderr)
    return int(not is_sound)


async def _archived(ctx: Context, asked: dict[str, Any]) -> _Whole:
    from pastweb.operations.page import get_page

    names = ("timestamp", "provider", "collection", "cache", "timeout")
    page = await get_page(ctx, asked["target"], **{name: asked[name] for name in names})
    return _Whole(page.document, page.flaw, page.warnings)


async def _live(ctx: Context, asked: dict[str, Any]) -> _Whole:
    from pastweb.operations.fetch import fetch_live, keep_and_report

    url = urls.parse_url(asked["url"], "url", default_scheme="https")
    document = await fetch_live(ctx, url, asked["timeout"])
    kept = await asyncio.to_thread(keep_and_report, ctx, document, asked["format"], "", 1)
    warnings = [*filter(None, (kept.flaw, document.partial)), *kept.notes]
    return _Whole(replace(document, capture=kept.capture), kept.flaw, warnings)


async def _kept(ctx: Context, asked: dict[str, Any]) -> _Whole:
    from pastweb.operations.read import flaw_of
    from pastweb.store.reading import read_entry

    kept = read_entry(ctx.store, asked["id"], asked["max_entries"], asked["format"], is_searched=False)
    _, document, text, has_bytes = kept
    flaw = flaw_of(ctx, asked["id"], kept)
    warnings = [*filter(None, (flaw and f"this is not the page itself: {flaw}", document.partial))]
    return _Whole(document, flaw, warnings, text, has_bytes)


def _save(whole: _Whole, path: Path) -> Path:
    if not whole.has_bytes:
        raise NothingToRead("only the text was kept, not the original bytes; --body prints it")
    if whole.document.partial:
        path = new_file(f"{path}.partial", "--out")
    write_new(path, whole.document.body, "--out")
    return path
