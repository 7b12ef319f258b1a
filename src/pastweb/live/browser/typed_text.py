"""What was typed into a page, and keeping it out of the archive."""

import html
import json
import re
from urllib.parse import unquote_plus

from msgspec import Struct
from msgspec.structs import replace

from pastweb.live.fetch import capture_now
from pastweb.model.document import URL_HEADERS, Document

MARK = "(typed)"

_MIN_WORD_CHARS = 4
_URL_PART = re.compile(r"(?<=[/?&#])(?P<name>[^/?&#=]*=)?(?P<value>(?(name)[^&#]*|[^/?&#]*))")
_ORIGIN = re.compile(r"(?:https?:)?//[^/?#]*|")
_URL_ATTRIBUTES = ("href", "src", "action")


class TypedText(Struct):
    values: set[str] = set()
    passwords: set[str] = set()
    field_names: set[str] = set()

    def add(self, field_name: str, values: set[str], *, is_password: bool) -> None:
        values = values - {""}
        self.values |= values
        self.passwords |= values if is_password else set()
        self.field_names |= {field_name} - {""}


class Redactor:
    """A typed word that the page itself goes on to show, as search results do, is the site's text and stays.

    A password never does.
    """

    def __init__(self, typed: TypedText, shown_text: str) -> None:
        self._typed = typed
        self._values = {value.casefold() for value in typed.values}
        # Word by word too, since a site may garble or cut the rest.
        words = {word for value in typed.values for word in value.split() if len(word) >= _MIN_WORD_CHARS}
        shown = shown_text.casefold()
        secrets = {text for text in typed.values | words if text.casefold() not in shown} | typed.passwords
        self._secrets = {spelling.casefold() for secret in secrets for spelling in _spellings(secret)}

    def reveals(self, text: str) -> bool:
        if not self._secrets:
            return False
        readings = {reading.casefold() for reading in (text, html.unescape(text), unquote_plus(text))}
        return any(secret in reading for secret in self._secrets for reading in readings)

    def url(self, url: str) -> str:
        def redacted(part: re.Match[str]) -> str:
            name, value = part["name"] or "", part["value"]
            # By name too, since a form may reformat a value or send it in another encoding.
            is_field = value and unquote_plus(name[:-1]) in self._typed.field_names
            is_typed = is_field or unquote_plus(value).casefold() in self._values or self.reveals(value)
            return name + MARK if is_typed else part[0]

        origin: str = _ORIGIN.findall(url)[0]
        return origin + _URL_PART.sub(redacted, url[len(origin) :])

    def reply(self, document: Document) -> Document:
        """Its address and headers. A body is kept whole or not at all."""
        old = document.capture
        capture = replace(
            capture_now(self.url(old.url), old.status, old.type), time=old.time, stamp=old.stamp
        )
        headers = (
            (name, self.url(value) if name.lower() in URL_HEADERS else value)
            for name, value in document.headers
        )
        kept = tuple(
            pair for pair in headers if pair[0].lower() == "content-type" or not self.reveals(pair[1])
        )
        return replace(document, capture=capture, headers=kept)

    def page(self, source: str) -> str:
        import turbohtml

        page = turbohtml.parse(source, positions=False, allow_declarative_shadow_roots=False)
        for node in list(page.descendants):
            if isinstance(node, turbohtml.Element):
                for name in list(node.attrs):
                    value = node.attr(name) or ""
                    if name in _URL_ATTRIBUTES:
                        node.attrs[name] = self.url(value)
                    elif self.reveals(value):
                        del node.attrs[name]
            elif isinstance(node, turbohtml.Text | turbohtml.Comment) and self.reveals(node.data):
                node.data = self._text(node.data)
        return page.html

    def _text(self, text: str) -> str:
        words = "|".join(map(re.escape, sorted(self._secrets, key=len, reverse=True)))
        text = re.sub(words, MARK, text, flags=re.IGNORECASE)
        return MARK if self.reveals(text.replace(MARK, "")) else text


def _spellings(value: str) -> set[str]:
    return {value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]}
