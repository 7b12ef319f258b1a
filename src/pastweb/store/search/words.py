"""How text is cut into words for searching. Pages, queries and passages all go through `fold`."""

import re
import unicodedata
from typing import NamedTuple

Phrase = tuple[str, ...]

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# Scripts written without spaces. Each character is a word, so a query in one of them is a phrase.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u31ff\u3400-\u9fff"
    "\uac00-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff]"
)
# Accents, Hebrew and Arabic vowel points, and characters that only steer layout.
_IGNORED = re.compile(
    "[\xad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0640\u064b-\u065f\u0670"
    "\u200c-\u200f\u2060\ufe00-\ufe0f\ufeff]"
)
_UNDECOMPOSABLE = str.maketrans(
    {"æ": "ae", "œ": "oe", "þ": "th", "ð": "d", "đ": "d", "ħ": "h", "ı": "i", "ł": "l", "ø": "o", "ʼ": " "}
)
_ASCII_FOLD = bytes(
    byte if byte > 127 else ord(chr(byte).lower() if chr(byte).isalnum() else " ") for byte in range(256)
)
_LINK_TARGET = re.compile(r'\]\(((?:[^\s()]++|\([^\s()]*+\))*+(?: "[^"\n]{0,500}+")?)\)')
_EMPHASIS = re.compile(r"\*\*|</?(?:strong|em|del)>")
_GAP = re.compile(r"<br>|&#160;|\n#{1,6}(?= )")
_ESCAPE = re.compile(r"\\(?=[\[\]*_`<>#|~.+-])")
_QUERY_PART = re.compile(r'(-?)(?:["“„«]([^"“”»]*)["“”»]?|([^\s"“„«]+))')


class _Folds(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        if _IGNORED.match(character):
            folded = ""
        elif unicodedata.category(character)[0] not in "LMN":
            folded = " "
        else:
            bare = _IGNORED.sub("", unicodedata.normalize("NFKD", character).casefold())
            folded = unicodedata.normalize("NFC", bare).translate(_UNDECOMPOSABLE)
            folded = _UNSPACED.sub(r" \g<0> ", folded)
        self[code] = folded
        return folded


_folds = _Folds()


def fold(text: str) -> str:
    """Lower-case words without accents, between spaces. Each character is folded whatever its neighbours."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda run: run[0].translate(_folds), text)
    return text.encode().translate(_ASCII_FOLD).decode()


def prose(markdown: str) -> str:
    """The text as it is read. Link targets go to the end, where they are found but break no phrase."""
    pieces = _LINK_TARGET.split(markdown)
    text = _GAP.sub(" ", _EMPHASIS.sub("", "\n" + "]".join(pieces[::2]))).lstrip()
    return unicodedata.normalize("NFC", "\n".join([_ESCAPE.sub("", text), *pieces[1::2]]))


class Terms(NamedTuple):
    wanted: list[Phrase]
    unwanted: list[Phrase]


def parse_query(query: str) -> Terms:
    """Anything is a query. `"a b"` is a phrase, as is `a.b`; a minus excludes; other marks part words."""
    terms = Terms([], [])
    for minus, quoted, bare in _QUERY_PART.findall(unicodedata.normalize("NFC", query)):
        # `--force` is an option that someone is looking for.
        phrases = terms.unwanted if minus and not bare.startswith("-") else terms.wanted
        if (phrase := tuple(fold(quoted or bare).split())) and phrase not in phrases:
            phrases.append(phrase)
    return terms
