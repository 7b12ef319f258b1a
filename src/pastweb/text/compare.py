"""What changed between two texts, as a patch."""

import re
from collections.abc import Iterator

from msgspec import Struct

from pastweb.text.align import Change, align

_MAX_LINE_CELLS = 500_000_000
_MAX_WORD_CELLS = 25_000_000
_MAX_WORDED_CHARS = 8_000_000
_WORD_CONTEXT_CHARS = 40
_PIECE_CHARS = 500_000

# Scripts written without spaces are compared by character; `1,250.50` and `don't` are one word each.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"(?s)[^\W{_UNSPACED}]++(?:[.,'’][^\W{_UNSPACED}]++)*+|[^\S\n]+|."


class Patch(Struct, frozen=True):
    text: str
    """Unified hunks without a file header. Empty when the texts are equal."""
    added: int
    removed: int
    """Both count lines, also in a patch by words."""
    is_coarse: bool
    """The texts were too large to compare exactly, so some of what is shown as changed may not be."""


def compare(before: str, after: str, *, context: int, words: bool) -> Patch:
    """With `words`, each change is shown as `[-old-]{+new+}` among a few words, in place of context lines."""
    old, new = _lines(before), _lines(after)
    changes, is_coarse = align(old, new, _MAX_LINE_CELLS)
    if words:
        text, is_coarse_by_words = _word_hunks(old, new, changes)
        is_coarse |= is_coarse_by_words
    else:
        text = "".join(
            line for group in _groups(changes, 2 * context) for line in _hunk(old, new, group, context)
        )
    return Patch(text, *_counts(changes), is_coarse)


def count_changes(before: str, after: str) -> tuple[int, int]:
    """Lines added and lines removed. A last line has not changed because another now follows it."""
    old, new = (_lines(text and text.removesuffix("\n") + "\n") for text in (before, after))
    return _counts(align(old, new, _MAX_LINE_CELLS)[0])


def _lines(text: str) -> list[str]:
    """Only `\\n` ends a line, as in `patch`; `str.splitlines` knows eight more."""
    lines: list[str] = []
    for piece in re.finditer(rf"(?s).{{1,{_PIECE_CHARS}}}+[^\n]*+\n?", text):
        # Equal lines share one string, as a string's overhead is fifty times a short line.
        found, shared = re.findall(r"[^\n]*+\n|[^\n]+", piece[0]), dict[str, str]()
        lines += map(shared.setdefault, found, found)
    return lines


def _counts(changes: list[Change]) -> tuple[int, int]:
    return sum(c.new_end - c.new_start for c in changes), sum(c.end - c.start for c in changes)


def _groups(changes: list[Change], max_gap: int) -> list[list[Change]]:
    groups: list[list[Change]] = []
    for change in changes:
        if groups and change.start - groups[-1][-1].end <= max_gap:
            groups[-1].append(change)
        else:
            groups.append([change])
    return groups


def _header(span: Change) -> str:
    def extent(start: int, end: int) -> str:
        return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"

    return f"@@ -{extent(span.start, span.end)} +{extent(span.new_start, span.new_end)} @@\n"


def _hunk(old: list[str], new: list[str], group: list[Change], context: int) -> Iterator[str]:
    first, last = group[0], group[-1]
    lead, trail = min(context, first.start), min(context, len(old) - last.end)
    position = first.start - lead
    yield _header(Change(position, last.end + trail, first.new_start - lead, last.new_end + trail))
    for change in group:
        yield _signed(" ", old[position : change.start])
        yield _signed("-", old[change.start : change.end])
        yield _signed("+", new[change.new_start : change.new_end])
        position = change.end
    yield _signed(" ", old[position : position + trail])


def _signed(sign: str, lines: list[str]) -> str:
    if not lines:
        return ""
    return sign + sign.join(lines) + ("" if lines[-1].endswith("\n") else "\n\\ No newline at end of file\n")


def _word_hunks(old: list[str], new: list[str], changes: list[Change]) -> tuple[str, bool]:
    hunks, is_coarse, room = [], False, _MAX_WORDED_CHARS
    for change in changes:
        before, after = (
            "".join(old[change.start : change.end]),
            "".join(new[change.new_start : change.new_end]),
        )
        room -= len(before) + len(after) + 200  # each hunk has a fixed cost too
        if room < 0 or not (before and after):
            edits, is_rough = [Change(0, len(before), 0, len(after))], bool(before and after)
        else:
            edits, is_rough = _word_edits(before, after)
        is_coarse |= is_rough
        hunks.append(_header(change))
        hunks += (_worded(before, after, group) for group in _groups(edits, 2 * _WORD_CONTEXT_CHARS))
    return "".join(hunks), is_coarse


def _word_edits(before: str, after: str) -> tuple[list[Change], bool]:
    """Changes of whole words, by character position. Those that only a space parts are one change."""
    old, new = re.findall(_WORD, before), re.findall(_WORD, after)
    changes, is_coarse = align(old, new, _MAX_WORD_CELLS)
    edits: list[Change] = []
    word = end = new_end = 0
    for change in changes:
        kept = "".join(old[word : change.start])
        start, new_start = end + len(kept), new_end + len(kept)
        end = start + sum(map(len, old[change.start : change.end]))
        new_end = new_start + sum(map(len, new[change.new_start : change.new_end]))
        if edits and kept == " ":
            start, _, new_start, _ = edits.pop()
        edits.append(Change(start, end, new_start, new_end))
        word = change.end
    return edits, is_coarse


def _worded(before: str, after: str, group: list[Change]) -> str:
    position = group[0].start
    parts = [_nearby(before[max(0, position - _WORD_CONTEXT_CHARS - 1) : position][::-1])[::-1]]
    for edit in group:
        removed, added = before[edit.start : edit.end], after[edit.new_start : edit.new_end]
        parts += before[position : edit.start], _marked("[-", removed, "-]"), _marked("{+", added, "+}")
        position = edit.end
    parts.append(_nearby(before[position : position + _WORD_CONTEXT_CHARS + 1]))
    return "".join(parts).removesuffix("\n") + "\n"


def _nearby(text: str) -> str:
    """The rest of the line, or its first few words and an ellipsis."""
    line = text.partition("\n")[0]
    return line if len(line) <= _WORD_CONTEXT_CHARS else (line.rpartition(" ")[0] or line) + "…"


def _marked(opening: str, text: str, closing: str) -> str:
    """Each line has its own marks, so that it reads alone. A lone line break is shown as `↵`."""
    if text and not text.strip("\n"):
        return opening + "↵" * len(text) + closing
    return "\n".join(line and opening + line + closing for line in text.split("\n"))
