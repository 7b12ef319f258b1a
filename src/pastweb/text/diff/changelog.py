"""Changes of wording as people read them: redlines under headings, or a summary if there is no room."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from pastweb.text.diff.redline import redline, runs, words_of
from pastweb.text.diff.wording import Folded, WordingChange
from pastweb.text.present import one_line, shorten

_MIN_REDLINE_CHARS = 140
_SECTIONS_OF_A_REWRITE = 5
_HEADING_CHARS = 60
_FOLDED = {
    "surroundings": "in menus, footers, banners or counters",
    "form": "of form alone",
    "renumbered": "of numbering",
    "reordered": "of order within a section",
    "ignored": "in what was to be ignored",
}
_REMEMBERED = 1_000
_MIN_CHANGE_CHARS = 8
_redline = lru_cache(maxsize=_REMEMBERED)(redline)  # fitting tries several sizes


def describe_folded(folded: Folded) -> str:
    return ", ".join(
        f"{count} {words}" for name, words in _FOLDED.items() if (count := getattr(folded, name))
    )


def redlines(changes: Sequence[WordingChange], max_chars: int | None = None) -> str:
    """`max_chars` is for each change. One that is cut says how many words it has in all."""
    lines = []
    for section, group in groupby(changes, key=lambda change: change.section):
        lines += [f"§ {shorten(one_line(section), _HEADING_CHARS if max_chars else 500)}"] if section else []
        for change in group:
            text = "\n".join(f"  {one_line(line)}" for line in _lines(change))
            is_cut = max_chars is not None and len(text) > max_chars
            lines.append(
                f"{_closed(shorten(text, (max_chars or 0) - 22))} ({size_of([change])})" if is_cut else text
            )
    return "\n".join(lines)


def fitted(changes: Sequence[WordingChange], max_chars: int) -> tuple[str, bool]:
    """The changes as fully as will fit, and whether that is all of them."""
    may_fit = len(changes) * _MIN_CHANGE_CHARS <= max_chars
    if may_fit and len(whole := redlines(changes)) <= max_chars:
        return whole, True
    each = max_chars if may_fit else 0
    while each >= _MIN_REDLINE_CHARS:
        if len(cut := redlines(changes, each)) <= max_chars:
            return cut, False
        each = each * 3 // 4
    if len({change.section for change in changes}) >= _SECTIONS_OF_A_REWRITE:
        return _by_section(changes, max_chars), False
    largest = sorted(changes, key=lambda change: -len(change.before + change.after))
    shown = largest[: max(max_chars // (_MIN_REDLINE_CHARS + _HEADING_CHARS), 1)]
    rest = [f"  and {count} more change(s)"] if (count := len(changes) - len(shown)) else []
    return "\n".join([redlines([one for one in changes if one in shown], _MIN_REDLINE_CHARS), *rest]), False


def describe_move(change: WordingChange) -> str | None:
    """What a redline cannot show. One of the kind `moved` has no redline beside this."""
    if change.is_renumbering:
        pairs = [
            f"{old or 'none'} → {new or 'none'}"
            for old, new in zip(change.before.split("\n"), change.after.split("\n"), strict=True)
        ]
        return f"renumbered: {', '.join(pairs[:3])}" + (f" and {len(pairs) - 3} more" if pairs[3:] else "")
    if change.kind == "moved" or change.moved_from:
        origin = f" from § {shorten(change.moved_from, _HEADING_CHARS)}" if change.moved_from else ""
        return f"moved here{origin}: {shorten(' '.join(change.after.split()), _HEADING_CHARS)}"
    return None


def _lines(change: WordingChange) -> Iterator[str]:
    if move := describe_move(change):
        yield move
    if change.kind != "moved":
        yield from filter(str.strip, _redline(change.before, change.after).split("\n"))


def _closed(cut: str) -> str:
    """With the mark that the cut left open."""
    for opening, closing in (("[-", "-]"), ("{+", "+}")):
        if cut.rfind(opening) > cut.rfind(closing):
            return cut + closing
    return cut


def word_counts(changes: Sequence[WordingChange]) -> tuple[int, int]:
    """Words added and words removed, as a reader would count them in the redline."""
    counts = [_marked_words(one.before, one.after) for one in changes if one.kind != "moved"]
    return sum(added for added, _ in counts), sum(removed for _, removed in counts)


@lru_cache(maxsize=_REMEMBERED)
def _marked_words(before: str, after: str) -> tuple[int, int]:
    counts = Counter[str]()
    for run in runs(before, after):
        counts[run.kind] += len(words_of(run.text))
    return counts["added"], counts["removed"]


def size_of(changes: Sequence[WordingChange]) -> str:
    return "+{} -{} words".format(*word_counts(changes))


def _by_section(changes: Sequence[WordingChange], max_chars: int) -> str:
    """The most changed sections that will fit, in the order of the page."""
    sections: dict[str, list[WordingChange]] = {}
    for change in changes:
        sections.setdefault(change.section, []).append(change)
    opening = f"  {len(changes)} changes in {len(sections)} sections, most in these:"
    lines, room = dict[str, str](), max_chars - len(opening)
    for name in sorted(sections, key=lambda name: -sum(word_counts(sections[name]))):
        line = f"§ {shorten(one_line(name), _HEADING_CHARS) or '(top)'}: {size_of(sections[name])}"
        if (room := room - len(line) - 1) >= 0 or not lines:
            lines[name] = line
    return "\n".join([opening, *(lines[name] for name in sections if name in lines)])
