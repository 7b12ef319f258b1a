"""What may truthfully be said to have changed between two documents."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import InvalidArgument
from pastweb.model import urls
from pastweb.model.document import Document
from pastweb.text import present
from pastweb.text.converted import speller
from pastweb.text.diff.align import align
from pastweb.text.diff.blocks import blocks_of, check_selector
from pastweb.text.diff.changelog import redlines
from pastweb.text.diff.patch import Patch, count_changes, make_patch
from pastweb.text.diff.redline import words_of
from pastweb.text.diff.wording import Block, Differences, Folded, Sorter, WordingChange, compare_blocks
from pastweb.text.find import Finding, compile_pattern, look_for
from pastweb.text.render import Format, render

_MAX_CELLS = 100_000_000
_LINES_THAT_ANCHOR = 3
_IGNORE_TIMEOUT_S = 1
_PLAIN_TEXT = (("Content-Type", "text/plain; charset=utf-8"),)


class Rules:
    """What counts as a change: with format=article the page's own wording, else all of that format."""

    def __init__(self, format: Format, select: str = "", ignore: str = "") -> None:
        self.format, self.select, self.ignore = format, select, ignore
        self.whole_format: Format = "text" if format == "article" else format
        self._ignored = compile_pattern(ignore, "ignore") if ignore else None
        self._sorter = Sorter(folds=format == "article", without_ignored=self.without_ignored)
        if select and self.whole_format != "text":
            raise InvalidArgument.expected("format", "text or article, with select", format)
        if select:
            check_selector(select)

    def blocks(self, document: Document) -> list[Block]:
        blocks = blocks_of(document, self.whole_format, self.select)
        return blocks if self.format == "article" else [Block(block.text, block.section) for block in blocks]

    def whole_text(self, document: Document) -> str | None:
        """What `select` and `ignore` leave of it, unless some of that may be out of reach."""
        rendering = render(document, self.whole_format)
        if not rendering.is_readable or document.partial or not document.body:
            return None
        if not (self.select or self.ignore):
            return rendering.text
        lines = [self.without_ignored(block.text) for block in self.blocks(document)]
        return "\n".join(lines) if lines else None

    def look_for(self, document: Document, phrase: str) -> Finding:
        if self.select or self.ignore:
            if (text := self.whole_text(document)) is None:
                return Finding("unknown", "unreadable")
            document = replace(document, headers=_PLAIN_TEXT, body=text.encode())
        return look_for(document, self.whole_format, phrase)

    def without_ignored(self, text: str) -> str:
        try:
            return self._ignored.sub("", text, timeout=_IGNORE_TIMEOUT_S) if self._ignored else text
        except TimeoutError as error:
            raise InvalidArgument.expected(
                "ignore", "a pattern that takes under a second", self.ignore
            ) from error

    def compare(self, old: Sequence[Block], new: Sequence[Block]) -> Differences:
        return compare_blocks(old, new, self._sorter)


class Comparison(Struct, frozen=True, kw_only=True):
    is_different: bool | None
    """None where it cannot be said: one capture twice, or no change seen in what is not the whole page."""
    texts: tuple[str, str] = ("", "")
    """What was compared, made equal wherever a difference is folded."""
    changes: list[WordingChange] = []
    """Only with format=article, a selector, a section or something to ignore."""
    folded: Folded = Folded()
    around: list[WordingChange] = []
    """With `as_passages`, the lines that left the surroundings and those that came, in no section."""
    is_partial: bool = False
    is_one_capture: bool = False
    notes: list[str] = []

    def patch(self, context: int, words: bool) -> Patch:
        if words and self.changes:
            return Patch(_ended(redlines(self.changes)), *count_changes(*self.texts))
        return make_patch(*self.texts, context=context, words=words)


