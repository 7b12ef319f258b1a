"""Whether a capture is the page, or something that was served in its place."""

import re
from collections.abc import Sequence
from functools import cache
from http import HTTPStatus
from typing import Any, Literal
from urllib.parse import SplitResult, urlsplit

from msgspec import Struct

from pastweb.model import urls
from pastweb.model.document import Document
from pastweb.query import likeness
from pastweb.query.likeness import PROSE_LINE_CHARS
from pastweb.query.likeness import Profile as Profile
from pastweb.query.likeness import profile as profile
from pastweb.query.notices import Notice, has_long_prose, notice_in
from pastweb.text import present
from pastweb.text.fold import LINK_TARGET
from pastweb.text.render import render

Kind = Literal["error", "redirect", "soft 404", "parked", "bot check", "replaced"]
Detour = Literal["an error page", "another site", "the home page"]

_FORWARDING_PAGE_CHARS = 200
_CRAWLER_TURNED_AWAY = (401, 403, 408, 429)
_ERROR_PATH = (
    r"(?:^|/)(?:(?:custom|error|page)?[-_]?404(?:[-_]?(?:error|page|not[-_]?found))?|(?:page|file)?[-_]?not[-_]?found"
    r"|errors?(?:[-_]?page)?|oops|suspendedpage)(?:\.\w+)?/?$"
)
_HOME_PATH = r"/*(?:[a-z]{2}(?:[-_][a-z]{2})?/*)?(?:(?:index|default|home)(?:\.\w+)?/*)?"


class Flaw(Struct, frozen=True):
    kind: Kind
    detail: str
    """In our own words, so it can stand outside a fence."""
    may_be_passing: bool = False
    """The site was down or turned the crawler away, which does not show that the page was gone."""
    opening: str = ""
    """The first words of what replaced the page. They are others' text: show them quoted or fenced."""

    @classmethod
    def of_status(cls, status: int | None) -> "Flaw | None":
        """What an index row tells, without the capture being read."""
        if not status or status < 300:
            return None
        if status < 400:
            return cls("redirect", _status_name(status))
        return cls("error", _status_name(status), status >= 500 or status in _CRAWLER_TURNED_AWAY)

    def __str__(self) -> str:
        opening = f"; it opens {present.quoted(self.opening)}" if self.opening else ""
        return f"{self.kind} ({self.detail}{opening})"


_NOTICES: dict[Notice, Flaw] = {
    "bot check": Flaw("bot check", "a challenge was served in place of the page", may_be_passing=True),
    "parked": Flaw("parked", "the domain is parked or for sale"),
    "soft 404": Flaw("soft 404", "the page says that it was not found"),
}


def replaced(capture: Profile, around: Sequence[Profile]) -> Flaw | None:
    """Whether it took the place of the page that good captures near it show."""
    # A thin capture nearby may itself be a notice, so the fuller ones decide.
    pages = [page for page in around if not page.is_thin] or around
    if not pages or not all(likeness.stands_in_for(capture, page) for page in pages):
        return None
    detail = "it says little, and almost nothing that the page's other captures say"
    return Flaw("replaced", detail, may_be_passing=True, opening=capture.opening)


def is_about_missing_pages(flaw: Flaw, capture: Profile, around: Sequence[Profile]) -> bool:
    """It reads like a soft 404, but has something to say, and the page always said it."""
    is_steady = bool(around) and all(likeness.is_alike(capture, other) for other in around)
    return flaw.kind == "soft 404" and capture.own_chars >= likeness.SUBSTANCE_CHARS and is_steady


def needs_comparing(document: Document, flaw: Flaw | None) -> bool:
    """Blocking. Whether other captures of the page could overturn what `judge` made of it."""
    if flaw:
        return flaw.kind == "soft 404" and profile(document).own_chars >= likeness.SUBSTANCE_CHARS
    return _has_left_its_site(document) or likeness.is_thin(document)


def is_doubtful(document: Document) -> bool:
    """Blocking. It is not the page, or only other captures can tell."""
    return judge(document) is not None or needs_comparing(document, None)


