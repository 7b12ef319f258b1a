"""Whether a document says a phrase, with the passages that do; and the matches of a pattern."""

import math
import re
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import InvalidArgument
from pastweb.model.document import Document
from pastweb.text import sniff
from pastweb.text.present import take_slice, utf16_length
from pastweb.text.render import Format, Rendering, render, source_of

if TYPE_CHECKING:
    import regex

Reason = Literal["struck", "embedded", "unreadable", "partial"]
_Span = tuple[int, int]

_MAX_HIGHLIGHTS = 5_000
_CONTEXT_CHARS = 100
_MAX_MERGED_CHARS = 800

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


class Finding(Struct, frozen=True):
    state: Literal["present", "absent", "unknown"]
    reason: Reason | None = None
    """Why it is unknown; or `struck`, for a phrase that is absent because it is struck out."""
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
    offset: int = 0,
    max_chars: int = 1_000,
    rendering: Rendering | None = None,
) -> Finding:
    """`absent` only where the whole page was in reach. `rendering` spares converting the document."""
    from pastweb.text.phrase import spans, struck_spans

    rendering = rendering or render(document, format)
    is_prose = format not in ("raw", "links")
    found = _gather(rendering.text, spans(rendering.text, phrase, as_written=not is_prose), offset, max_chars)
    if found.matches:
        return found
    if is_prose:
        # An article leaves text out, and Markdown puts marks between words that stand side by side.
        text = render(document, "text").text
        found_in: Literal["format", "text"] = "format" if text == rendering.text else "text"
        # A PDF's word is joined where a line broke at its hyphen.
        again = "-".join(phrase.split()) if sniff.is_pdf(document.body) else phrase
        if found_in == "text" or again != phrase:
            found = _gather(text, spans(text, again), offset, max_chars)
            if found.matches:
                return replace(found, found_in=found_in)
        if (struck := _gather(text, struck_spans(text, phrase), 0, max_chars)).matches:
            state: Literal["absent", "unknown"] = "unknown" if document.partial else "absent"
            return Finding(state, "struck", struck.passages, found_in=found_in)
        if finding := _in_source(document, phrase, rendering, max_chars):
            return finding
    if not rendering.is_readable or not document.body:
        return Finding("unknown", "unreadable")
    return Finding("unknown", "partial") if document.partial else Finding("absent")


def _in_source(document: Document, phrase: str, rendering: Rendering, max_chars: int) -> Finding | None:
    from pastweb.text.embedded import embedded_spans, embedded_text, parted_text
    from pastweb.text.phrase import spans

    if not (source := source_of(document)) or not source.is_html:
        return None
    # Style sheets can set apart words that the text runs together, which then start no word.
    words = "".join(phrase.casefold().split())
    if words in "".join(render(document, "text").text.casefold().split()):
        text = parted_text(source.text)
        if (found := _gather(text, spans(text, phrase), 0, max_chars)).matches:
            return replace(found, next_offset=None, found_in="source")
    text = embedded_text(source.text)
    try:
        found = _gather(text, embedded_spans(text, phrase), 0, max_chars)
    except TimeoutError:
        return Finding("unknown", "unreadable")
    if not found.matches:
        return None
    # Beside text of the page's own, data may as well be left over from an earlier version.
    if rendering.is_script_shell:
        return replace(found, next_offset=None, found_in="source")
    return Finding("unknown", "embedded", found.passages[:1], found_in="source")


def highlights(text: str, phrase: str) -> tuple[_Span, ...]:
    """The first matches, in UTF-16 units."""
    from pastweb.text.phrase import spans

    return _in_units(text, islice(spans(text, phrase), _MAX_HIGHLIGHTS))


def _gather(text: str, spans: Iterable[_Span], offset: int, max_chars: int) -> Finding:
    """The passages around the matches from `offset` on, as many as fit in `max_chars` and at least one."""
    floor = len(take_slice(text, 0, offset).text) if offset else 0
    bounds: list[_Span] = []
    shown: list[_Span] = []
    matches, room, resume = 0, max_chars, None
    for start, end in spans:
        matches += 1
        if start < floor or resume is not None:
            continue
        left, right = _surroundings(
            text, start, end, min(_CONTEXT_CHARS, max(0, max_chars - end + start) // 2)
        )
        first, last = bounds[-1] if bounds else (floor, floor)
        if end <= last:
            shown.append((start, end))
            continue
        joins = bool(bounds) and left <= last and right - first <= _MAX_MERGED_CHARS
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
            _in_units(
                text[left:right], ((a - left, min(b, right) - left) for a, b in shown if left <= a < right)
            ),
        )
        for (left, right), (position, _) in zip(bounds, _in_units(text, bounds), strict=True)
    )
    next_offset = None if resume is None else utf16_length(text[:resume])
    return Finding("present" if matches else "absent", None, passages, matches, next_offset)


def _surroundings(text: str, start: int, end: int, context_chars: int) -> tuple[int, int]:
    """A match with its context, less the words that the context would cut in two."""
    left, right = max(0, start - context_chars), min(len(text), end + context_chars)
    if left and (gap := re.search(r"\s+", text[left - 1 : start])):
        left += gap.end() - 1
    if right < len(text) and (gap := re.search(r"\s+", text[end : right + 1][::-1])):
        right -= gap.end() - 1
    return left, right


def _in_units(text: str, spans: Iterable[_Span]) -> tuple[_Span, ...]:
    converted, position, offset = [], 0, 0
    for start, end in spans:
        offset += utf16_length(text[position:start])
        position = start
        converted.append((offset, offset + utf16_length(text[start:end])))
    return tuple(converted)


def distinct_matches(text: str, pattern: str) -> list[str] | None:
    """In order of first appearance. None means unknown: the search ran out of time or passed a limit."""
    compiled = compile_pattern(pattern)
    # Each turn of a repeated group keeps its captures, so one long match could take hundreds of megabytes.
    if re.search(r"(?<!\\)(?:\\\\)*\)[*+{]", pattern) and len(text) * (compiled.groups + 1) > _MAX_CAPTURES:
        return None
    found: dict[str, None] = {}
    chars = 0
    try:
        for match in compiled.finditer(text, concurrent=True, timeout=_PATTERN_TIMEOUT_S):
            if match[0] and match[0] not in found:
                found[match[0]] = None
                chars += len(match[0])
                if len(found) > _MAX_MATCHES or chars > _MAX_MATCHED_CHARS:
                    return None
    except (TimeoutError, MemoryError):
        return None
    return list(found)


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
