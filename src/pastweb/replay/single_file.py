"""A page and its parts as one HTML file."""

from collections.abc import Callable, Sequence
from html import escape

from msgspec import Struct
from msgspec.structs import replace

from pastweb.model.document import Document
from pastweb.replay.gather import MAX_DEPTH, Gathered
from pastweb.replay.inert import Inert, make_inert
from pastweb.replay.media_types import HTML, decoded, type_of
from pastweb.replay.references import Addresses, Asset, Missing, Reference, Role
from pastweb.text.render import render

MAX_INLINE_BYTES = 200_000_000
"""A part is written out wherever it is used, so a small page could fill the memory."""


class SingleFile(Struct, frozen=True):
    html: str
    assets: list[Asset]
    missing: list[Missing]
    notes: list[str]


def single_file(
    gathered: Gathered, link: Callable[[str], str | None] = lambda url: None, link_target: str = ""
) -> SingleFile:
    """Blocking. A picture or a text that is no page is set in one."""
    room, too_large = MAX_INLINE_BYTES, dict[Missing, None]()
    written: dict[tuple[str, Role], str] = {}

    def inert(document: Document, role: Role | None, within: Sequence[str]) -> Inert:
        def inline(reference: Reference) -> str | None:
            nonlocal room
            part = gathered.part(reference)
            if not part or part.capture.url in within or len(within) > 2 * MAX_DEPTH:
                return None
            key = part.capture.url, reference.role
            if key not in written and room > 0:
                written[key] = inert(part, reference.role, [*within, part.capture.url]).as_data_url()
            room -= len(written.get(key, ""))
            if room > 0:
                return written[key]
            limit = f"one file takes {MAX_INLINE_BYTES:,} bytes of parts"
            too_large[Missing(reference.urls[0], reference.role, "past the limit", limit)] = None
            return None

        return make_inert(document, Addresses(inline, link, gathered.part, link_target), role)

    page = gathered.page
    if type_of(page) != HTML:
        page = _set_in_a_page(page, inert(page, None, []))
    html = inert(page, None, [page.capture.url]).body.decode()
    return SingleFile(html, gathered.assets, [*gathered.missing, *too_large], _notes(gathered.page))


def _set_in_a_page(document: Document, inert: Inert) -> Document:
    if inert.type.startswith("image/"):
        content = f'<img src="{inert.as_data_url()}">'
    else:
        text = decoded(document) if inert.type.startswith("text/") else render(document, "text").text
        content = f'<pre style="white-space:pre-wrap">{escape(text)}</pre>'
    body = f"<!DOCTYPE html><title>{escape(document.capture.url)}</title>{content}".encode(errors="replace")
    return replace(document, headers=(("content-type", f"{HTML}; charset=utf-8"),), body=body)


def _notes(page: Document) -> list[str]:
    """On why it may not look as it did."""
    notes = [f"the capture is partial: {page.partial}"] if page.partial else []
    if (kind := type_of(page)) == HTML:
        rendering = render(page, "text")
        notes += ["scripts filled this page in, and they are not run"] * rendering.is_script_shell
        notes += [f"this page forwarded to {rendering.forwards_to}"] * bool(rendering.forwards_to)
    elif not kind.startswith("image/"):
        notes.append("this is no web page, so only its text is shown; `content --out FILE` saves it as it is")
    return notes