def compare_documents(
    before: Document,
    after: Document,
    rules: Rules,
    *,
    section: str = "",
    is_flawed: bool = False,
    as_passages: bool = False,
) -> Comparison:
    """`is_flawed` says that neither is the page itself. `as_passages` gives `changes` in any format."""
    # An imported file may claim any snapshot URL.
    if before.capture.snapshot == after.capture.snapshot and before.body == after.body:
        return Comparison(is_different=None, is_one_capture=True)
    old, new = render(before, rules.whole_format), render(after, rules.whole_format)
    notes = [*(f"before: {note}" for note in old.notes), *(f"after: {note}" for note in new.notes)]
    notes += _cautions(before, after)
    is_partial = bool(before.partial or after.partial)
    out_of_reach = [one for one in (old, new) if not one.is_readable]
    is_filled_from_elsewhere = any(one.text or one.is_script_shell for one in out_of_reach)
    if_none_seen = None if is_flawed or is_partial or is_filled_from_elsewhere else False
    if any(not one.text or one.is_script_shell for one in out_of_reach):
        if is_partial:
            verdict, is_different = "cannot be compared", None
        elif before.body == after.body:
            verdict, is_different = "are identical", if_none_seen
        else:
            verdict, is_different = "differ", None if is_filled_from_elsewhere else True
        notes.append(f"no text to compare; the bytes {verdict}")
        return Comparison(is_different=is_different, is_partial=is_partial, notes=notes)
    around = list[WordingChange]()
    spell_old, spell_new = speller(old, new), speller(new, old)
    if rules.format == "article" or rules.select or rules.ignore or section or as_passages:
        was = [replace(block, text=spell_old(block.text)) for block in rules.blocks(before)]
        now = [replace(block, text=spell_new(block.text)) for block in rules.blocks(after)]
        if rules.select and not (was and now):
            sides = " or ".join(name for name, found in (("before", was), ("after", now)) if not found)
            notes.append(f"select matches no text {sides}, so nothing can be said about change")
            return Comparison(is_different=None, notes=notes)
        if is_partial:
            ends = _ends_before_cut([one.text for one in was], [one.text for one in now], before, after)
            was, now = was[: ends[0]], now[: ends[1]]
        found = rules.compare(was, now)
        found = _in_section(found, section, [*was, *now]) if section else found
        around = _around(was, now, rules) if as_passages else []
    else:
        texts = _whole_texts(spell_old(old.text), spell_new(new.text), before, after, rules.format)
        found = Differences([], Folded(), *texts)
    if rules.format == "text" and found.before == found.after and before.body != after.body:
        notes += _hiding_notes(before, after)
    has_new_status = len({before.capture.status, after.capture.status} - {None}) == 2
    return Comparison(
        is_different=True if found.changes or found.before != found.after or has_new_status else if_none_seen,
        texts=(found.before, found.after),
        changes=found.changes,
        folded=found.folded,
        around=around,
        is_partial=is_partial,
        notes=notes,
    )


def _hiding_notes(before: Document, after: Document) -> list[str]:
    was, now = (
        {one.text for one in blocks_of(side) if one.is_hidden and not one.is_around}
        for side in (before, after)
    )
    count = len(was ^ now)
    return [f"{count} passage(s) became hidden or shown; the article format names them"] if count else []


def _whole_texts(old: str, new: str, before: Document, after: Document, format: Format) -> tuple[str, str]:
    if before.partial or after.partial:
        was, now = old.split("\n"), new.split("\n")
        ends = _ends_before_cut(was, now, before, after)
        return _ended("\n".join(was[: ends[0]])), _ended("\n".join(now[: ends[1]]))
    # Without a last line break, a line added at the end would show the one before it as changed.
    return (old, new) if format == "raw" else (_ended(old), _ended(new))


def _around(old: list[Block], new: list[Block], rules: Rules) -> list[WordingChange]:
    was, now = (Counter(rules.without_ignored(block.text) for block in side) for side in (old, new))
    marked = [Counter(block.text for block in side if block.is_around) for side in (old, new)]
    gone, come = ("\n".join(lines.elements()) for lines in (marked[0] & (was - now), marked[1] & (now - was)))
    return [WordingChange("reworded", "", gone, come)] if gone or come else []


def _in_section(found: Differences, section: str, blocks: list[Block]) -> Differences:
    """The changes under each heading that has these words."""
    wanted = " ".join(words_of(section))
    headings = {name for name in {block.section for block in blocks} if wanted in " ".join(words_of(name))}
    if section == "(top)":
        headings = {""}
    if not headings:
        changed = ", ".join(
            present.quoted(name) for name in dict.fromkeys(one.section for one in found.changes) if name
        )
        raise InvalidArgument.expected(
            "section",
            f"a heading of the page; changed are: {present.shorten(changed, 600) or 'none'}",
            section,
        )
    changes = [one for one in found.changes if one.section in headings or one.moved_from in headings]
    before = "".join(_ended(one.before) for one in changes)
    return Differences(changes, found.folded, before, "".join(_ended(one.after) for one in changes))


def _ended(text: str) -> str:
    return text if not text or text.endswith("\n") else text + "\n"


def _cautions(before: Document, after: Document) -> list[str]:
    cautions = [
        f"{side} is partial ({document.partial}); what follows the cut was not compared, and is unknown"
        for side, document in (("before", before), ("after", after))
        if document.partial
    ]
    if before.is_rendering or after.is_rendering:
        cautions.append("this compares a rendering, not the bytes that the site sent")
    old, new = ({urls.page_key(one.entrance.url), urls.page_key(one.capture.url)} for one in (before, after))
    if not old & new:
        cautions.append(f"these are two different pages: {before.capture.url} and {after.capture.url}")
    if before.capture.time > after.capture.time:
        cautions.append("the capture served for before is the later of the two")
    return cautions


def _ends_before_cut(old: list[str], new: list[str], before: Document, after: Document) -> tuple[int, int]:
    """How far both can be lined up: what follows a cut is missing, not removed."""
    old, new = old[: -1 if before.partial else None], new[: -1 if after.partial else None]
    old_end, new_end = len(old), len(new)
    for change in reversed(align(old, new, _MAX_CELLS)[0]):
        # A line or two that match after a change may only be lines that the page repeats.
        if old_end - change.end >= _LINES_THAT_ANCHOR:
            break
        old_end, new_end = change.start, change.new_start
    return old_end, new_end
