"""Whether a document says a phrase, with the passages that do; and the matches of a pattern."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import partial
from heapq import merge
from itertools import islice
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import InvalidArgument
from pastweb.model.document import Document
from pastweb.text.phrase import alternatives, spans, struck_spans
from pastweb.text.present import take_slice, utf16_length
from pastweb.text.render import Format, Rendering, render, source_of

if TYPE_CHECKING:
    import regex

Reason = Literal["struck", "embedded", "unreadable", "partial", "elsewhere", "costly"]
_Span = tuple[int, int]

_MAX_HIGHLIGHTS = 5_000
_CONTEXT_CHARS = 800
_MIN_PASSAGE_CHARS = 60
_MAX_MERGED_CHARS = 800
_STOP = (
    r"[.!?](?<!\b\w.)(?<!\b[A-Z][a-z].)(?<!\b(?:Inc|Ltd|Mrs|Sen|Rep|Gov|Art|Sec).)[\"'”’)*]*+(?=\s++[^a-z])"
    r"|[。！？][」』”）]*+"
)
_SENTENCE_END = re.compile(rf"{_STOP}|(?=\n(?:[^a-z]|\Z))")
_WRAPPED_SENTENCE_END = re.compile(rf"{_STOP}|(?=\n\n)|\[page \d+\]")

_PATTERN_TIMEOUT_S = 1.0
_MAX_PATTERN_CHARS = 1_000
_MAX_UNROLLED_CHARS = 100_000
_MAX_CAPTURES = 4_000_000
_MAX_MATCHES = 1_000
_MAX_MATCHED_CHARS = 200_000


class Passage(Struct, frozen=True):
    offset: int
    """Where it starts in the rendering, in UTF-16 units."""
    text: str
    highlights: tuple[_Span, ...] = ()
    """The matches in it, in UTF-16 units."""
    section: str = ""
    """Its heading or page."""


class Finding(Struct, frozen=True):
    state: Literal["present", "absent", "unknown"]
    reason: Reason | None = None
    """Why it is unknown; or `struck`, for a phrase that is absent because it is struck out.

    `elsewhere` is for one that the page has, but not in the part asked for.
    """
    passages: tuple[Passage, ...] = ()
    """Also of a phrase that is struck out or embedded."""
    matches: int = 0
    """In the whole text, whatever the offset. Only what is present counts."""
    next_offset: int | None = None
    found_in: Literal["format", "text", "source"] = "format"
    """What the passages are from: the format asked for, format=text, or the page's source."""


def look_for(
    document: Document,
    format: Format,
    phrase: str,
    *,
    regex: bool = False,
    within: _Span | None = None,
    offset: int = 0,
    max_chars: int = 1_000,
    rendering: Rendering | None = None,
) -> Finding:
    """`absent` only where the whole page was in reach. `rendering` spares converting the document."""
    rendering = rendering or render(document, format)
    try:
        found = _in_text(document, format, rendering, phrase, regex, within, offset, max_chars)
        if not found and format not in ("raw", "links"):
            found = _in_source(document, phrase, regex, rendering, max_chars)
    except (TimeoutError, MemoryError):
        return Finding("unknown", "costly")
    if found:
        return found
    if not rendering.is_readable or not document.body:
        return Finding("unknown", "unreadable")
    return Finding("unknown", "partial") if document.partial else Finding("absent")


