"""Where a phrase is in a text: the words that `search` would match, with the same numbers and symbols."""

import heapq
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from pastweb.text import fold
from pastweb.text.fold import SKIPPED, SUPERSCRIPTS, FoldedText

Span = tuple[int, int]

_MAX_SHORT_WORD_CHARS = 3
_MAX_EDGE_CHARS = 24

_QUOTED = re.compile(r"""["'“”„‘’‚«»‹›「『]\s*(.+?)\s*["'“”‘’«»‹›」』]""", re.DOTALL)
_JOINT = re.compile(r'"[^"]*+"|“[^”]*+”|((?<=[^\s|])\|(?=[^\s|])|(?<=[^\s,]) OR (?=\S))')
_IS_MARKUP = re.compile(r"\A\S*\w[./=]\w\S*\Z|~~|\]\(")
_IMAGE = re.compile(r"\[image: [^\]\n]*+\]")
_IMAGE_OPENING = re.compile(r"\[image:")
# What a person skips when reading a sentence aloud: notes, page breaks and the numbers of a list.
_ASIDES = re.compile(
    rf"(?=[\[\n⟨{SUPERSCRIPTS}])(?:\[(?:(?:page |note )?\d{{1,4}}\\?|[a-z]\\?)\]"
    rf"|\n[ >-]*+(?:\d{{1,4}}|[a-zA-Z]|[ivxlIVXL]{{2,6}})\.(?= )|[{SUPERSCRIPTS}]++|⟨[^⟨⟩\n]*+⟩)"
)
_RAISING = re.compile(r"\^(?=[^\W\d])")
_NUMBER = re.compile(rf"{fold.WHOLE_NUMBER}|\d++|[{SUPERSCRIPTS}]++|[₀-₉]++")
_NOT_WORD = re.compile(r"[\W_]*")
_NEGATION = re.compile(r"['’]t\b", re.IGNORECASE)
_MINUS = re.compile(r"(?<![\w-])[-−](?=\d)")


def alternatives(find: str) -> list[str]:
    """`a|b` and `a OR b`. A table's ` | `, `EXPRESS OR IMPLIED` and what is in quotes stay one phrase."""
    parts, start = [], 0
    for joint in _JOINT.finditer(find):
        neighbours = [*find[start : joint.start()].split()[-1:], *find[joint.end() :].split()[:1]]
        is_shouted = joint[0] == " OR " and not any(c.islower() or c in '"“”' for c in "".join(neighbours))
        if joint[1] and not is_shouted:
            parts.append(find[start : joint.start()])
            start = joint.end()
    parts.append(find[start:])
    return [part.strip() for part in parts if part.strip()] if parts[1:] else parts


def spans(text: str, find: str, *, as_written: bool = False) -> Iterator[Span]:
    """The start and end of each match of any alternative, in order and never overlapping.

    Link targets and struck text are passed over, unless `as_written` or the phrase is itself an address.
    """
    reached = 0
    for start, end in heapq.merge(*(_phrase_spans(text, one, as_written) for one in alternatives(find))):
        if start >= reached:
            yield start, end
            reached = end


def _phrase_spans(text: str, phrase: str, as_written: bool) -> Iterator[Span]:
    phrase = quoted[1] if (quoted := _QUOTED.fullmatch(phrase.strip())) else phrase.strip()
    phrase = unicodedata.normalize("NFC", phrase)
    plain = _unmarked(phrase)
    if not fold.fold(plain).strip():
        as_written, found = True, [_literal(text, phrase)] if phrase and not fold.fold(phrase).strip() else []
    else:
        unmarked = _unmarked(text)
        imageless = _blank(_IMAGE, unmarked)
        aloud = _blank(_RAISING, _blank(_ASIDES, imageless), SKIPPED)
        readings = {_blank(_IMAGE_OPENING, unmarked), imageless, aloud}
        found = [_matches(reading, plain.replace(SKIPPED, "")) for reading in readings]
    if as_written or "[image:" in phrase:
        found.append(_matches(text, phrase))
    elif _IS_MARKUP.search(phrase):
        found.append(_matches(text if "~~" in phrase else _blank(fold.STRUCK, text), phrase))
    return heapq.merge(*found)


