"""How text is cut into words. `find`, the search index and its queries all go through `fold`."""

import re
import unicodedata
from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate

SKIPPED = "\x00"
"""Folds to nothing, so it can stand in for a mark and leave every position as it was."""
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u31ff\u3400-\u9fff"
    "\uf900-\ufaff\U00020000-\U0003ffff"
)
"""The scripts that are written without spaces, as the inside of a character class."""

_BLOCK_CHARS = 256
_NOT_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")  # twice as fast as with a plus
# Each is a word, so a query in one of these scripts is a phrase. Korean is spaced, but joins its particles.
_ONE_WORD = re.compile(f"[{UNSPACED}\u1100-\u11ff\uac00-\ud7ff]")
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
_UNEVEN = re.compile(r"[^\x01-\x7f]")

STRUCK = re.compile(r"~~(?<!~~~)[^\s~](?:[^\n~]*+(?<!\s)~~)(?:~~[^\n~]++~~)*+(?!~)")
LINK_TARGET = re.compile(r'\]\(((?:[^\s()]++|\([^\s()]*+\))*+(?: "[^"\n]{0,500}+")?)\)')
EMPHASIS = re.compile(r"\*\*|</?(?:strong|em)>")
GAP = re.compile(r"<br>|&#160;|\n#{1,6}(?= )")
_ESCAPE = re.compile(r"\\(?=[\[\]*_`<>#|~.+-])")
WHOLE_NUMBER = r"(?<![\d.,])(?:\d{1,3}(?:,\d{3})++(?:\.\d++)?|\d++\.\d++|\d++,\d\d?)(?![.,]?\d)"
_FIGURES = re.compile(r"[0-9][0-9]*+(?:[.,][0-9]++)++")
_POWER = re.compile(rf"[{SUPERSCRIPTS}](?<=\d.)")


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
            folded = _ONE_WORD.sub(r" \g<0> ", folded)
        self[code] = folded
        return folded


_folds = _Folds()


def fold(text: str) -> str:
    """Lower-case words without accents, between spaces. Each character is folded whatever its neighbours."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda run: run[0].translate(_folds), text)
    return text.encode().translate(_ASCII_FOLD, SKIPPED.encode()).decode()


def prose(markdown: str, *, has_asides: bool = True) -> str:
    """The text as it is read. Its asides, link targets and struck text, go last to break no phrase."""
    pieces = LINK_TARGET.split(markdown)
    text = GAP.sub(" ", EMPHASIS.sub("", "\n" + "]".join(pieces[::2]))).lstrip()
    asides = [*pieces[1::2], *STRUCK.findall(text)] if has_asides else []
    text = STRUCK.sub(" ", text)
    if not text.isascii():
        text = _POWER.sub(r" \g<0>", text)
    return unicodedata.normalize("NFC", "\n".join([_ESCAPE.sub("", text), *asides]))


def with_whole_numbers(text: str) -> str:
    """Letters for the marks in 3.14 and 1,040, so that each folds to one word. 40.00 is still 40."""

    def whole(figures: re.Match[str]) -> str:
        if not re.fullmatch(WHOLE_NUMBER, figures[0]):
            return figures[0]
        return re.sub("[qz](?=00$)", " ", figures[0].replace(".", "q").replace(",", "z"))

    return _FIGURES.sub(whole, text)


def search_words(text: str) -> str:
    return fold(with_whole_numbers(text))


@lru_cache(maxsize=10_000)
def _folded_length(character: str) -> int:
    return len(fold(character))


class FoldedText:
    """A folded text whose positions can be traced back."""

    def __init__(self, original: str) -> None:
        self._original = original
        self._is_even = original.isascii() and SKIPPED not in original
        size = max(len(original), 1) if self._is_even else _BLOCK_CHARS
        blocks = [fold(original[start : start + size]) for start in range(0, len(original), size)]
        self._starts = list(accumulate(map(len, blocks), initial=0))
        self.text = "".join(blocks)

    def origin(self, position: int) -> int:
        """Where the character is that gave the one at `position`."""
        if self._is_even:
            return position
        number = bisect_right(self._starts, position) - 1
        start = number * _BLOCK_CHARS
        block = self._original[start : start + _BLOCK_CHARS]
        inside = position - self._starts[number]
        for other in _UNEVEN.finditer(block):
            length = _folded_length(other[0])
            if inside < other.start() + length:
                return start + min(inside, other.start())
            inside -= length - 1
        return start + inside
