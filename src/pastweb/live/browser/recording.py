"""What a browser saw on one visit, and the documents that are kept of it."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import ProviderError, Unavailable
from pastweb.live.browser.traffic import Exchange
from pastweb.live.browser.typed_text import Redactor, TypedText
from pastweb.live.fetch import capture_now
from pastweb.model import urls
from pastweb.model.document import Document
from pastweb.text import sniff
from pastweb.text.tokens import Tokens

_HTML = "text/html; charset=utf-8"
_MAX_HOSTS_NAMED = 5


class View(Struct, frozen=True):
    url: str
    html: str
    text: str
    screenshot: bytes


class Recording(Struct, frozen=True, kw_only=True):
    asked_url: str
    landing: Exchange
    route: list[Exchange]
    """The navigations that led from the URL asked for to the page."""
    view: View | None
    """None where the visit ended at a file, such as a PDF."""
    exchanges: list[Exchange]
    typed: TypedText
    tokens: Tokens
    failures: dict[tuple[str, int], ProviderError]
    was_loading: bool


class BrowsedDocuments(NamedTuple):
    page: Document
    screenshot: Document | None
    contents: list[Document]
    """API replies and frames that hold text."""
    resources: list[Document]
    notes: list[str]


def documents_of(recording: Recording) -> BrowsedDocuments:
    """Blocking. Nothing that was typed is in them, and no token."""
    view = recording.view
    redactor = Redactor(recording.typed, view.text if view else "")
    page = recording.tokens.remove_from(_page(recording, redactor))
    contents: list[Document] = []
    resources: list[Document] = []
    withheld = 0
    for exchange in recording.exchanges:
        if not (document := exchange.document) or (exchange is recording.landing and not view):
            continue
        is_text = not sniff.describe_binary(document.body, document.content_type)
        if exchange.follows_typing:
            if is_text and redactor.reveals(_decoded(document)):
                withheld += 1
                continue
            document = redactor.reply(document)
        document = recording.tokens.remove_from(document)
        # Under the page's own URL, an entry would count as another version of the page.
        is_apart = document.capture.url not in (page.capture.url, page.entrance.url)
        is_searchable = exchange.is_content and is_text and is_apart and document.body.strip()
        (contents if is_searchable else resources).append(document)
    notes = _unreached(recording.failures)
    if withheld:
        notes.append(f"{withheld} reply(ies) repeated what was typed, and were not kept")
    return BrowsedDocuments(page, _screenshot(view, page) if view else None, contents, resources, notes)


def _page(recording: Recording, redactor: Redactor) -> Document:
    view, sent = recording.view, recording.landing.document
    if not sent:
        raise Unavailable("the browser could not load the page")
    if not view:
        page = redactor.reply(sent) if recording.landing.follows_typing else sent
    else:
        has_typed = bool(recording.typed.values)
        body = (redactor.page(view.html) if has_typed else view.html).encode()
        capture = capture_now(redactor.url(view.url), sent.capture.status, "text/html")
        partial = sent.partial or _why_partial(recording)
        page = Document(capture, (("Content-Type", _HTML),), body, body, partial, is_rendering=True)
    hops = [hop.document.capture for hop in recording.route if hop.document]
    if hops and (app_route := urls.route(recording.asked_url)) and view:
        hops[0] = replace(hops[0], url=hops[0].url + app_route, snapshot=hops[0].url + app_route)
    if hops and hops[-1].url == page.capture.url:
        hops.pop()
    return replace(page, redirects=tuple(hops))


def _why_partial(recording: Recording) -> str | None:
    """A page whose scripts did not get their data may lack text, so nothing is absent from it for sure."""
    if recording.was_loading:
        return "the page was still loading"
    start = next(index for index, seen in enumerate(recording.exchanges) if seen is recording.landing)
    failed = [seen for seen in recording.exchanges[start + 1 :] if seen.has_failed and seen.may_add_text]
    if too_big := sum(seen.is_too_big for seen in failed):
        return f"{too_big} of the page's scripts or API replies were past the size limit (max_bytes)"
    return f"{len(failed)} of the page's scripts or API calls failed" if failed else None


def _screenshot(view: View, page: Document) -> Document:
    url = f"urn:view:{page.capture.url}"
    capture = replace(page.capture, url=url, snapshot=url, key=urls.surt(url), status=200, type="image/png")
    headers = (("Content-Type", "image/png"),)
    return Document(capture, headers, view.screenshot, view.screenshot, is_rendering=True)


def _decoded(document: Document) -> str:
    from w3lib.encoding import html_to_unicode

    return html_to_unicode(document.content_type, document.body)[1]


def _unreached(failures: dict[tuple[str, int], ProviderError]) -> list[str]:
    notes = [f"the page could not reach {host}:{port}: {error}" for (host, port), error in failures.items()]
    if (more := len(notes) - _MAX_HOSTS_NAMED) > 0:
        notes[_MAX_HOSTS_NAMED:] = [f"nor {more} more host(s)"]
    return notes
