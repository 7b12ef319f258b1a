"""What changed between two texts, as a patch."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from pastweb.text.diff.align import Change, align, group_changes
from pastweb.text.diff.redline import pair_passages, redline

_MAX_LINE_CELLS = 500_000_000
_MAX_WORDED_CHARS = 8_000_000
_PIECE_CHARS = 500_000


class LineEdit(NamedTuple):
    """Unchanged lines, then those that went and those that came in their place. Each has its line end."""

    same: list[str]
    removed: list[str]
    added: list[str]

    def passages(self) -> tuple[list[str], list[tuple[str, str]]]:
        """The unchanged lines, and each passage beside what it became. Blank lines are left out."""
        same, old, new = ([line.removesuffix("\n") for line in lines if line.strip()] for lines in self)
        pairs = [
            ("\n".join(old[pair.start : pair.end]), "\n".join(new[pair.new_start : pair.new_end]))
            for pair in pair_passages(old, new)
        ]
        # A last line differs from itself where only one text ends with a line break.
        return same, [(before, after) for before, after in pairs if before != after]


class Hunk(NamedTuple):
    span: Change
    edits: list[LineEdit]


class Patch(Struct, frozen=True):
    text: str
    """Unified hunks without a file header. Empty when the texts are equal."""
    added: int
    removed: int
    """Both count lines, also in a patch by words."""
    is_coarse: bool = False
    """The texts were too large to compare exactly, so some of what is shown as changed may not be."""
    hunks: list[Hunk] = []
    """The same as values. A patch by words has none."""


def make_patch(before: str, after: str, *, context: int, words: bool) -> Patch:
    """With `words`, each change is shown as `[-old-]{+new+}` among a few words, in place of context lines."""
    old, new = split_lines(before), split_lines(after)
    changes, is_coarse = align(old, new, _MAX_LINE_CELLS)
    if words:
        text, is_coarse_by_words = _word_hunks(old, new, changes)
        return Patch(text, *_counts(changes), is_coarse or is_coarse_by_words)
    hunks = _hunks(old, new, changes, context)
    return Patch("".join(_unified(hunks)), *_counts(changes), is_coarse, hunks)


def unified_hunks(old: list[str], new: list[str], changes: list[Change], context: int) -> str:
    return "".join(_unified(_hunks(old, new, changes, context)))


def count_changes(before: str, after: str) -> tuple[int, int]:
    """Lines added and lines removed. A last line has not changed because another now follows it."""
    old, new = (split_lines(text and text.removesuffix("\n") + "\n") for text in (before, after))
    return _counts(align(old, new, _MAX_LINE_CELLS)[0])


def split_lines(text: str) -> list[str]:
    """Only `\\n` ends a line, as in `patch`; `str.splitlines` knows eight more."""
    lines: list[str] = []
    for piece in re.finditer(rf"(?s).{{1,{_PIECE_CHARS}}}+[^\n]*+\n?", text):
        # Equal lines share one string, as a string's overhead is fifty times a short line.
        found, shared = re.findall(r"[^\n]*+\n|[^\n]+", piece[0]), dict[str, str]()
        lines += map(shared.setdefault, found, found)
    return lines


def _counts(changes: list[Change]) -> tuple[int, int]:
    return sum(c.new_end - c.new_start for c in changes), sum(c.end - c.start for c in changes)


def _header(span: Change) -> str:
    def extent(start: int, end: int) -> str:
        return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"

    return f"@@ -{extent(span.start, span.end)} +{extent(span.new_start, span.new_end)} @@\n"


def _hunks(old: list[str], new: list[str], changes: list[Change], context: int) -> list[Hunk]:
    hunks = []
    for group in group_changes(changes, 2 * context):
        first, last = group[0], group[-1]
        lead, trail = min(context, first.start), min(context, len(old) - last.end)
        span = Change(first.start - lead, last.end + trail, first.new_start - lead, last.new_end + trail)
        edits, position = [], span.start
        for start, end, new_start, new_end in group:
            edits.append(LineEdit(old[position:start], old[start:end], new[new_start:new_end]))
            position = end
        hunks.append(Hunk(span, [*edits, LineEdit(old[position : span.end], [], [])]))
    return hunks


def _unified(hunks: list[Hunk]) -> Iterator[str]:
    for span, edits in hunks:
        yield _header(span)
        for same, removed, added in edits:
            yield _signed(" ", same) + _signed("-", removed) + _signed("+", added)


def _signed(sign: str, lines: list[str]) -> str:
    if not lines:
        return ""
    return sign + sign.join(lines) + ("" if lines[-1].endswith("\n") else "\n\\ No newline at end of file\n")


def _word_hunks(old: list[str], new: list[str], changes: list[Change]) -> tuple[str, bool]:
    hunks, is_coarse, room = [], False, _MAX_WORDED_CHARS
    for change in changes:
        was, now = old[change.start : change.end], new[change.new_start : change.new_end]
        room -= sum(map(len, was + now)) + 200  # each hunk has a fixed cost too
        if room < 0:
            is_coarse |= bool(was and now)
            pairs = [Change(0, len(was), 0, 0), Change(0, 0, 0, len(now))]
        else:
            pairs = list(pair_passages(was, now))
        hunks.append(_header(change))
        for pair in pairs:
            before, after = "".join(was[pair.start : pair.end]), "".join(now[pair.new_start : pair.new_end])
            hunks.append(redline(before, after).removesuffix("\n") + "\n" if before != after else "")
    return "".join(hunks), is_coarse
