"""Web search engines: what each is asked, and what its reply means."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import parse_qs, urlencode, urlsplit

import msgspec
from msgspec import Struct

from pastweb.config import WebSearchSettings
from pastweb.errors import NeedsSetup, Refused, Unavailable
from pastweb.model import urls
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.net.http import Reply

T = TypeVar("T")
Form = dict[str, str]

_BRAVE_KEY = "BRAVE_API_KEY"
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


class Engine(ABC):
    per_minute: float = 60
    burst = 2
    headers: Mapping[str, str] = {}
    alternatives = ""
    """What else a user whom it turns away can do."""
    _url: str

    @abstractmethod
    def first(self, query: str) -> Form: ...

    def address(self, form: Form) -> tuple[str, Form | None]:
        """The URL to ask, and the form to post to it, if any."""
        return f"{self._url}?{urlencode(form)}", None

    def pause_s(self, reply: "Reply") -> float:
        return reply.pause_s

    @abstractmethod
    def read(self, reply: "Reply", form: Form) -> ResultPage:
        """Raises ProviderError for anything but results or the engine's own word that there are none."""


def engine_name(settings: WebSearchSettings) -> str:
    """A `url` with no `engine` is DuckDuckGo's, so Brave's key never goes where nobody meant it to."""
    is_brave = os.environ.get(_BRAVE_KEY, "").strip() and not settings.url
    return settings.engine or ("brave" if is_brave else "duckduckgo")


def engine_for(settings: WebSearchSettings) -> Engine:
    name, base = engine_name(settings), urls.clean(settings.url or "")
    if urls.has_userinfo(settings.url or ""):
        raise NeedsSetup("take the login out of `url` under [web_search]: pastweb sends none")
    if name == "searxng" and base:
        return Searxng(base)
    if name == "searxng" or (settings.url and not base):
        raise NeedsSetup("set `url` under [web_search] to the engine's address")
    if name == "brave":
        return Brave(base or "https://api.search.brave.com")
    return DuckDuckGo(base or "https://html.duckduckgo.com")


def _plain(query: str, marks: str) -> str:
    """A word that begins with one of the engine's marks is quoted. Bare, `!w` would search another site."""
    return " ".join(f"'{word}'" if word[0] in marks and word.strip(marks) else word for word in query.split())


class DuckDuckGo(Engine):
    per_minute = 20
    alternatives = f"set {_BRAVE_KEY} to use Brave's API, or name a SearXNG instance under [web_search]"

    def __init__(self, base: str) -> None:
        self._url = base.rstrip("/").removesuffix("/html") + "/html/"

    def first(self, query: str) -> Form:
        return {"q": _plain(query, "!"), "b": "", "kl": "wt-wt"}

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


class Searxng(Engine):
    def __init__(self, base: str) -> None:
        self._url = base.rstrip("/").removesuffix("/search") + "/search"

    def first(self, query: str) -> Form:
        return {"q": _plain(query, "!:<"), "format": "json", "pageno": "1"}

    def pause_s(self, reply: "Reply") -> float:
        """Its limiter names no time, and no wait helps."""
        return reply.pause_s if reply.header("retry-after") else 0

    def read(self, reply: "Reply", form: Form) -> ResultPage:
        if reply.status == 429:
            raise NeedsSetup(
                "HTTP 429 from its limiter, which turns programs away; set `server.limiter: false` in the "
                "instance's settings.yml, or add your address to `pass_ip` in its limiter.toml"
            )
        if reply.status == 403:
            raise NeedsSetup("HTTP 403; add `json` to `search.formats` in the instance's settings.yml")
        answer = _decode(reply, _SearxngReply)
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


class _BraveResult(Struct):
    url: str | None = None
    title: str = ""
    description: str = ""
    page_age: str | None = None


class _BraveWeb(Struct):
    results: list[_BraveResult] = []


class _BraveQuery(Struct):
    more_results_available: bool = False


class _BraveReply(Struct):
    query: _BraveQuery
    web: _BraveWeb | None = None


class Brave(Engine):
    burst = 1  # its smallest plan allows one a second
    _LAST_OFFSET = 9

    def __init__(self, base: str) -> None:
        self._url = base.rstrip("/").removesuffix("/res/v1/web/search") + "/res/v1/web/search"
        key = os.environ.get(_BRAVE_KEY, "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise NeedsSetup(f"set {_BRAVE_KEY} to your key for Brave's Search API")
        self.headers = {"Accept": "application/json", "X-Subscription-Token": key}

    def first(self, query: str) -> Form:
        return {"q": query, "count": "20", "offset": "0", "text_decorations": "false"}

    def pause_s(self, reply: "Reply") -> float:
        if reply.status != 429 or reply.header("retry-after"):
            return reply.pause_s
        return {"RATE_LIMITED": 1, "QUOTA_LIMITED": 0}.get(_brave_error(reply), reply.pause_s)

    def read(self, reply: "Reply", form: Form) -> ResultPage:
        import html

        if (code := _brave_error(reply)) == "SUBSCRIPTION_TOKEN_INVALID" or reply.status == 401:
            raise NeedsSetup(f"it did not accept the key in {_BRAVE_KEY}")
        if code == "QUOTA_LIMITED":
            raise Refused(f"the plan of the key in {_BRAVE_KEY} has used up its searches for the month")
        if reply.status == 422:
            raise Refused("it did not accept the query; it takes 400 characters and 50 words at most")
        answer, offset = _decode(reply, _BraveReply), int(form["offset"])

        def text(marked: str) -> str:
            return html.unescape(re.sub("</?strong>", "", marked))

        results = [
            result
            for row in (answer.web.results if answer.web else [])
            if (result := _result(text(row.title), row.url, text(row.description), row.page_age))
        ]
        has_more = answer.query.more_results_available and offset < self._LAST_OFFSET
        return ResultPage(results, form | {"offset": str(offset + 1)} if has_more else None)


def _brave_error(reply: "Reply") -> str:
    """Only the code is read. Its message is never shown, as it could repeat the key."""
    code = re.search(rb'"code":\s*"([A-Z_]+)"', reply.body) if reply.status >= 400 else None
    return code[1].decode() if code else ""


def _decode(reply: "Reply", kind: type[T]) -> T:
    if reply.status != 200:
        raise Unavailable(f"HTTP {reply.status} instead of results")
    try:
        return msgspec.json.decode(reply.body, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Unavailable("its reply is not that engine's JSON; check `url` under [web_search]") from error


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
