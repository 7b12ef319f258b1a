"""The one comparison: align all the blocks of two captures, and only then sort each difference.

Whatever no rule folds away counts as wording: a reader can skip a needless line, but cannot see a hidden one.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Literal, NamedTuple

from msgspec import Struct

from pastweb.text.diff.align import Change, align
from pastweb.text.diff.redline import pair_passages, words_of
from pastweb.text.fold import UNSPACED

_MAX_BLOCK_CELLS = 500_000_000
_MAX_EDITED_MOVES = 200
_MIN_MOVE_SIMILARITY = 0.6
_SHORT_CHARS = 80
_VALUE_CHARS = 16
_KEYS_REMEMBERED = 30_000
_MAX_REMEMBERED_CHARS = 2_000
"""One line of a page's source can be the whole page."""

# `4.2 Fees` is numbered, and `4.2 million` and `4.2 GB` are not.
_NUMBERING = re.compile(
    r"(?:(?:\(?(?:\d{1,3}(?:\.\d{1,3})*|[a-zA-Z]|[ivx]{2,5})[.)]|[•·▪◦*])(?:\s+|$)"
    r"|\d{1,2}(?:\.[12]?\d)+\s+(?=[“\"]?[A-Z][a-z]))*"
)
_STYLES = dict.fromkeys("‐‑–—", "-") | {"’": "'"} | dict.fromkeys('"‘‚“”„«»', "")
# These are slow to compile, so that waits for their first use.
_LETTER = rf"[^\W{UNSPACED}]"
_OUTSIDE_WORDS = rf"'(?:(?<!{_LETTER}')|(?!{_LETTER}))"
_PARTING_NO_WORDS = rf" (?:(?<!{_LETTER} )|(?!{_LETTER}))"
_HYPHEN = re.compile(r"(?<=[^\W\d])-\s*(?=[^\W\d])")
_UNIT = re.compile(r"\d ?([kKmMGT](?:[bB]|[WVA]h?))\b")
_TICKING = re.compile(
    r"\b(?:about |over )?(?:\d+|an?) ?(?:sec|second|min|minute|hour|day|week|month|year|[smhdwy])s? ago\b"
    r"|\b(?:yesterday|just now|(?:il y a|vor|hace) \d+ \w+)\b"
    r"|(?:^|(?<=[|·•] ))\d[\d,.]*[km]? ?(?:view|comment|like|share|follower|visitor)s?(?= *(?:$|[|·•]))"
    r"|(?:(?<=comments)|(?<=replies)) ?\(\d[\d,]*\)"
    r"|(?<!\| )\b\d\d:(?![03]0:00)\d\d:\d\d\b|\b(?:id|request|trace)\W+[\da-f]{16,}\b"
    r"|(?:©|\(c\)|copyright)\W*(?:(?:19|20)\d\d\W*)+",
    re.IGNORECASE,
)
"""What changes as time passes, without anyone writing: relative dates, counters, clocks, request ids."""

_Edit = Literal["added", "removed", "reworded", "moved"]


class Block(Struct, frozen=True, array_like=True, gc=False):
    """A paragraph, heading, list item or table row."""

    text: str
    section: str = ""
    """The nearest heading above it, or its own text if it is one."""
    is_around: bool = False
    """It belongs to the page's surroundings: a menu, footer, banner, notice or teaser."""
    is_printed: bool = False
    """A line of a PDF, where a hyphen comes and goes with the place at which the line breaks."""
    is_hidden: bool = False
    """Prose that the markup takes out of sight, perhaps only until a tab is opened."""


class WordingChange(Struct, frozen=True):
    kind: _Edit
    section: str
    before: str
    after: str
    """Both are whole passages. One is empty where the other was added or removed."""
    moved_from: str | None = None
    """The section that it stood in, where that was another."""
    is_renumbering: bool = False
    """`before` and `after` are then the numbers alone, one a line."""


class Folded(Struct, frozen=True):
    """How many differences of each kind are no change of the page's wording."""

    surroundings: int = 0
    form: int = 0
    renumbered: int = 0
    reordered: int = 0
    ignored: int = 0

    def __add__(self, other: "Folded") -> "Folded":
        return Folded(*(getattr(self, name) + getattr(other, name) for name in self.__struct_fields__))

    def __bool__(self) -> bool:
        return self != Folded()