def _in_text(
    document: Document,
    format: Format,
    rendering: Rendering,
    phrase: str,
    regex: bool,
    within: _Span | None,
    offset: int,
    max_chars: int,
) -> Finding | None:
    text, is_prose = rendering.text, format not in ("raw", "links")
    matched = _pattern_spans if regex else partial(spans, as_written=not is_prose)
    gather = partial(_gather, max_chars=max_chars, is_wrapped=bool(rendering.pages))
    first, last = within or (0, len(text))
    if (
        found := gather(text, (one for one in matched(text, phrase) if first <= one[0] < last), offset)
    ).matches:
        return found
    if within and (found := gather(text, matched(text, phrase), 0)).matches:
        return Finding("present", "elsewhere", found.passages)
    if not is_prose:
        return None
    # An article leaves text out, and Markdown puts marks between words that stand side by side.
    text = render(document, "text").text
    found_in: Literal["format", "text"] = "format" if text == rendering.text and not within else "text"
    # A PDF's word is joined where a line broke at its hyphen.
    is_pdf = rendering.pages and not regex
    again = "|".join("-".join(one.split()) for one in alternatives(phrase)) if is_pdf else phrase
    if (text != rendering.text or again != phrase) and (
        found := gather(text, matched(text, again), offset)
    ).matches:
        return replace(found, found_in=found_in)
    if not regex and (struck := gather(text, struck_spans(text, phrase), 0)).matches:
        return Finding(
            "unknown" if document.partial else "absent", "struck", struck.passages, found_in=found_in
        )
    return None


def _in_source(
    document: Document, phrase: str, regex: bool, rendering: Rendering, max_chars: int
) -> Finding | None:
    from pastweb.text.html.embedded import embedded_spans, embedded_text, parted_text

    if not (source := source_of(document)) or not source.is_html:
        return None
    phrases = [] if regex else alternatives(phrase)
    # Style sheets can set apart words that the text runs together, which then start no word.
    letters = "".join(render(document, "text").text.casefold().split())
    if any("".join(one.casefold().split()) in letters for one in phrases):
        text = parted_text(source.text)
        if (found := _gather(text, spans(text, phrase), 0, max_chars)).matches:
            return replace(found, next_offset=None, found_in="source")
    text = embedded_text(source.text)
    matched = (
        _pattern_spans(text, phrase) if regex else merge(*(embedded_spans(text, one) for one in phrases))
    )
    if not (found := _gather(text, matched, 0, max_chars)).matches:
        return None
    # Beside text of the page's own, data may as well be left over from an earlier version.
    if rendering.is_script_shell:
        return replace(found, next_offset=None, found_in="source")
    return Finding("unknown", "embedded", found.passages[:1], found_in="source")


def highlights(text: str, phrase: str, is_pattern: bool = False) -> tuple[_Span, ...]:
    """The first matches, in UTF-16 units. A pattern that is wrong or too costly has none."""
    try:
        return in_units(
            text, islice((_pattern_spans if is_pattern else spans)(text, phrase), _MAX_HIGHLIGHTS)
        )
    except (InvalidArgument, TimeoutError, MemoryError):
        return ()


def _gather(
    text: str, spans: Iterable[_Span], offset: int, max_chars: int, is_wrapped: bool = False
) -> Finding:
    """The passages around the matches from `offset` on, as many as fit in `max_chars` and at least one."""
    floor = len(take_slice(text, 0, offset).text) if offset else 0
    bounds: list[_Span] = []
    shown: list[_Span] = []
    matches, room, resume = 0, max_chars, None
    for start, end in spans:
        matches += 1
        if start < floor or resume is not None:
            continue
        left, right = _sentences(text, start, end, max(0, max_chars - end + start), is_wrapped)
        first, last = bounds[-1] if bounds else (floor, floor)
        if end <= last:
            shown.append((start, end))
            continue
        joins = bool(bounds) and not text[last:left].strip() and right - first <= _MAX_MERGED_CHARS
        left = max(left, min(last, start))
        cost = utf16_length(text[last if joins else left : right])
        if cost > room and bounds:
            resume = left
            continue
        if cost > room:
            left, right = start, start + len(take_slice(text[start:right], 0, room).text)
        bounds[len(bounds) - joins :] = [(first if joins else left, right)]
        shown.append((start, end))
        room -= cost
    passages = tuple(
        Passage(
            position,
            text[left:right],
            in_units(
                text[left:right], ((a - left, min(b, right) - left) for a, b in shown if left <= a < right)
            ),
        )
        for (left, right), (position, _) in zip(bounds, in_units(text, bounds), strict=True)
    )
    next_offset = None if resume is None else utf16_length(text[:resume])
    return Finding("present" if matches else "absent", None, passages, matches, next_offset)


