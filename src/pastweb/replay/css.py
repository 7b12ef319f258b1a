"""Rewrite the addresses in a stylesheet, and tell which of them a page has any use for."""

import re
import sys
from collections.abc import Iterable

import turbohtml

from pastweb.replay.references import Locate, Reference

_COMMENT = r"/\*.*?(?:\*/|\Z)"
_STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
_BARE_URL = r"""url\((?!\s*+["'])(?P<bare>(?:[^)\\]|\\.)*+)\)?"""
_FLAGS = re.IGNORECASE | re.DOTALL
_STATEMENT = re.compile(
    rf"""(?P<text>(?:[^{{}};/"'\\u]++|{_COMMENT}|{_STRING}|{_BARE_URL}|\\.|[^{{}};])*+)(?P<end>[{{}};]|\Z)""",
    _FLAGS,
)
_TOKEN = re.compile(rf"{_BARE_URL}|(?P<function>(?:url|src|type)\(\s*)?(?P<string>{_STRING})|\\.", _FLAGS)
_COMMENTS = re.compile(rf"({_STRING}|{_BARE_URL}|\\.)|{_COMMENT}", _FLAGS)
_MAY_LOAD = re.compile(r"url\(|src\(|image-set\(|@import", re.IGNORECASE)
_ESCAPE = re.compile(r"\\(?:([0-9a-f]{1,6})\s?|(.))", _FLAGS)
_FONT_FORMATS = ("woff2", "woff", "ttf", "otf", "")
_FONT_FACE = re.compile(r"@font-face\s*\{[^}]*", re.IGNORECASE)
_FONT_USE = re.compile(r"(?:(?:font|font-family|--[\w-]{1,80})\s*:|\b(?:face|font-family)=)([^;}>]{1,300})")
_PSEUDO = re.compile(r"(\\.|\[[^\]]*\])|::?[\w-]+(?:\((?:[^()]|\([^()]*\))*+\))?")
_NEVER_APPLIED = re.compile(r"^(?:[*_]|(?:-ms-)?behavior|-moz-binding)|!ie$")
_MAX_RULE_CHARS = 5_000
_PRIVATE_USE = 0xE000, 0xF8FF


def rewrite_css(css: str, locate: Locate) -> str:
    """A sheet, or the declarations of a `style` attribute."""
    css = _ESCAPE.sub(_as_letter, css) if "\\" in css else css
    written: list[str] = []
    blocks: list[tuple[str, int]] = []
    for statement in _STATEMENT.finditer(css):
        text, end = statement["text"], statement["end"]
        if "/*" in text:
            text = _COMMENTS.sub(lambda found: found[1] or "/**/", text)
        if end == "{":
            blocks.append((text.replace("/**/", "").strip(), statement.end()))
        elif _MAY_LOAD.search(text):
            prelude, start = blocks[-1] if blocks else ("", 0)
            if prelude.lower() == "@font-face":
                text = _font_source(text, css[start : start + _MAX_RULE_CHARS].partition("}")[0], locate)
            else:
                text = _declaration(text, "" if prelude.startswith("@") else prelude, locate)
        if end == "}" and blocks:
            blocks.pop()
        written += text, end
    return _without_tags("".join(written))


def _declaration(text: str, selector: str, locate: Locate) -> str:
    start = text.replace("/**/", "").strip().lower()
    if start.startswith("@namespace"):
        return text
    if _NEVER_APPLIED.search(start):  # for browsers that are gone, which took some for scripts
        return ""
    is_import = start.startswith("@import")

    def replace(token: re.Match[str]) -> str:
        if (url := _url_in(token, is_import or "image-set(" in start)) is None:
            return token[0]
        address = _quoted(locate(Reference("style" if is_import else "image", (url,), selector)))
        return f"url({address})" if token["string"] is None else f"{token['function'] or ''}{address}"

    return _TOKEN.sub(replace, text)