class Differences(Struct, frozen=True):
    changes: list[WordingChange]
    """In the order of the page. Empty unless its wording changed, or something went under another heading."""
    folded: Folded
    before: str
    after: str
    """The page's own text on each side, made equal wherever a difference is folded."""


_Folding = Literal["same", "surroundings", "form", "renumbered", "ignored"]
_Kind = _Edit | _Folding | Literal["left"]


class _Step(NamedTuple):
    """Blocks of the old page, and those of the new that they became."""

    kind: _Kind
    """`left` marks the place that a moved block has left."""
    old: Sequence[Block]
    new: Sequence[Block]
    shift: int = 0
    """How many places a block has moved."""


class Sorter:
    """Says of what kind a difference is. Unless it `folds`, every one but of spacing is a change."""

    def __init__(self, *, folds: bool = True, without_ignored: Callable[[str], str] = str) -> None:
        self.folds, self._without_ignored = folds, without_ignored
        self._known_key = lru_cache(_KEYS_REMEMBERED)(self._key)  # captures share most of their blocks

    def key(self, text: str) -> str:
        """Equal for blocks that differ in form at most."""
        return self._known_key(text) if len(text) <= _MAX_REMEMBERED_CHARS else self._key(text)

    def _key(self, text: str) -> str:
        text = self._without_ignored(text)
        if not self.folds:
            return "".join(text.split())
        return _without_form(text[len(_numbering(text)) :]).rstrip(".:;")

    def step(self, old: Sequence[Block], new: Sequence[Block]) -> _Step:
        edit: _Edit = "reworded" if old and new else "added" if new else "removed"
        return _Step(self._folded_as(old, new) or edit, old, new)

    def _folded_as(self, old: Sequence[Block], new: Sequence[Block]) -> _Folding | None:
        if all(block.is_around for block in (*old, *new)):
            return "surroundings"
        before, after = _joined(old), _joined(new)
        if before.split() == after.split():
            return "form" if self.folds else "same"
        texts = [" ".join(self._without_ignored(block.text) for block in side) for side in (old, new)]
        if texts[0].split() == texts[1].split():
            return "ignored"
        if not self.folds:
            return None
        keys = [" ".join(self.key(block.text) for block in side) for side in (old, new)]
        if all(block.is_printed for block in (*old, *new)):  # `(2)` may open a line only by chance
            keys = [_HYPHEN.sub("", text) for text in texts]
        if len(old) != len(new) or not all("|" in key for key in keys):  # cells have become paragraphs
            keys = [re.sub(r"\||[.:;](?!\d)", " ", key) for key in keys]
        if _without_form(keys[0]) == _without_form(keys[1]) and not _changes_a_capital(before, after):
            return "form" if _numbering(before).split() == _numbering(after).split() else "renumbered"
        is_short = max(len(before), len(after)) <= _SHORT_CHARS
        return "surroundings" if is_short and _TICKING.sub("", before) == _TICKING.sub("", after) else None


def compare_blocks(old: Sequence[Block], new: Sequence[Block], sorter: Sorter | None = None) -> Differences:
    sorter = sorter or Sorter()
    steps = _with_edited_numbers(list(_steps(old, new, sorter)))
    changes = _with_edited_moves(list(_changes(steps)))
    folded = Counter[str](step.kind for step in steps if step.kind in Folded.__struct_fields__)
    is_reranked = any(step.kind == "moved" and _has_new_number(step) for step in steps)
    if sorter.folds and all(map(_is_reordering, changes)) and not is_reranked:
        own = _joined([block for block in new if not block.is_around], end="\n")
        return Differences([], Folded(**folded, reordered=len(changes)), own, own)
    if renumbered := [step for step in steps if step.kind == "renumbered"]:
        changes.append(_renumbering(renumbered))
    return Differences(changes, Folded(**folded), *_own_texts(steps))


