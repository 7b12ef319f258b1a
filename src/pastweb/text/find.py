"""The passages of a text that hold a phrase, and the matches of a pattern."""

import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from pastweb.errors import InvalidArgument
from pastweb.text.present import take_slice, utf16_length

if TYPE_CHECKING:
    import regex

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


class Found(Struct, frozen=True):
    passages: tuple[Passage, ...]
    matches: int
    """In the whole text, whatever the offset."""
    next_offset: int | None


def find_passages(text: str, phrase: str, *, offset: int, max_chars: int) -> Found:
    """The passages around the matches from `offset` on, as many as fit in `max_chars` and at least one."""
    from pastweb.text.fold import spans

    floor = len(take_slice(text, 0, offset).text) if offset else 0
    bounds: list[tuple[int, int]] = []
    matches, room, resume = 0, max_chars, None
    for start, end in spans(text, phrase):
        matches += 1
        if start < floor or resume is not None:
            continue
        left, right = _surroundings(
            text, start, end, min(_CONTEXT_CHARS, max(0, max_chars - end + start) // 2)
        )
        first, last = bounds[-1] if bounds else (floor, floor)
        if end <= last:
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
        room -= cost
    return Found(
        tuple(_passages(text, bounds)), matches, None if resume is None else utf16_length(text[:resume])
    )


def first_passage(text: str, phrase: str) -> str | None:
    from pastweb.text.fold import spans

    for start, end in spans(text, phrase):
        left, right = _surroundings(text, start, end, _CONTEXT_CHARS)
        return text[left:right]
    return None


def _surroundings(text: str, start: int, end: int, context_chars: int) -> tuple[int, int]:
    """A match with its context, less the words that the context would cut in two."""
    left, right = max(0, start - context_chars), min(len(text), end + context_chars)
    if left and (gap := re.search(r"\s+", text[left - 1 : start])):
        left += gap.end() - 1
    if right < len(text) and (gap := re.search(r"\s+", text[end : right + 1][::-1])):
        right -= gap.end() - 1
    return left, right


def _passages(text: str, bounds: list[tuple[int, int]]) -> Iterator[Passage]:
    position = offset = 0
    for left, right in bounds:
        offset += utf16_length(text[position:left])
        position = left
        yield Passage(offset, text[left:right])


def check_pattern(pattern: str) -> None:
    """Raises InvalidArgument for a pattern that is wrong, or too costly to compile."""
    _compile(pattern)


def distinct_matches(text: str, pattern: str) -> list[str] | None:
    """In order of first appearance. None means unknown: the search ran out of time or passed a limit."""
    compiled = _compile(pattern)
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


def _compile(pattern: str) -> "regex.Pattern[str]":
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
    raise InvalidArgument.expected("find", accepted, pattern)


def _unrolled_chars(pattern: str) -> int:
    """An upper bound on the compiled size: the library writes out every repeat that is compulsory."""
    of_groups = [int(count or 1) + 1 for count in re.findall(r"\)(?:\+|\{(\d+))", pattern)]
    of_atoms = [int(count) for count in re.findall(r"(?<!\))\{(\d+)", pattern)]
    return math.prod(of_groups) * (len(pattern) + sum(of_atoms))
