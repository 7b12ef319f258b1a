"""Whether a capture is the page, or something that was served in its place."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from http import HTTPStatus
from itertools import accumulate
from typing import Any, Literal
from urllib.parse import SplitResult, urlsplit

from msgspec import Struct

from pastweb.model import urls
from pastweb.model.document import Document
from pastweb.query import likeness
from pastweb.query.likeness import PROSE_LINE_CHARS
from pastweb.query.likeness import Profile as Profile
from pastweb.query.likeness import profile as profile
from pastweb.text import present
from pastweb.text.fold import LINK_TARGET
from pastweb.text.render import Rendering, render

Kind = Literal["error", "redirect", "soft 404", "parked", "bot check", "replaced"]
Detour = Literal["an error page", "another site", "the home page"]

_SHORT_PAGE_CHARS = 1_000
_NOTICE_PAGE_CHARS = 3_000
"""Room for a notice and a site's menus. A longer page is judged by its title alone."""
_MENUS_PAGE_CHARS = 12_000
_NOTICE_LINE_CHARS = 200
_OPENING_LINES = 5
"""A challenge comes first; the same words further down belong to a form."""
_CRAWLER_TURNED_AWAY = (401, 403, 408, 429)

# Patterns are matched against lower-case text, and compiled on first use.
_MISSING = (
    r"(?:the |this |that )?(?:requested )?(?:page|file|article|document|content|resource|url|post|site)"
    r"(?: you(?:'re| are| were)? (?:looking for|requested)| \S*/\S*)? (?:was |is |has been |could |can)?"
    r"(?:not (?:be )?found|(?:n't|'t) be found|does(?: not|n't) exist|no longer (?:exists|available))"
    r"|(?:we )?(?:can't|cannot|couldn't|could not) (?:seem to )?find (?:the|that|this) page"
    r"|(?:die )?(?:angeforderte )?seite (?:wurde |konnte )?(?:leider )?nicht gefunden"
    r"|(?:cette |la )?page (?:demandée )?(?:non trouvée|(?:est )?introuvable|n'existe (?:pas|plus))"
    r"|p[áa]gina (?:no encontrada|não encontrada|non trovata|niet gevonden)"
    r"|no se (?:ha encontrado|encontró) la página"
    r"|nie znaleziono strony|strona nie (?:istnieje|została znaleziona)"
    r"|sidan (?:kunde inte hittas|hittades inte)"
    r"|sayfa bulunamadı|страница не найдена|сторінку не знайдено|الصفحة غير موجودة"
    r"|(?:お探しの|指定された)?ページ[がは]見つかりません(?:でした)?|(?:您访问的)?[页頁]面(?:不存在|未找到)|找不到[网網]?[页頁]面?"
    r"|페이지를 찾을 수 없습니다"
)
_APOLOGY = (
    r"(?:(?:oops|whoops|(?:we're |we are )?sorry|but|error|http|404|410|fehler|erreur|ошибка|抱歉)\W*)*"
)
_ERROR_CODE = (
    r"(?:(?:http )?error|fehler|erreur|erro|errore|ошибка)\W*404|404(?: error)?|(?:404\W*)?not found"
)
_PARKED = (
    r"(?:buy|purchase|inquire about|make an offer on) this domain"
    r"|(?:this|the) domain(?: name)?(?: \S+\.\w+)?"
    r" (?:(?:is|may be) (?:for sale|parked|available for (?:sale|purchase))|has expired)"
    r"|[\w.-]+\.[a-z]{2,} (?:is|may be) for sale|domain(?: name)? (?:is )?for sale|parked (?:domain|free)"
    r"|this (?:web ?)?(?:page|site) is parked|this website is for sale"
    r"|diese domain (?:steht zum verkauf|kaufen|kann gekauft werden|ist geparkt)"
    r"|ce (?:nom de )?domaine est (?:à vendre|en vente)"
    r"|este dom[ií]nio (?:está (?:en venta|a la venta|à venda)|se vende)"
    r"|questo dominio è in vendita|(?:dit domein|deze domeinnaam) is te koop|(?:этот )?домен прода[её]тся"
    r"|このドメインは(?:販売中|売り出し中)|(?:此|该|本)域名(?:正在)?(?:出售|转让)"
)
_CHALLENGE = (
    r"(?:please )?(?:verify(?:ing)?|confirm|prove) (?:that )?you(?:'re| are)"
    r" (?:a )?(?:human|person|not a (?:ro)?bot)"
    r"|are you a (?:robot|human)\?|checking (?:your browser|if the site connection is secure)"
    r"|(?:please )?(?:complete|solve) the (?:security check|captcha) to (?:access|continue)"
    r"|enable javascript and cookies to continue|please enable js and disable any ad blocker"
    r"|our systems have detected unusual traffic|request unsuccessful\. incapsula"
    r"|sorry, you have been blocked"
    r"|(?:bitte )?bestätigen sie, dass sie (?:ein mensch|kein roboter) sind"
    r"|(?:vérifiez|confirmez) que vous (?:êtes (?:un )?humain|n'êtes pas un robot)"
    r"|(?:verifi(?:ca|que)|confirm[ae]) que (?:eres|usted es|você é) (?:un ser |un |um )?humano"
    r"|подтвердите, что (?:вы не робот|вы человек|запросы отправляли вы)|人間であることを確認|请完成安全验证"
)
_CHALLENGE_TITLE = (
    r"just a moment|attention required|robot check|human verification|pardon our interruption|ddos-guard"
    r"|access to this page has been denied|vercel security checkpoint|making sure you're not a bot"
)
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
        challenge = status in (403, 429, 503) and _notice(render(document, "text"))
        return challenge if challenge and challenge.kind == "bot check" else flaw
    if where := elsewhere(document.entrance.url, document.capture.url):
        return Flaw("redirect", f"led to {where}")
    lines = (line for line in markdown.split("\n") if len(line) > PROSE_LINE_CHARS and line[0] != "|")
    if _has_long_prose(LINK_TARGET.sub("", line) for line in lines):
        return None
    rendering = render(document, "text")
    if rendering.forwards_to and len(rendering.text) < _NOTICE_LINE_CHARS:
        target = urls.clean(rendering.forwards_to)
        if target and urls.page_key(target) != urls.page_key(document.capture.url):
            return _notice(rendering) or Flaw("redirect", "the page only forwards to another")
    return _notice(rendering)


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