def _own_texts(steps: list[_Step]) -> tuple[str, str]:
    before: list[Block] = []
    after: list[Block] = []
    for kind, was, now, _ in steps:
        if kind not in ("added", "removed", "reworded", "moved", "left"):
            was = now = [block for block in now if not block.is_around]
        before += () if kind == "moved" else was
        after += now
    return _joined(before, end="\n"), _joined(after, end="\n")


def _is_reordering(change: WordingChange) -> bool:
    """Paragraphs and sections mean the same in any order. A name below `Chair` or `Treasurer` does not."""
    stands_alone = "\n" in change.after or change.after == change.section or len(change.after) > _SHORT_CHARS
    return change.kind == "moved" and change.moved_from is None and stands_alone


def _has_new_number(step: _Step) -> bool:
    """It had one before too, unlike an item of a list that has only now been numbered."""
    was, now = (words_of(_numbering(side[0].text)) if side else [] for side in (step.old, step.new))
    return bool(was and now and was != now)


def _with_edited_numbers(steps: list[_Step]) -> list[_Step]:
    """Numbers shift together, when something comes, goes or moves. `12. März` to `13. März` is an edit."""
    shifted = [step for step in steps if step.kind == "renumbered" and _has_new_number(step)]
    if len(shifted) > (1 if any(step.kind in ("added", "removed", "moved") for step in steps) else 2):
        return steps
    edited = set(map(id, shifted))
    return [step._replace(kind="reworded") if id(step) in edited else step for step in steps]


def _steps(old: Sequence[Block], new: Sequence[Block], sorter: Sorter) -> Iterator[_Step]:
    old_keys, new_keys = ([sorter.key(block.text) for block in side] for side in (old, new))
    gaps = align(old_keys, new_keys, _MAX_BLOCK_CELLS)[0]
    origins = _moves(new, old_keys, new_keys, gaps)
    moved_away = set(origins.values())
    i = j = 0
    for gap in (*gaps, Change(len(old), len(old), len(new), len(new))):
        yield from _steps_of_matched(old[i : gap.start], new[j : gap.new_start], sorter)
        i, j = gap.end, gap.new_end
        went, came = range(gap.start, i), range(gap.new_start, j)
        yield from (_Step("left", [old[n]], ()) for n in went if n in moved_away and not old[n].is_around)
        gone, come = [old[n] for n in went if n not in moved_away], [new[n] for n in came if n not in origins]
        yield from _steps_of_gap(gone, come, sorter)
        for n in filter(origins.__contains__, came):
            was, now = old[origins[n]], new[n]
            is_around = was.is_around or now.is_around
            yield _Step("surroundings" if is_around else "moved", [was], [now], n - origins[n])


def _steps_of_matched(old: Sequence[Block], new: Sequence[Block], sorter: Sorter) -> Iterator[_Step]:
    """Of blocks whose keys are equal, pair by pair."""
    if old == new:
        yield from [_Step("same", old, new)] if old else ()
        return
    for was, now in zip(old, new, strict=True):
        if was.is_hidden != now.is_hidden and not (was.is_around or now.is_around):
            yield _Step("reworded", [_labelled(was)], [_labelled(now)])
        else:
            yield _Step("same", [was], [now]) if was.text == now.text else sorter.step([was], [now])


def _steps_of_gap(old: list[Block], new: list[Block], sorter: Sorter) -> Iterator[_Step]:
    if old and new:
        whole = sorter.step(old, new)
        if whole.kind in ("form", "ignored", "same") or len(old) == len(new) == 1:
            yield whole
            return
    for pair in pair_passages([block.text for block in old], [block.text for block in new]):
        yield sorter.step(old[pair.start : pair.end], new[pair.new_start : pair.new_end])


def _moves(new: Sequence[Block], old_keys: list[str], keys: list[str], gaps: list[Change]) -> dict[int, int]:
    """Where each block that stands elsewhere in the new page stood in the old."""
    gone = defaultdict(list)
    for n in (n for gap in reversed(gaps) for n in reversed(range(gap.start, gap.end))):
        gone[old_keys[n]].append(n)
    origins: dict[int, int] = {}
    counts = Counter(keys)
    for n in (n for gap in gaps for n in range(gap.new_start, gap.new_end)):
        key, block = keys[n], new[n]
        if not key or not gone.get(key):
            continue
        # A price or a tick that changes places has changed, unless it goes along with what is above it.
        is_value = len(key) <= _VALUE_CHARS and (counts[key] > 1 or re.search(r"\d|^(?:yes|no|\W+)$", key))
        goes_along = origins.get(n - 1) == gone[key][-1] - 1
        if not is_value or goes_along or block.is_around or block.text == block.section:
            origins[n] = gone[key].pop()
    return origins