def judge_among(document: Document, around: Sequence[Document]) -> Flaw | None:
    """Blocking. `around` are other captures of the page, good or bad."""
    flaw = judge(document)
    if not around:
        return flaw
    capture = profile(document)
    if flaw:
        answered = [profile(other) for other in around if not Flaw.of_status(other.capture.status)]
        return None if is_about_missing_pages(flaw, capture, answered) else flaw
    good = [other for other in around if not judge(other)]
    at_home = [other for other in good if _has_left_its_site(document) and not other.redirects]
    if at_home and all(likeness.is_unrelated(capture, profile(other)) for other in at_home):
        return Flaw("redirect", "led to another site")
    # Of two thin captures, only the later can have taken the other's place.
    pages = [(profile(other), other.capture.time <= document.capture.time) for other in good]
    return replaced(capture, [page for page, is_earlier in pages if is_earlier or not page.is_thin])


def _has_left_its_site(document: Document) -> bool:
    if not document.redirects:
        return False
    asked, served = (urlsplit(one.url).hostname or "" for one in (document.entrance, document.capture))
    return not urls.is_same_site(asked, served)


def judge(document: Document, markdown: str = "") -> Flaw | None:
    """What a capture shows by itself. Its Markdown, if that is at hand, can spare a second conversion."""
    status = document.capture.status
    if flaw := Flaw.of_status(status):
        if flaw.kind == "redirect":
            return Flaw("redirect", f"{flaw.detail}, with no page of its own")
        is_challenge = status in (403, 429, 503) and notice_in(render(document, "text")) == "bot check"
        return _NOTICES["bot check"] if is_challenge else flaw
    if where := elsewhere(document.entrance.url, document.capture.url):
        return Flaw("redirect", f"led to {where}")
    lines = (line for line in markdown.split("\n") if len(line) > PROSE_LINE_CHARS and line[0] != "|")
    if has_long_prose(LINK_TARGET.sub("", line) for line in lines):
        return None
    rendering = render(document, "text")
    if notice := notice_in(rendering):
        return _NOTICES[notice]
    if rendering.forwards_to and len(rendering.text) < _FORWARDING_PAGE_CHARS:
        target = urls.clean(rendering.forwards_to)
        if target and urls.page_key(target) != urls.page_key(document.capture.url):
            return Flaw("redirect", "the page only forwards to another")
    return None


def _status_name(status: int) -> str:
    return " ".join([f"status {status}", *(known.phrase for known in HTTPStatus if known == status)])


def elsewhere(asked_url: str, served_url: str) -> Detour | None:
    """Where redirects led, unless it is the same page at a new address."""
    if asked_url == served_url or not (urls.clean(asked_url) and urls.clean(served_url)):
        return None
    asked, served = (urlsplit((urls.clean(url) or "").lower()) for url in (asked_url, served_url))
    if re.search(_ERROR_PATH, served.path) and not re.search(_ERROR_PATH, asked.path):
        return "an error page"
    was_home, asked_host, served_host = _is_home(asked), asked.hostname or "", served.hostname or ""
    if not urls.is_same_site(asked_host, served_host):
        keeps_its_name = not was_home and _page_name(asked.path) == _page_name(served.path)
        is_move = keeps_its_name and not _share_a_host(asked_host, served_host)
        return None if is_move else "another site"
    # `/docs` to `docs.example.com/` is a move.
    is_move = _page_name(asked.path) == served_host.partition(".")[0]
    return "the home page" if _is_home(served) and not was_home and not is_move else None


def _share_a_host(host: str, other: str) -> bool:
    """`alice.github.io` and `bob.github.io` are strangers, whose pages may well have one name."""
    domain = _registered_suffixes().privatesuffix(host)
    return domain is not None and domain == _registered_suffixes().privatesuffix(other)


@cache
def _registered_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(only_icann=True)


def _is_home(url: SplitResult) -> bool:
    names_a_page = re.search(r"(?:^|&)(?:p|q|id|page|title|(?:page|post|article)_?id)=", url.query)
    return re.fullmatch(_HOME_PATH, url.path) is not None and not names_a_page


def _page_name(path: str) -> str:
    return re.sub(r"(?:/index)?\.\w+$", "", path).rstrip("/").rpartition("/")[2]
