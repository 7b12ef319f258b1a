"""What one capture shows, for each question that a history can ask."""

import hashlib
from collections.abc import Hashable

import msgspec
from isal import isal_zlib
from msgspec import Struct
from msgspec.structs import replace

from pastweb.errors import InvalidArgument
from pastweb.history.compare import Rules
from pastweb.model.document import Document
from pastweb.query.judge import Flaw, Profile, judge, profile
from pastweb.text.diff.patch import count_changes
from pastweb.text.diff.wording import Block, Folded, WordingChange
from pastweb.text.find import Passage, compile_pattern, distinct_matches
from pastweb.text.fold import fold
from pastweb.text.render import render
from pastweb.text.tracking_ids import ids_of


class Observation(Struct, frozen=True, eq=False):
    """With neither a value nor a flaw, the capture could not be read and shows nothing."""

    value: Hashable | None = None
    """Equal values mean that nothing of interest changed."""
    flaw: Flaw | None = None
    """The page was not there: an error, a redirect or a notice stood in its place."""
    passage: Passage | None = None
    profile: Profile | None = None


UNKNOWN = Observation()
OWN_REDIRECT = Observation(flaw=Flaw("redirect", "to another form of its address"))
"""Such as from http to https."""


class Question:
    """All of it blocks."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules

    def observe(self, document: Document) -> Observation:
        """A notice keeps its value, as the other captures may yet show that it is the page."""
        if document.is_own_redirect:
            return OWN_REDIRECT
        if target := document.redirect_target:
            return Observation(flaw=Flaw("redirect", f"to {target}"))
        flaw = judge(document)
        if flaw and not document.capture.is_success:
            return Observation(flaw=flaw)
        return replace(
            self._ask(document), flaw=flaw, profile=None if document.partial else profile(document)
        )

    def _ask(self, document: Document) -> Observation:
        raise NotImplementedError

    def differ(self, one: Hashable, other: Hashable) -> bool:
        return one != other


class HasPhrase(Question):
    def __init__(self, rules: Rules, phrase: str) -> None:
        super().__init__(rules)
        self._phrase = phrase

    def _ask(self, document: Document) -> Observation:
        found = self.rules.look_for(document, self._phrase)
        if found.state == "present":
            return Observation(True, passage=found.passages[0])
        return Observation(False) if found.state == "absent" else UNKNOWN


class WhichMatches(Question):
    def __init__(self, rules: Rules, pattern: str) -> None:
        super().__init__(rules)
        compile_pattern(pattern)
        self._pattern = pattern

    def _ask(self, document: Document) -> Observation:
        text = self.rules.whole_text(document)
        matches = None if text is None else distinct_matches(text, self._pattern)
        return UNKNOWN if matches is None else Observation(frozenset(matches))


class WhichIds(Question):
    def _ask(self, document: Document) -> Observation:
        return UNKNOWN if document.partial or not document.body else Observation(frozenset(ids_of(document)))


class Step(Struct, frozen=True):
    """From one capture to another."""

    changes: list[WordingChange]
    folded: Folded
    added: int
    removed: int


class WhichWording(Question):
    """A value is the capture's blocks, packed, since a history may hold thousands."""

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self._steps: dict[tuple[Hashable, Hashable], Step] = {}

    def _ask(self, document: Document) -> Observation:
        rendering = render(document, self.rules.whole_format)
        if document.partial or not document.body or rendering.is_script_shell:
            return UNKNOWN
        blocks = self.rules.blocks(document)
        if not (blocks or rendering.is_readable or self.rules.select):
            blocks = [
                Block(f"[no text; bytes with SHA-256 {hashlib.sha256(document.body).hexdigest()[:16]}]")
            ]
        elif not rendering.is_readable or (self.rules.select and not blocks):
            return UNKNOWN
        return Observation(isal_zlib.compress(msgspec.msgpack.encode(blocks), 1))

    def differ(self, one: Hashable, other: Hashable) -> bool:
        return one != other and bool(self.compare(one, other).changes)

    def compare(self, one: Hashable, other: Hashable) -> Step:
        if (one, other) not in self._steps:
            found = self.rules.compare(_unpacked(one), _unpacked(other))
            counts = count_changes(found.before, found.after) if found.changes else (0, 0)
            self._steps[one, other] = Step(found.changes, found.folded, *counts)
        return self._steps[one, other]

    def key(self, value: Hashable) -> int:
        """Equal for captures that may well be one version."""
        own = (self.rules.without_ignored(block.text) for block in _unpacked(value) if not block.is_around)
        return hash(fold("".join(own)).replace(" ", ""))


def question_for(rules: Rules, find: str, *, regex: bool, ids: bool) -> Question:
    if ids:
        if find or rules.select or rules.ignore:
            raise InvalidArgument.of("ids", "reads the whole source, so it takes no find, select or ignore")
        return WhichIds(rules)
    if regex and not find:
        raise InvalidArgument.of("find", "is required with regex. Give the pattern there")
    if not find:
        return WhichWording(rules)
    return WhichMatches(rules, find) if regex else HasPhrase(rules, find)


def _unpacked(value: Hashable) -> list[Block]:
    assert isinstance(value, bytes)
    return msgspec.msgpack.decode(isal_zlib.decompress(value), type=list[Block])
