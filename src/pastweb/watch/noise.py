"""What a page's past shows to be noise: a passage that flips back and forth, or differs on every visit."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property, reduce
from itertools import pairwise
from operator import and_

from msgspec.structs import replace

from pastweb.history.compare import Rules
from pastweb.text.diff.redline import words_of
from pastweb.text.diff.wording import Block, WordingChange
from pastweb.watch.record import HeldChange

_TIMES_CHANGED = 4
"""A passage is noise from its fourth change on."""
_MAX_VARYING_WORDS = 40
_VISITS_TO_SETTLE_A_FLIP = 10
_VISITS_TO_SETTLE = 3
_LONGEST_HOLD = timedelta(days=14)
_UNIT = r"(?:[$¢£¥₠-₿%元円]|\b(?:USD|EUR|GBP|CHF|CAD|AUD|JPY|INR|kr|zł|dollars?|euros?|pounds?|per ?cent)\b)"
_AMOUNT = re.compile(rf"{_UNIT} ?\d[\d.,]*|(?<![\d.,])\d[\d.,]*+ ?{_UNIT}", re.IGNORECASE)
_MONTH = r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|ober|ember)?\b"
_DAY = r"\b\d\d?(?:st|nd|rd|th|\.)?"
_TIME_OR_ID = re.compile(
    rf"\b\d{{1,4}}([-/.])\d\d?\1\d{{2,4}}|\d\d?(?::\d\d)+|{_DAY} (?:of )?{_MONTH}|{_MONTH}\.? {_DAY}\b"
    r"|\b(?=\w*\d)\w{12,}",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"(?<![a-zA-Z\d])\d+(?:[.,]\d+)*")


class Past:
    def __init__(self, visits: Sequence[Sequence[Block]], rules: Rules) -> None:
        """`visits` are oldest first, and end with the present one."""
        self._visits, self._rules = visits, rules
        self._lines = [{block.text for block in visit} for visit in visits]

    def sort(
        self, changes: Sequence[WordingChange], held: Sequence[HeldChange], now: datetime
    ) -> tuple[list[WordingChange], list[HeldChange]]:
        """The changes to tell, and those to hold back. `held` are those of the visit before."""
        standing = {one.change: one for one in held if one.change in changes or self._stands(one.change)}
        told, holding = [], []
        for change in dict.fromkeys([*changes, *standing]) if standing else changes:
            one = standing.get(change) or HeldChange(change, now, self._visits_to_settle(change))
            if one.visits_left > 1 and now - one.since < _LONGEST_HOLD:
                holding.append(replace(one, visits_left=one.visits_left - 1))
            else:
                told.append(change)
        return told, holding

    def last_alike(self, changes: Sequence[WordingChange]) -> int | None:
        """Which earlier visit had the wording that these changes have led to, if any did."""
        for visit in reversed(range(len(self._visits) - 1)):
            may_be = all(self._stands(change, visit) for change in changes)
            if may_be and not self._rules.compare(self._visits[visit], self._visits[-1]).changes:
                return visit
        return None

    def _stands(self, change: WordingChange, visit: int = -1) -> bool:
        gone, come = _lines_of(change)
        return come <= self._lines[visit] and gone.isdisjoint(self._lines[visit])

    def _visits_to_settle(self, change: WordingChange) -> int:
        """On how many visits in a row it must be seen before it is told."""
        if _changes_a_figure(change.before, change.after):
            return 1
        if self._flips(change):
            return _VISITS_TO_SETTLE_A_FLIP
        return _VISITS_TO_SETTLE if self._varies(change) else 1

    def _flips(self, change: WordingChange) -> bool:
        gone, come = _lines_of(change)
        return bool(gone or come) and all(
            sum((line in one) != (line in other) for one, other in pairwise(self._lines)) >= _TIMES_CHANGED
            for line in gone | come
        )

    def _varies(self, change: WordingChange) -> bool:
        """It was reworded at each of the last visits, and now only in the part that always is."""
        texts = self._varying.get(change.after)
        if not texts or any(_changes_a_figure(*step) for step in pairwise(texts[:3])):
            return False
        now, *earlier = (Counter(words_of(text)) for text in texts)
        fixed = reduce(and_, earlier)
        varying = max((words - fixed).total() for words in earlier)
        if fixed.total() < varying / 2:  # all of it varies, as a quotation of the day does
            return now.total() <= _MAX_VARYING_WORDS
        return fixed <= now and (now - fixed).total() <= min(varying, _MAX_VARYING_WORDS)

    @cached_property
    def _varying(self) -> dict[str, list[str]]:
        """What each such passage said, newest first."""
        if len(self._visits) <= _TIMES_CHANGED:
            return {}
        steps = [self._rules.compare(*step).changes for step in pairwise(self._visits[-_TIMES_CHANGED - 1 :])]
        chains = [[one.after] for one in steps[-1]]
        for changes in reversed(steps):
            said = {one.after: one.before for one in changes if one.kind == "reworded"}
            chains = [[*texts, said[texts[-1]]] for texts in chains if texts[-1] in said]
        varying = {text for texts in chains for text in texts}
        alone = sum(all(one.after in varying or self._flips(one) for one in changes) for changes in steps)
        # A line that only changes along with the rest, as `Last updated` does, is part of the news.
        return {texts[0]: texts for texts in chains} if 2 * alone > len(steps) else {}


def _changes_a_figure(before: str, after: str) -> bool:
    """A price or a count is what people watch a page for, however often it changes."""
    old, new = (_FIGURE.findall(_TIME_OR_ID.sub("", text)) for text in (before, after))
    return bool(old and new and old != new) or _AMOUNT.findall(before) != _AMOUNT.findall(after)


def _lines_of(change: WordingChange) -> tuple[set[str], set[str]]:
    """Those that went, and those that came."""
    before, after = (set(filter(None, text.split("\n"))) for text in (change.before, change.after))
    return before - after, after - before