def _sentences(text: str, start: int, end: int, spare_chars: int, is_wrapped: bool) -> _Span:
    """The sentences that hold a match; or, where they are too long, the whole words near it."""
    ends = _WRAPPED_SENTENCE_END if is_wrapped else _SENTENCE_END
    low, high = max(0, start - _CONTEXT_CHARS), min(len(text), end + _CONTEXT_CHARS)
    stops = [stop.end() for stop in ends.finditer(text, low, high)]
    left = max((stop for stop in stops if stop <= start), default=low)
    # A heading or a cell says little without what follows it.
    right = min((stop for stop in stops if stop >= max(end, left + _MIN_PASSAGE_CHARS)), default=high)
    if right - left > end - start + spare_chars:
        right = min((stop for stop in stops if stop >= end), default=high)
    if right - left > end - start + spare_chars:
        left, right = max(left, start - spare_chars // 2), min(right, end + spare_chars // 2)
    if left in stops:
        left = start - len(text[left:start].lstrip())
    elif left and (gap := re.search(r"\s+", text[left - 1 : start])):
        left += gap.end() - 1
    if right not in stops and right < len(text) and (gap := re.search(r"\s+", text[end : right + 1][::-1])):
        right -= gap.end() - 1
    return left, right


def in_units(text: str, spans: Iterable[_Span]) -> tuple[_Span, ...]:
    converted, position, offset = [], 0, 0
    for start, end in spans:
        offset += utf16_length(text[position:start])
        position = start
        converted.append((offset, offset + utf16_length(text[start:end])))
    return tuple(converted)


def distinct_matches(text: str, pattern: str) -> list[str] | None:
    """In order of first appearance. None means unknown: the search ran out of time or passed a limit."""
    found: dict[str, None] = {}
    chars = 0
    try:
        for start, end in _pattern_spans(text, pattern):
            if text[start:end] not in found:
                found[text[start:end]] = None
                chars += end - start
                if len(found) > _MAX_MATCHES or chars > _MAX_MATCHED_CHARS:
                    return None
    except (TimeoutError, MemoryError):
        return None
    return list(found)


def _pattern_spans(text: str, pattern: str) -> Iterator[_Span]:
    """Raises TimeoutError or MemoryError for a search that is too costly."""
    compiled = compile_pattern(pattern)
    # Each turn of a repeated group keeps its captures, so one long match could take hundreds of megabytes.
    if re.search(r"(?<!\\)(?:\\\\)*\)[*+{]", pattern) and len(text) * (compiled.groups + 1) > _MAX_CAPTURES:
        raise MemoryError
    matches = compiled.finditer(text, concurrent=True, timeout=_PATTERN_TIMEOUT_S)
    return (match.span() for match in matches if match[0])


def compile_pattern(pattern: str, argument: str = "find") -> "regex.Pattern[str]":
    """Raises InvalidArgument for a pattern that is wrong, or too costly to compile."""
    import regex

    if len(pattern) > _MAX_PATTERN_CHARS:
        accepted = f"a regular expression of at most {_MAX_PATTERN_CHARS:,} characters"
    elif re.search(r"\(\?(?:[R&]|[+-]?\d|P[>&]|[\w-]*[xfV][\w-]*[:)])", re.sub(r"(?s)\\.", "_", pattern)):
        accepted = "a regular expression without recursion or the flags x, f and V"
    elif _unrolled_chars(pattern) > _MAX_UNROLLED_CHARS:
        accepted = "a regular expression with smaller or fewer nested repeats"
    else:
        try:
            return regex.compile(pattern, regex.IGNORECASE | regex.MULTILINE, cache_pattern=False)
        except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
            accepted = f"a valid regular expression ({error})"
    raise InvalidArgument.expected(argument, accepted, pattern)


def _unrolled_chars(pattern: str) -> int:
    """An upper bound on the compiled size: the library writes out every repeat that is compulsory."""
    of_groups = [int(count or 1) + 1 for count in re.findall(r"\)(?:\+|\{(\d+))", pattern)]
    of_atoms = [int(count) for count in re.findall(r"(?<!\))\{(\d+)", pattern)]
    return math.prod(of_groups) * (len(pattern) + sum(of_atoms))