def struck_spans(text: str, phrase: str) -> Iterator[Span]:
    """The matches that there would be if nothing were struck out."""
    return spans(text.replace("~~", SKIPPED * 2), phrase) if fold.STRUCK.search(text) else iter(())


def word_pattern(phrase: str, gap: str = " ++") -> str:
    """Matches in a folded text, from the start of a word. A short word or a number must end too."""
    # A hyphen is lost where a line breaks at it, and a caret stands for raised digits.
    groups = [fold.fold(part).split() for part in re.split(r"[-‐‑^]", phrase)]
    if not (words := [word for group in groups for word in group]):
        return ""
    pattern = f"(?:{gap})?".join(gap.join(map(re.escape, group)) for group in groups if group)
    # The first word comes before the test of what precedes it, so that the engine can scan for a literal.
    first, last = re.escape(words[0]), words[-1]
    is_whole = len(last) <= _MAX_SHORT_WORD_CHARS or last[-1].isdigit() or phrase[-1] in ".,;:!?)"
    ending = "(?![^ ])" if is_whole else ""
    if last.isdigit():
        ending = r"(?!\d)"  # a unit may follow without a space
    return f"{first}(?<![^ ]{first}){pattern[len(first) :]}{ending}"


def _blank(marks: re.Pattern[str], text: str, filler: str = " ") -> str:
    return marks.sub(lambda mark: filler * len(mark[0]), text)


def _unmarked(text: str) -> str:
    for marks in (fold.STRUCK, fold.LINK_TARGET, fold.GAP):
        text = _blank(marks, text)
    return _blank(fold.EMPHASIS, text, SKIPPED)


def _literal(text: str, phrase: str) -> Iterator[Span]:
    return (match.span() for match in re.finditer(re.escape(phrase), text))


def _matches(text: str, phrase: str) -> Iterator[Span]:
    if not (source := word_pattern(phrase)):
        return
    pattern, folded, position = re.compile(source), FoldedText(text), 0
    closing, opening = _edges(phrase, len(phrase), 0)
    while match := pattern.search(folded.text, position):
        start, end = folded.origin(match.start()), folded.origin(match.end() - 1) + 1
        if has_same_figures(text, (start, end), phrase) and not _NEGATION.match(text, end):
            before, after = _edges(text, start, end) if opening or closing else ("", "")
            yield (
                start - len(before[::-1][: len(opening)].rstrip()),
                end + len(after[: len(closing)].rstrip()),
            )
            position = match.end()
        else:
            position = match.start() + 1


def has_same_figures(text: str, span: Span, phrase: str) -> bool:
    """Whether a match of the phrase's words also has its numbers and symbols, which folding drops."""
    numbers, symbols = _figures(phrase)
    if numbers and numbers != _numbers(text, *span):
        return False
    return not symbols or symbols <= _symbols(text[slice(*span)].join(_edges(text, *span)))


@lru_cache(maxsize=16)
def _figures(phrase: str) -> tuple[list[str], set[str]]:
    return _numbers(phrase, 0, len(phrase)), _symbols(phrase)


def _edges(text: str, start: int, end: int) -> tuple[str, str]:
    """The punctuation and space before `start`, and that after `end`."""
    sides = (text[max(start - _MAX_EDGE_CHARS, 0) : start][::-1], text[end : end + _MAX_EDGE_CHARS])
    before, after = (edge[0] if (edge := _NOT_WORD.match(side)) else "" for side in sides)
    return before[::-1], after


def _numbers(text: str, start: int, end: int) -> list[str]:
    """Each whole number that the stretch touches, so that 40 is neither 40.5 nor 1,040."""
    numbers = _NUMBER.finditer(text, max(start - _MAX_EDGE_CHARS, 0), end + _MAX_EDGE_CHARS)
    return [
        re.sub(r"[.,]00$", "", unicodedata.normalize("NFKC", number[0]))
        for number in numbers
        if number.end() > start and number.start() < end
    ]


def _symbols(text: str) -> set[str]:
    """The marks that change what is said, as in $5, 5%, C# and -5. Brackets count around a note's number."""
    found = {
        unicodedata.normalize("NFKC", char)
        for char in text
        if char in "#%&@§％" or (unicodedata.category(char)[0] == "S" and char not in "^`´|~−")
    }
    return found | {
        mark for mark, pattern in (("-", _MINUS), ("[", r"\[\d+\\?\]")) if re.search(pattern, text)
    }
