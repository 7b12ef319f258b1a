"""Changes of wording. Signs and brackets say all that colour does, and survive copying."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from pastweb.cli.people.screen import Screen
from pastweb.cli.people.styles import dim, joined, styled
from pastweb.report.wording import narrowing, near_edits
from pastweb.text import present
from pastweb.text.counting import counted
from pastweb.text.diff.changelog import describe_folded, describe_move, word_counts
from pastweb.text.diff.redline import runs
from pastweb.text.diff.wording import Folded, WordingChange

_NEARBY_CHARS = 70
_SHORTENED_CHARS = 280
_SECTIONS_NAMED = 4
_MARKS = {"removed": ("[-", "-]", "red", "strike"), "added": ("{+", "+}", "green", "bold")}


def size(changes: Sequence[WordingChange]) -> Text:
    return words_changed(*word_counts(changes))


def words_changed(added: int, removed: int, unit: str = "word") -> Text:
    if not (added or removed):
        return styled(f"the same {unit}s")
    more = styled(f"+{added:,}", style="green") if added else None
    fewer = styled(f"-{removed:,}", style="red") if removed else None
    return styled(joined([more, fewer], " "), f" {unit}" if added + removed == 1 else f" {unit}s")


def what_was_left_out(screen: Screen, folded: Folded) -> None:
    select, ignore = screen.asked.get("select"), screen.asked.get("ignore")
    way = "--format text without --ignore" if ignore else "--format text"
    screen.warn(*narrowing(select, ignore))
    screen.note(f"Differences not counted: {describe_folded(folded)}. {way} shows them" if folded else None)


def _marked(kind: str, words: str) -> Text:
    opening, closing, colour, emphasis = _MARKS[kind]
    core = words.strip(" ") or words
    before, _, after = words.partition(core)
    core = core if core.strip("\n") else "↵" * len(core)
    return styled(before, styled(opening, styled(core, style=emphasis), closing, style=colour), after)


def passage(screen: Screen, before: str, after: str, indent: str = "", max_chars: int | None = None) -> bool:
    """One passage as it changed. False if it was cut short."""
    lines = list(_lines(before, after))
    for sign, text in lines:
        if max_chars and len(text) > max_chars:
            text = styled(text[: max(text.plain.rfind(" ", 0, max_chars), max_chars - 20)], dim(" … (cut)"))
        margin = styled(indent, sign, " ")
        screen.say(text, lead=margin, rest=None if sign.plain == "~" else margin)
    return not max_chars or all(len(text) <= max_chars for _, text in lines)


def _lines(before: str, after: str) -> Iterator[tuple[Text, Text]]:
    found = runs(before, after)
    if any(run.kind == "same" for run in found):
        parts = (
            dim("…") if not run else run.text if run.kind == "same" else _marked(run.kind, run.text)
            for run in near_edits(found, _NEARBY_CHARS)
        )
        yield styled("~", style="cyan"), styled(*parts)
        return
    for kind, words, _ in found:
        sign, colour = ("-", "red") if kind == "removed" else ("+", "green")
        yield styled(sign, style=colour), styled(words.strip("\n"), style=colour)


def changes(screen: Screen, all_: Sequence[WordingChange], room: int, indent: str = "") -> bool:
    """Under their headings, in about `room` characters. False if some were cut short or left out."""
    lengths = [sum(len(text) for _, text in _lines(one.before, one.after)) for one in all_]
    each = None if sum(lengths) <= room else max(room // len(all_), _SHORTENED_CHARS)
    section, is_whole = "", True
    for number, (change, length) in enumerate(zip(all_, lengths, strict=True)):
        if each and room <= 0:
            screen.say(dim(_left_out(all_[number:])), lead=indent)
            return False
        room -= min(length, each or length) + len(change.section)
        is_new, section = change.section != section, change.section
        first_line = (change.before + change.after).partition("\n")[0]
        has_own_heading = change.kind in ("added", "removed") and first_line == section
        if is_new and not has_own_heading:
            screen.heading(section or "(top)", indent)
        if move := describe_move(change):
            screen.say(move, lead=styled(indent, "> ", style="cyan"))
        if change.kind != "moved":
            is_whole &= passage(screen, change.before, change.after, indent, each)
    return is_whole


def _left_out(rest: Sequence[WordingChange]) -> str:
    names = [present.shorten(name, 50) for name in dict.fromkeys(one.section for one in rest) if name]
    others = [counted(more, "other section")] if (more := len(names[_SECTIONS_NAMED:])) else []
    where = "; ".join([*names[:_SECTIONS_NAMED], *others])
    return f"… and {counted(len(rest), 'more change')}" + (where and f", in: {present.one_line(where)}")