def _labelled(block: Block) -> Block:
    return Block(f"[hidden] {block.text}", block.section) if block.is_hidden else block


def _without_form(text: str) -> str:
    """Without capitals, quotation marks, and spaces that part no two words."""
    for styled, plain in _STYLES.items():  # several times as quick as `str.translate`
        text = text.replace(styled, plain)
    return re.sub(_PARTING_NO_WORDS, "", " ".join(re.sub(_OUTSIDE_WORDS, "", text.lower()).split()))


def _numbering(text: str) -> str:
    match = _NUMBERING.match(text)
    return match[0] if match else ""


def _changes_a_capital(before: str, after: str) -> bool:
    """In a contract `Services` is defined and `services` is not, and `5 Mb` is an eighth of `5 MB`.

    Capitals throughout are only emphasis.
    """
    if _UNIT.findall(before) != _UNIT.findall(after) and not (before.isupper() or after.isupper()):
        return True
    old, new = (Counter(re.findall(r"(?<=\w )\w+", text)) for text in (before, after))
    swapped = {word.swapcase()[0] + word[1:] for word in old - new}
    return len(before) > _SHORT_CHARS and any(word in swapped and word[1:].islower() for word in new - old)


def _joined(blocks: Sequence[Block], end: str = "") -> str:
    return "\n".join(block.text for block in blocks) + (end if blocks else "")


def _changes(steps: list[_Step]) -> Iterator[WordingChange]:
    """Neighbours that came, went or moved together are one change."""

    def together(step: _Step) -> tuple[_Kind, object]:
        if step.kind in ("added", "removed"):
            return step.kind, (step.new or step.old)[0].section
        return step.kind, step.shift if step.kind == "moved" else id(step)

    shown = (step for step in steps if step.kind not in ("renumbered", "form", "left"))
    for (kind, _), group in groupby(shown, together):
        if kind == "added" or kind == "removed" or kind == "reworded" or kind == "moved":
            run = list(group)
            old = [block for step in run for block in step.old]
            new = [block for step in run for block in step.new]
            section = (new or old)[0].section
            origin = _origin(old[0].section, section) if kind == "moved" else None
            yield WordingChange(kind, section, _joined(old), _joined(new), origin)


def _renumbering(steps: list[_Step]) -> WordingChange:
    """All the numbers that changed, as one move."""
    was, now = (
        "\n".join(_numbering(_joined(step.old if is_old else step.new)).strip() for step in steps)
        for is_old in (True, False)
    )
    return WordingChange("moved", "", was, now, is_renumbering=True)


def _origin(was: str, now: str) -> str | None:
    """The heading that a passage stood under, if that was another."""
    old, new = (words_of(heading.removeprefix(_numbering(heading))) for heading in (was, now))
    return was if was and now and old != new else None


def _with_edited_moves(changes: list[WordingChange]) -> list[WordingChange]:
    """A passage that went from one place, and came to another a little changed, was reworded."""
    from rapidfuzz import process
    from rapidfuzz.distance import Indel

    gone = {
        n: words_of(one.before)
        for n, one in enumerate(changes)
        if one.kind == "removed" and len(one.before) > _SHORT_CHARS
    }
    if not 0 < len(gone) <= _MAX_EDITED_MOVES:
        return changes
    merged = dict(enumerate(changes))
    for n, one in enumerate(changes):
        if one.kind == "added" and (
            best := process.extractOne(
                words_of(one.after),
                gone,
                scorer=Indel.normalized_similarity,
                score_cutoff=_MIN_MOVE_SIMILARITY,
            )
        ):
            was = merged.pop(best[2])
            del gone[best[2]]
            origin = _origin(was.section, one.section)
            merged[n] = WordingChange("reworded", one.section, was.before, one.after, origin)
    return list(merged.values())
