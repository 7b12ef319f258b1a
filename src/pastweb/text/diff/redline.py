"""Which passages became which, and their changed words: as values, or marked as `[-old-]{+new+}`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

from pastweb.text.diff.align import Change, align, group_changes, join_changes
from pastweb.text.fold import UNSPACED

_MAX_WORD_CELLS = 400_000_000
_CONTEXT_CHARS = 40
_MIN_SURVIVING = 0.5
"""Where less of two passages is shared, marks among their words cannot be followed."""
_SHORT_CHARS = 60
_MAX_BRIDGE_CHARS = 8
# `1,250.50` and `don't` are one word each.
_WORD = rf"[^\W{UNSPACED}]++(?:(?:['’]|[.,](?=\d))[^\W{UNSPACED}]++)*+|\w"
_TOKEN = rf"(?s){_WORD}|[^\S\n]+|."
_GAPS = " \t\n|"
_QUOTES = str.maketrans("‘’‚“”„«»", '\'\'\'"""""')


class Run(NamedTuple):
    kind: Literal["same", "removed", "added"]
    text: str
    later: str | None = None
    """The same words as the later passage writes them, where its spacing or quotes differ."""


def words_of(text: str) -> list[str]:
    return re.findall(_WORD, text.lower().replace("’", "'"))


def pair_passages(old: Sequence[str], new: Sequence[str]) -> Iterator[Change]:
    """A changed stretch, cut into passages that were reworded, split or joined, and those between them."""
    pairs = _pairs_sharing_words(old, new) if old and new and len(old) + len(new) > 2 else []
    i = j = 0
    for pair in (*pairs, Change(len(old), len(old), len(new), len(new))):
        if pair.start - i == pair.new_start - j == 1:
            yield Change(i, i + 1, j, j + 1)
        else:
            yield from (Change(n, n + 1, j, j) for n in range(i, pair.start))
            yield from (Change(pair.start, pair.start, n, n + 1) for n in range(j, pair.new_start))
        if pair.start < pair.end:
            yield pair
        i, j = pair.end, pair.new_end


def _pairs_sharing_words(old: Sequence[str], new: Sequence[str]) -> list[Change]:
    old_words, new_words = [list(map(words_of, side)) for side in (old, new)]
    old_at, new_at = ([n for n, words in enumerate(side) for _ in words] for side in (old_words, new_words))
    flat = [[word for words in side for word in words] for side in (old_words, new_words)]
    shared: Counter[tuple[int, int]] = Counter()
    i = j = 0
    for change in (*align(flat[0], flat[1], _MAX_WORD_CELLS)[0], Change(len(old_at), 0, len(new_at), 0)):
        run = Counter(zip(old_at[i : change.start], new_at[j : change.new_start], strict=True))
        # Any two texts share a `the` here and an `of` there.
        shared.update(
            {(a, b): n for (a, b), n in run.items() if n > 1 or len(old_words[a]) + len(new_words[b]) <= 8}
        )
        i, j = change.end, change.new_end
    pairs: list[Change] = []
    for (a, b), count in shared.items():
        if count < _MIN_SURVIVING * min(len(old_words[a]), len(new_words[b])):
            continue
        is_joined = pairs and (a < pairs[-1].end or b < pairs[-1].new_end)
        start, _, new_start, _ = pairs.pop() if is_joined else (a, 0, b, 0)
        pairs.append(Change(start, a + 1, new_start, b + 1))
    return pairs


def runs(before: str, after: str) -> list[Run]:
    """Both passages whole, as one. Unlike marks in a text, these cannot be faked by a page's own words."""
    found, position, new_position = list[Run](), 0, 0
    edits = _followable_edits(before, after) or [Change(0, len(before), 0, len(after))]
    for edit in (*edits, Change(len(before), len(before), len(after), len(after))):
        same, later = before[position : edit.start], after[new_position : edit.new_start]
        found += (
            Run("same", same, None if later == same else later),
            Run("removed", before[edit.start : edit.end]),
            Run("added", after[edit.new_start : edit.new_end]),
        )
        position, new_position = edit.end, edit.new_end
    return [run for run in found if run.text or run.later]


def redline(before: str, after: str) -> str:
    """Each change among a few words of its line."""
    if not (edits := _followable_edits(before, after)):
        sides = (_marked("[-", before, "-]"), _marked("{+", after, "+}"))
        return "\n".join(side.removesuffix("\n") for side in sides if side)
    return "\n".join(_among_words(before, after, group) for group in group_changes(edits, 2 * _CONTEXT_CHARS))


def _followable_edits(before: str, after: str) -> list[Change]:
    """None where the passages have so little in common that each is better shown whole."""
    edits = _edits(before, after) if before and after else []
    kept = len(before) - sum(edit.end - edit.start for edit in edits)
    shorter = min(len(before), len(after))
    return [] if shorter > _SHORT_CHARS and kept < _MIN_SURVIVING * shorter else edits


def _edits(before: str, after: str) -> list[Change]:
    """Changes of whole words, by character position. Those that only a short word or two part are one.

    Spacing, the walls of cells and the style of quotes are marked only where nothing else differs.
    """
    old, new = re.findall(_TOKEN, before), re.findall(_TOKEN, after)
    old_at, new_at = ([0, *accumulate(map(len, side))] for side in (old, new))
    plain_old, plain_new = (
        [token.translate(_QUOTES) if token.strip(_GAPS) else " " for token in side] for side in (old, new)
    )
    changes = [
        change
        for change in align(plain_old, plain_new, _MAX_WORD_CELLS)[0]
        if "".join(
            plain_old[change.start : change.end] + plain_new[change.new_start : change.new_end]
        ).strip()
    ]
    edits = [
        Change(old_at[change.start], old_at[change.end], new_at[change.new_start], new_at[change.new_end])
        for change in changes or align(old, new, _MAX_WORD_CELLS)[0]
    ]
    return join_changes(edits, _MAX_BRIDGE_CHARS)


def _among_words(before: str, after: str, group: list[Change]) -> str:
    position = group[0].start
    parts = [_nearby(before[max(0, position - _CONTEXT_CHARS - 1) : position][::-1])[::-1]]
    for edit in group:
        removed, added = before[edit.start : edit.end], after[edit.new_start : edit.new_end]
        parts += (
            before[position : edit.start].replace("\n", " "),
            _marked("[-", removed, "-]"),
            _marked("{+", added, "+}"),
        )
        position = edit.end
    parts.append(_nearby(before[position : position + _CONTEXT_CHARS + 1]))
    return "".join(parts)


def _nearby(text: str) -> str:
    """The rest of the line, or its first few words and an ellipsis."""
    line = text.partition("\n")[0]
    return line if len(line) <= _CONTEXT_CHARS else (line.rpartition(" ")[0] or line) + "…"


def _marked(opening: str, text: str, closing: str) -> str:
    """Each line has its own marks, so that it reads alone. A lone line break is shown as `↵`."""
    if text and not text.strip("\n"):
        return opening + "↵" * len(text) + closing
    return "\n".join(line and opening + line + closing for line in text.split("\n"))
