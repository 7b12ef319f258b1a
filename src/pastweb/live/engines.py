"""Web search engines: what each is asked, and what its reply means."""

from typing import TYPE_CHECKING, Protocol
from urllib.parse import parse_qs, urlencode, urlsplit

import msgspec
from msgspec import Struct

from pastweb.config import WebSearchSettings
from pastweb.errors import NeedsSetup, Refused, Unavailable
from pastweb.model import urls
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.net.http import Reply

Form = dict[str, str]

_MAX_TITLE_CHARS = 200
_MAX_SNIPPET_CHARS = 500


class WebResult(Struct, frozen=True):
    title: str
    url: str
    snippet: str
    date: str | None
    """When the engine says that the page was published."""


class ResultPage(Struct, frozen=True):
    results: list[WebResult]
    next: Form | None = None
    """What to send for the page after it."""
    gap: str | None = None
    """Why results may be missing from it."""


class Challenged(Refused):
    def __init__(self) -> None:
        super().__init__("it answered with a bot check, which pastweb does not evade")


class Engine(Protocol):
    per_minute: float

    def first(self, query: str) -> Form: ...

    def address(self, form: Form) -> tuple[str, Form | None]:
        """The URL to ask, and the form to post to it, if any."""

    def read(self, reply: "Reply", form: Form) -> ResultPage:
        """Raises ProviderError for anything but results or the engine's own word that there are none."""


def engine_name(settings: WebSearchSettings) -> str:
    return settings.engine


def engine_for(settings: WebSearchSettings) -> Engine:
    base = urls.clean(settings.url) if settings.url else None
    if not base and (settings.url or settings.engine == "searxng"):
        raise NeedsSetup("set `url` under [web_search] to the engine's address")
    if base and settings.engine == "searxng":
        return Searxng(base)
    return DuckDuckGo(base or "https://html.duckduckgo.com")


class DuckDuckGo:
    per_minute: float = 20

    def __init__(self, base: str) -> None:
        self._url = base.rstrip("/").removesuffix("/html") + "/html/"

    def first(self, query: str) -> Form:
        # Unquoted, `!word` would send the search to another site.
        words = (f"'{word}'" if word.startswith("!") and word.strip("!") else word for word in query.split())
        return {"q": " ".join(words), "b": "", "kl": "wt-wt"}

    def address(self, form: Form) -> tuple[str, Form | None]:
        return self._url, form

    def read(self, reply: "Reply", form: Form) -> ResultPage:
        import turbohtml

        page = turbohtml.parse(reply.body.decode(errors="replace"), positions=False)
        if reply.status in (202, 403) or page.select_one("#challenge-form, [class*=anomaly-modal]"):
            raise Challenged

        def text(within: turbohtml.Element, selector: str) -> str:
            return found.text if (found := within.select_one(selector)) else ""

        results = [
            _result(
                link.text,
                _unwrapped(str(link.attrs["href"])),
                text(row, ".result__snippet"),
                text(row, ".result__extras__url > span:not([class])"),
            )
            for row in page.select(".web-result:not(.result--ad, .result--no-result)")
            if (link := row.select_one("a.result__a[href]"))
        ]
        found = [result for result in results if result]
        if reply.status != 200 or not (found or page.select_one(".result--no-result, .no-results")):
            raise Unavailable(f"HTTP {reply.status} with neither results nor word that there are none")
        fields = page.select(".nav-link form:has([type=submit][value=Next]) input[type=hidden][name]")
        following = {str(field.attrs["name"]): str(field.attrs.get("value") or "") for field in fields}
        return ResultPage(found, following or None)


def _unwrapped(link: str) -> str:
    """Where a result leads. Empty for an advert."""
    parts = urlsplit(urls.clean(link, "https://duckduckgo.com/") or "")
    if not f".{parts.hostname}".endswith(".duckduckgo.com"):
        return link
    if parts.path == "/l/":
        target = parse_qs(parts.query).get("uddg", [""])[0]
        return target and _unwrapped(target)
    return "" if parts.path == "/y.js" else parts.geturl()


class _SearxngResult(Struct, rename="camel"):
    url: str | None = None
    title: str | None = None
    content: str | None = None
    published_date: str | None = None


class _SearxngReply(Struct):
    results: list[_SearxngResult]
    unresponsive_engines: list[list[str]] = []


class Searxng:
    per_minute: float = 60

    def __init__(self, base: str) -> None:
        self._url = base.rstrip("/").removesuffix("/search") + "/search"

    def first(self, query: str) -> Form:
        return {"q": query, "format": "json", "pageno": "1"}

    def address(self, form: Form) -> tuple[str, Form | None]:
        return f"{self._url}?{urlencode(form)}", None

    def read(self, reply: "Reply", form: Form) -> ResultPage:
        if reply.status == 403:
            raise NeedsSetup("HTTP 403; add `json` to `search.formats` in the instance's settings.yml")
        if reply.status != 200:
            raise Unavailable(f"HTTP {reply.status} instead of results")
        try:
            answer = msgspec.json.decode(reply.body, type=_SearxngReply)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise Unavailable("its reply is not SearXNG's JSON; check `url` under [web_search]") from error
        results = [
            result
            for row in answer.results
            if (result := _result(row.title, row.url, row.content, row.published_date))
        ]
        failed = "; ".join(": ".join(engine) for engine in answer.unresponsive_engines)
        gap = f"engines failed: {_line(failed, _MAX_TITLE_CHARS)}" if failed else None
        if gap and not results:
            raise Unavailable(gap)
        return ResultPage(results, form | {"pageno": str(int(form["pageno"]) + 1)} if results else None, gap)


def _result(title: str | None, link: str | None, snippet: str | None, date: str | None) -> WebResult | None:
    if not (url := urls.clean(link or "")):
        return None
    day = (date or "").strip()[:10]
    return WebResult(
        _line(title or url, _MAX_TITLE_CHARS),
        url,
        _line(snippet or "", _MAX_SNIPPET_CHARS),
        day if day.replace("-", "").isdigit() else None,
    )


def _line(text: str, max_chars: int) -> str:
    return present.shorten(present.one_line(" ".join(text.split())), max_chars)