def _font_source(text: str, font_face: str, locate: Locate) -> str:
    """One file of the formats offered is enough, and no browser of today reads EOT or SVG fonts."""
    offered = filter(None, (_url_in(token, False) for token in _TOKEN.finditer(text)))
    usable = [url for url in offered if url.startswith("data:") or not re.search(r"\.(eot|svg)\b", url)]
    usable.sort(key=lambda url: next(rank for rank, name in enumerate(_FONT_FORMATS) if name in url))
    sources = re.findall(r"""local\([\w\s"'-]*\)""", text)
    if usable:
        sources.append(f"url({_quoted(locate(Reference('font', tuple(usable), font_face=font_face)))})")
    return f"src:{','.join(sources)}" if sources else ""


def _url_in(token: re.Match[str], strings_are_urls: bool) -> str | None:
    function = (token["function"] or "").lower()
    if token["bare"] is not None:
        return _ESCAPE.sub(_unescaped, token["bare"].strip())
    if token["string"] and not function.startswith("type") and (function or strings_are_urls):
        return _ESCAPE.sub(_unescaped, token["string"][1:].removesuffix(token["string"][0]))
    return None


def _unescaped(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[2].strip("\n")
    code = int(escape[1], 16)
    return "\ufffd" if code > sys.maxunicode or 0xD800 <= code <= 0xDFFF else chr(code)


def _as_letter(escape: re.Match[str]) -> str:
    r"""`u\72l(` is `url(`."""
    character = _unescaped(escape)
    return character if character.isascii() and character.isalpha() else escape[0]


def _quoted(address: str) -> str:
    return '"' + re.sub(r'["\\\n\r\f]', lambda found: f"\\{ord(found[0]):x} ", address) + '"'


def _without_tags(css: str) -> str:
    """So that it is only text, wherever a parser takes itself to be. `(width<9em)` must still work."""
    if "<" not in css:
        return css
    return re.sub(
        rf"({_STRING})|<!--|<(?=[a-z/!?])",
        lambda found: found[1].replace("<", r"\3c ") if found[1] else "< " if found[0] == "<" else " ",
        css,
        flags=_FLAGS,
    )


class Usage:
    """A site's sheets name far more pictures and fonts than one page shows. In doubt, a part is used."""

    def __init__(self, page: str) -> None:
        self._tree = turbohtml.parse(page, positions=False, allow_declarative_shadow_roots=False)
        self._characters = {ord(character) for character in set(page + self._tree.text)}

    def shown(self, references: Iterable[Reference]) -> list[Reference]:
        """Less those in a style rule that no element of the page could match, in any state."""
        return [one for one in references if not one.selector or self._may_match(one.selector)]

    def _may_match(self, selector: str) -> bool:
        plain = _PSEUDO.sub(lambda found: found[1] or ":is(*)", selector)
        try:
            return "&" in plain or len(plain) > _MAX_RULE_CHARS or self._tree.select_one(plain) is not None
        except ValueError:
            return True

    def used_fonts(self, fonts: Iterable[Reference], sources: Iterable[str]) -> list[Reference]:
        """`sources` are the page and all its sheets."""
        named = " ".join(_FONT_USE.findall(_FONT_FACE.sub("", "\n".join(sources)).lower()))
        return [font for font in fonts if self._is_used(font.font_face.lower(), named)]

    def _is_used(self, font_face: str, named: str) -> bool:
        family = re.search(r"""font-family\s*:\s*["']?([^"';\\]*)""", font_face)
        ranges = [
            (int(low.replace("?", "0"), 16), int(high or low.replace("?", "f"), 16))
            for declared in re.findall(r"unicode-range\s*:([^;]*)", font_face)
            for low, high in re.findall(r"u\+([0-9a-f?]+)(?:-([0-9a-f]+))?", declared)
        ]
        # Icons are characters that only the sheet writes.
        has_icons = any(_PRIVATE_USE[0] <= low <= _PRIVATE_USE[1] for low, _ in ranges)
        has_letters = any(low <= code <= high for low, high in ranges for code in self._characters)
        return (not family or family[1].strip() in named) and (not ranges or has_icons or has_letters)
