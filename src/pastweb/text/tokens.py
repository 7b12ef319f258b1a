"""The tokens that a site hands a browser, and keeping them out of the archive.

A token is known by its name in one place, and is then removed by its value from every place.
"""

import hashlib
import html
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import quote, unquote

from msgspec.structs import replace

from pastweb.model import urls
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.secrets import is_secret, is_secret_name, looks_random, secrets_in_url
from pastweb.text import sniff

MARK = "(secret)"

_MIN_CHARS = 6
_WORDING = re.compile(r"[^\W\d_][a-zß-ÿ]{0,11}|.*[^!-~].*|https?://.*|/[a-z/_-]*|\(secret.*", re.DOTALL)
"""A label or a setting under a secret's name, as in `"password": "Password"`."""
_NAMED = re.compile(
    r"""((?<![\w-])([\w-]{3,60}+)\\?["']?\]?\s*+[:=,]\s*+\\?["'])((?:[^"'\\\s]|\\[/u])++)"""
    r"""(?!\\?["']\s*+:)"""  # or it is the next name
)
_VALUE_WITH_DIGIT = re.compile(
    r"""[:=,]\s*+\\?["'](?=[^"'\s\d]*+\d)((?:[^"'\\\s]|\\[/u]){6}(?:[^"'\\\s]++|\\[/u])*+)"""
)
_NAME_BACKWARDS = re.compile(r"""\s*+\]?["']?\\?([\w-]{3,60}+)(?![\w-])""")
_ELEMENT = re.compile(r"<([\w:-]++)[^<>]*+>([^<>\s]++)</")
_FORM = re.compile(r"[\w.%\[\]-]+=\S*")
_URL_PARAMETER = re.compile(r"([?&;#]([\w.%\[\]-]++)=)([^&;#\s]+)")
_decode_json = json.JSONDecoder(parse_int=str).decode


def tokens_in_headers(headers: Iterable[tuple[str, str]]) -> Iterator[str]:
    for name, value in headers:
        if "cookie" in name.lower():
            continue  # these hold the user's language and town too
        if is_secret(name, value):
            yield value.rpartition(" ")[2]
        yield from secrets_in_url(value)


def tokens_in_reply(document: Document) -> Iterator[str]:
    yield from secrets_in_url(document.capture.url)
    yield from tokens_in_headers(document.headers)
    if sniff.describe_binary(document.body, document.content_type):
        return
    text, kind = document.body.decode(errors="replace").strip(), document.capture.type or "html"
    if _FORM.fullmatch(text):
        yield from secrets_in_url(f"?{text}")
    elif text.startswith("<") and "html" not in kind:
        yield from (value for name, value in _ELEMENT.findall(text) if is_secret(name, value))
    elif "html" in kind and not text.startswith(("{", "[")):
        yield from tokens_in_page(text)
    else:
        yield from _in_data(text)


def tokens_in_page(source: str) -> Iterator[str]:
    """Those in its markup and scripts. What its prose says of tokens is the page's own wording."""
    import turbohtml

    page = turbohtml.parse(source, positions=False, allow_declarative_shadow_roots=False)
    attributes: set[tuple[str, str]] = set()
    for node in page.descendants:
        if isinstance(node, turbohtml.Element):
            attributes.update((name, node.attr(name) or "") for name in node.attrs if name != "class")
            if (tag := node.tag) in ("input", "meta"):
                held = node.attr("value") or node.attr("content") or ""
                yield from (held for key in ("name", "id") if is_secret(node.attr(key) or "", held))
            elif tag == "script":
                yield from _in_data(node.text)
    for name, value in attributes:
        if name.startswith("data-") and is_secret(name, value):
            yield value
        elif "=" in value or "{" in value:
            yield from _in_data(value)
            yield from secrets_in_url(value)


def _in_data(text: str) -> Iterator[str]:
    """JSON, or else a script, in which only a value with a digit is taken for more than an identifier."""
    with suppress(ValueError, RecursionError):
        yield from _in_json(_decode_json(text))
        return
    # Values are sought first, as trying a name at every letter takes several times as long.
    for value in _VALUE_WITH_DIGIT.finditer(text):
        name = _NAME_BACKWARDS.match(text[max(value.start() - 200, 0) : value.start()][::-1])
        if name and is_secret(name[1][::-1], value[1]) and re.search(r"\d", value[1]):
            yield value[1].replace("\\/", "/")


