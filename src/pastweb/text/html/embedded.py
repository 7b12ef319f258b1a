"""Words that a page holds without showing them: in scripts, templates and attributes."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

import turbohtml

from pastweb.text.fold import FoldedText, fold
from pastweb.text.html.page import visible_page
from pastweb.text.phrase import Span, has_same_figures, word_pattern

_TIMEOUT_S = 5.0
_ESCAPE = re.compile(r"\\++(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|([nrt])|(.))", re.DOTALL)
_BASE64 = re.compile(r"""(?<=["',])[A-Za-z0-9+/]{40,}+={0,2}(?=["'\n])""")
_PERCENT_ENCODED = re.compile(r"(?:%[0-9A-Fa-f]{2})++")
# Streamed data is cut into calls at any character.
_CHUNK_JOINT = re.compile(r'"\]\);?\s*+[\w.]++\(\[\d,\s?"')
_TAG = re.compile(r"</?[a-zA-Z][a-zA-Z0-9]*+(?: [\w:-]++=[^<>]{0,1000}+)? ?/?>")
_ADDRESS = re.compile(r"""https?://[^\s"'<>)]*+|(?<=["'(])/[^\s"'<>)]++""")
# The data of a site's menu names every page of the site, of which the menu shows a few.
_MENU_ITEM = re.compile(r'"href": ?"[^"]*+", ?"(?:title|label)": ?"[^"]{0,120}+"')
_NOT_WORDS = frozenset({"class", "id", "style", "href", "src", "srcset", "rel", "type", "name", "d", "role"})
_STRING_EDGE = "ǂ"  # a letter, so that folding keeps it
# A sentence kept as a tree is cut into strings, with the tree's own keys between them.
_GAP = f"(?: ++| *+{_STRING_EDGE}.{{0,300}}?{_STRING_EDGE} *+)"
_IN_CODE = re.compile(r"""[\[(=_/-]|\.\w|["']?:""")


def parted_text(source: str) -> str:
    """The visible words, parted wherever an element starts or ends."""
    text = " ".join(visible_page(source).stripped_strings)
    return re.sub(r"~~.*?~~", " ", text)


def embedded_text(source: str) -> str:
    page = turbohtml.parse(source, positions=False)
    parts = [script.text for script in page.select("script")]
    parts += (element.inner_html for element in page.select("template, noembed, noframes"))
    parts += (element.text for element in page.select("desc, iframe, datalist"))
    for element in page.iter_elements():
        values = (value for name, value in element.attrs.items() if name not in _NOT_WORDS)
        parts += (f'"{value}"' for value in values if _may_be_words(value))
    text = _ESCAPE.sub(_unescape, _CHUNK_JOINT.sub("", "\n".join(parts)))
    text = _PERCENT_ENCODED.sub(lambda run: unquote(run[0]), _BASE64.sub(_decode, text))
    text = _MENU_ITEM.sub("", _ADDRESS.sub("", _TAG.sub(" ", turbohtml.unescape(text))))
    # Escapes give the two halves of a character apart.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def embedded_spans(text: str, phrase: str) -> Iterator[Span]:
    """Raises TimeoutError for a text that takes too long."""
    import regex

    words = fold(phrase).split()
    folded = FoldedText(text)
    if not words or not all(word in folded.text for word in words):
        return
    folded = FoldedText(text.replace('"', _STRING_EDGE))
    pattern = word_pattern(phrase, _GAP).replace("[^ ]", f"[^ {_STRING_EDGE}]")
    for match in regex.finditer(pattern, folded.text, concurrent=True, timeout=_TIMEOUT_S):
        start, end = folded.origin(match.start()), folded.origin(match.end() - 1) + 1
        is_one_token = not re.search(r'[\s"]', text[start:end]) and text[start:end].isascii()
        is_code = is_one_token and (
            " " in phrase.strip() or text.endswith(tuple("./_-"), 0, start) or _IN_CODE.match(text, end)
        )
        if not is_code and ('"' in text[start:end] or has_same_figures(text, (start, end), phrase)):
            yield start, end


def _may_be_words(value: object) -> bool:
    return isinstance(value, str) and (" " in value or len(value) >= 20 or not value.isascii())


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2]
    return chr(int(code, 16)) if code else " " if escape[3] else escape[4]


def _decode(encoded: re.Match[str]) -> str:
    with suppress(ValueError):
        return base64.b64decode(encoded[0]).decode()
    return ""
