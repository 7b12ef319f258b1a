"""The stretch of a page that best shows why it matched."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter

from pastweb.store.search.terms import Phrase
from pastweb.text.fold import LINK_TARGET, STRUCK, FoldedText, fold, prose, with_whole_numbers
from pastweb.text.present import one_line, utf16_length

_LEAD_CHARS = 80
_SPAN_CHARS = 240
_MATCHES_WEIGHED = 40
_FIRST_OPENING_CHARS = 1_000

# Bullets, quotation marks, code fences and a table's rule.
_LINE_MARKS = re.compile(r"\n[ \t]*+(?:(?:>|[-+*] |\#{1,6} )[ \t]*+|```\w*|[-|: ]{3,}+$)++", re.MULTILINE)
_MARKS = re.compile(
    r"(?=[\]\[|!`*_<])(?:(?P<gap>\||(?<=\w)\]!?\[(?=\w))|!?\[|\]|`|(?<![\w*])[*_](?=\S)|(?<=\S)[*_](?![\w*])|<(?=http))"
)

_Range = tuple[int, int]


class Highlighter:
    def __init__(self, terms: Sequence[Sequence[Phrase]]) -> None:
        """Each term is given in all its forms."""
        self._terms = len(terms)
        self._patterns = [(number, _pattern(form)) for number, forms in enumerate(terms) for form in forms]
        has_digits = any(not word.isalpha() for forms in terms for form in forms for word in form)
        self._with_whole_numbers = with_whole_numbers if has_digits else str

    def passage(self, markdown: str) -> tuple[str, tuple[_Range, ...]]:
        """One line of the text, and the matches in it in UTF-16 units. Its opening, if it has no match."""
        text, first = self._text_and_place(markdown)
        start, end = max(first - _LEAD_CHARS, 0), first + _SPAN_CHARS
        if start and (gap := re.search(r"\s", text[start - 1 : first])):
            start += gap.start()
        if end < len(text) and (gap := re.search(r"\s\S{0,30}\Z", text[first : end + 1])):
            end = first + gap.start()
        shown = _MARKS.sub(_without_mark, _LINE_MARKS.sub(" ", f"\n{text[start:end]}"))
        words = one_line(" ".join(shown.split()))
        passage = f"{'…' if text[:start].strip() else ''}{words}{'…' if text[end:].strip() else ''}"
        return passage, self.highlights(passage)

    def _text_and_place(self, markdown: str) -> tuple[str, int]:
        """The page is read no further than a place that has every term, since no later one is better."""
        for opening in _openings(markdown):
            text = prose(opening, has_asides=False)
            first, terms = self._best_place(text)
            if terms == self._terms and text[first + _SPAN_CHARS :].strip():
                return text, first
        if terms:
            return text, first
        asides = "\n".join([*STRUCK.findall(markdown), *LINK_TARGET.findall(markdown)])
        first, terms = self._best_place(asides)
        return (asides if terms else text), first

    def _best_place(self, text: str) -> tuple[int, int]:
        """With how many different terms are there."""
        text = self._with_whole_numbers(text)
        # Most matches are in plain ASCII, which is folded many times faster and keeps its positions.
        plain = self._matches(fold(text.encode("ascii", "replace").replace(b"\0", b" ").decode()))
        whole = [match for match in plain if text[max(match[0] - 1, 0) : match[1] + 1].isascii()]
        if text.isascii() or len({number for _, _, number in whole}) == self._terms:
            return _densest(whole)
        folded = FoldedText(text)
        first, terms = _densest(self._matches(folded.text))
        return folded.origin(first) if terms else 0, terms

    def _matches(self, folded: str) -> list[tuple[int, int, int]]:
        """The start, end and term number of each phrase's first matches."""
        return sorted(
            (*match.span(), number)
            for number, pattern in self._patterns
            for match in islice(pattern.finditer(folded), _MATCHES_WEIGHED)
        )

    def highlights(self, passage: str) -> tuple[_Range, ...]:
        folded = FoldedText(self._with_whole_numbers(passage))
        ranges: list[_Range] = []
        for first, past, _ in self._matches(folded.text):
            start, end = (
                utf16_length(passage[:at]) for at in (folded.origin(first), folded.origin(past - 1) + 1)
            )
            if ranges and start <= ranges[-1][1]:
                start, end = ranges[-1][0], max(end, ranges.pop()[1])
            ranges.append((start, end))
        return tuple(ranges)


def _without_mark(match: re.Match[str]) -> str:
    return " " if match["gap"] else ""


def _pattern(phrase: Phrase) -> re.Pattern[str]:
    # The first word comes before the test of what precedes it, so that the engine can scan for a literal.
    first, *rest = map(re.escape, phrase)
    return re.compile(" +".join([f"{first}(?<![^ ]{first})", *rest]) + "(?![^ ])")


def _openings(text: str) -> Iterator[str]:
    """Ever longer, in whole lines, and at last all of it."""
    end = _FIRST_OPENING_CHARS
    while 0 < (end := text.find("\n", end)) < len(text) // 2:
        yield text[:end]
        end *= 4
    yield text


def _densest(matches: list[tuple[int, int, int]]) -> tuple[int, int]:
    """The start of the earliest match that has the most different terms close behind it, and how many."""

    def terms_from(index: int) -> int:
        past = bisect_right(matches, (matches[index][0] + _SPAN_CHARS * 3 // 4,))
        return len({number for _, _, number in matches[index:past]})

    places = ((match[0], terms_from(index)) for index, match in enumerate(matches))
    return max(places, key=itemgetter(1), default=(0, 0))