def _has_long_prose(lines: Iterable[str]) -> bool:
    sizes = accumulate(len(line) for line in lines if len(line) > PROSE_LINE_CHARS)
    return any(size > _SHORT_PAGE_CHARS for size in sizes)


def _notice(rendering: Rendering) -> Flaw | None:
    """A page is a notice when it has little prose, and its title or one of its lines opens by saying so."""
    if len(rendering.text) > _MENUS_PAGE_CHARS:
        return None
    lines = rendering.text.lower().replace("’", "'").split("\n")
    if _has_long_prose(lines):
        return None
    titles = re.split(r" [-|–—·:»]+ |: ", rendering.title.lower().replace("’", "'"))
    if len(rendering.text) > _NOTICE_PAGE_CHARS:
        lines = []
    is_short = len(rendering.text) <= _SHORT_PAGE_CHARS
    sentences = [part for line in lines for part in re.split(r"(?<=[.!?]) ", line)]

    def says(pattern: str, parts: list[str]) -> bool:
        return any(re.match(rf"\W*(?:{pattern})", part[:_NOTICE_LINE_CHARS]) for part in parts)

    if is_short and (
        says(_CHALLENGE, titles + lines[:_OPENING_LINES]) or says(rf"(?:{_CHALLENGE_TITLE})\W*$", titles)
    ):
        return Flaw("bot check", "a challenge was served in place of the page", may_be_passing=True)
    if says(_PARKED, titles + sentences):
        return Flaw("parked", "the domain is parked or for sale")
    missing = rf"{_APOLOGY}(?:{_MISSING})"
    if (
        says(rf"(?:{missing}|{_ERROR_CODE})\W*(?:404\W*)?$", titles + lines[:1] * is_short)
        or says(rf"{missing}(?: on this (?:server|site))?\W*$", lines)
        or (is_short and says(missing, sentences))
    ):
        return Flaw("soft 404", "the page says that it was not found")
    return None