def _in_json(value: object, name: str = "", outer_name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        label = value.get("name")
        for key, inner in value.items():
            yield from _in_json(inner, label if key == "value" and isinstance(label, str) else key, name)
    elif isinstance(value, list):
        for inner in value:
            yield from _in_json(inner, name, outer_name)
    elif isinstance(value, str):
        is_its_value = name in ("value", "id", "key", "access", "refresh") and is_secret(outer_name, value)
        if is_its_value or is_secret(name, value):
            yield value.removeprefix("Bearer ")
        elif value.startswith(("{", "[")):
            yield from _in_data(value)
        elif value.startswith(("http", "/")):
            yield from secrets_in_url(value)


def tokens_in_cookies(cookies: Iterable[tuple[str, str]]) -> Iterator[str]:
    return (value for name, value in cookies if is_secret(name, value) and looks_random(value))


class Tokens:
    def __init__(self, found: Iterable[str], asked_url: str) -> None:
        # Two addresses that differ only in their secrets may be two pages, and must stay two.
        self._own_marks = {
            value: f"(secret-{hashlib.sha256(unquote(value).encode()).hexdigest()[:6]})"
            for value in secrets_in_url(asked_url)
        }
        marks = dict.fromkeys(found, MARK) | self._own_marks
        spelled = {
            spelling: mark
            for value, mark in marks.items()
            if len(value) >= _MIN_CHARS and not _WORDING.fullmatch(value)
            for spelling in _spellings(value)
        }
        self._marks = dict(sorted(spelled.items(), key=lambda pair: -len(pair[0])))

    @property
    def spellings(self) -> list[str]:
        return list(self._marks)

    def remove_from(self, document: Document) -> Document:
        """A reply that had to be altered says so, as it is no longer what the site sent."""
        body = self._text(document.body.decode("latin-1"))
        if "json" in (document.capture.type or ""):
            body = _NAMED.sub(lambda m: m[1] + MARK if _is_unmarked(m[2], m[3]) else m[0], body)
        if (data := body.encode("latin-1")) != document.body:
            why = document.partial or (None if document.is_rendering else "its secrets were removed")
            document = replace(document, received=data, body=data, partial=why)
        return replace(
            document,
            capture=self._capture(document.capture),
            redirects=tuple(map(self._capture, document.redirects)),
            headers=tuple(
                (name, self._url(value)) for name, value in document.headers if not is_secret(name, value)
            ),
        )

    def _text(self, text: str) -> str:
        for spelling, mark in self._marks.items():
            text = text.replace(spelling, mark)
        return text

    def _url(self, url: str) -> str:
        """By name too, for a value that is too short or too common to be sought elsewhere."""
        return _URL_PARAMETER.sub(
            lambda m: m[1] + self._own_marks.get(m[3], MARK) if _is_unmarked(m[2], m[3]) else m[0],
            self._text(url),
        )

    def _capture(self, capture: Capture) -> Capture:
        url = self._url(capture.url)
        if url == capture.url:
            return capture
        return replace(capture, url=url, snapshot=self._url(capture.snapshot), key=urls.surt(url))


def without_secrets(document: Document) -> Document:
    """One reply alone. Of several from one visit, each may repeat a token that only another names."""
    return Tokens(tokens_in_reply(document), document.capture.url).remove_from(document)


def _is_unmarked(name: str, value: str) -> bool:
    return is_secret_name(name) and is_secret(name, value) and not value.startswith(("(secret", "(typed)"))


def _spellings(value: str) -> set[str]:
    plain = unquote(value)
    escaped = re.sub("[=+&]", lambda char: f"\\u{ord(char[0]):04x}", plain)
    quoted = quote(plain, safe="")
    spellings = {value, plain, quote(plain), quoted, quote(quoted), html.escape(plain), escaped}
    return spellings | {plain.replace("/", "\\/")}
