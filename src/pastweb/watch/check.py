"""What one visit to a page means. All of it blocks."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from itertools import islice
from typing import Any

from msgspec.structs import replace

from pastweb.errors import InvalidArgument, ProviderError, StoreError
from pastweb.history.compare import Rules, compare_documents
from pastweb.model import times
from pastweb.model.document import Document
from pastweb.model.query import Query
from pastweb.model.target import Target
from pastweb.query.judge import Flaw, elsewhere, judge, judge_among
from pastweb.store.store import Store
from pastweb.text.render import render
from pastweb.watch.noise import Past
from pastweb.watch.record import PageCheck, RecordFile, State, Streak

_PASSES_TO_A_LOSS = 2
_PASSES_TO_A_FAILURE = 3
_PAST_VISITS = 16
_PAST_ROWS = 200
_KEEP_EVERY = timedelta(days=30)
_KEEP_FOLDED_EVERY = timedelta(days=7)


class PageChecker:
    """For one visit. It brings the record up to date, which the caller then saves."""

    def __init__(self, store: Store, file: RecordFile, rules: Rules) -> None:
        self._store, self._file, self._record, self._rules = store, file, file.record, rules

    def check(self, visit: Document | ProviderError) -> PageCheck:
        if isinstance(visit, ProviderError):
            return self._failed(str(visit), times.now())
        self._visit, now = visit, visit.capture.time
        baseline = self._baseline()
        is_as_before = baseline and _appearance(baseline) == _appearance(visit)
        if flaw := None if is_as_before else _flaw_of(visit, baseline):
            check = self._not_the_page(flaw, now)
        elif reason := self._why_unreadable(visit):
            check = self._failed(reason, now)
        else:
            try:
                return self._found(baseline, now)
            except InvalidArgument as error:  # one page's pattern must not stop the others
                check = self._failed(str(error), now)
        return replace(check, after=self._keep()) if check.is_news else check

    def _keep(self) -> str:
        return self._store.keep(self._visit, "fetch").id

    def _baseline(self) -> Document | None:
        record = self._record
        if record.baseline and (baseline := self._read(record.baseline)):
            return baseline
        own = (one for one in self._past if not one.capture.holder)
        record.baseline = record.seen = record.kept = None
        if baseline := next(own, None):
            record.baseline, record.seen = baseline.capture.locator, baseline.capture.time
            self._file.save()  # or a kill would leave this visit as the last good copy, and its change untold
        return baseline

    def _read(self, id: str) -> Document | None:
        with suppress(StoreError):  # damaged
            return self._store.document(id)
        return None

    @cached_property
    def _past(self) -> list[Document]:
        """The last good copies, newest first."""

        def good() -> Iterator[Document]:
            query = Query(Target(self._record.url), newest_first=True)
            for capture in self._store.captures(query, None, _PAST_ROWS):
                one = self._read(capture.locator or "")
                is_comparable = one and one.is_rendering == self._visit.is_rendering
                if one and is_comparable and not (_flaw_of(one, None) or self._why_unreadable(one)):
                    yield one

        copies = list(islice(good(), _PAST_VISITS))
        # An address that once had a page of its own is no short link, so what it led to is not the page.
        copies = [one for one in copies if not judge(one)] or copies
        fullest = sorted(copies, key=lambda one: len(render(one, "text").text))[-1:]
        return [one for one in copies if one in fullest or not _flaw_of(one, fullest[0])]

    def _why_unreadable(self, document: Document) -> str | None:
        rendering = render(document, "text")
        if document.partial:
            return f"only a part arrived: {document.partial}"
        if rendering.is_script_shell:
            return "the page is an empty shell that scripts fill in; --browser runs them"
        if rendering.is_interrupted:
            return "; ".join(rendering.notes)
        if self._rules.select and not self._rules.blocks(document):
            return "select matches no text"
        return None

    def _failed(self, reason: str, now: datetime) -> PageCheck:
        """A page that was never seen is more likely mistyped than down, so that is told at once."""
        streak = self._record.failure = self._record.failure or Streak(now)
        is_known = self._record.baseline or self._record.loss
        is_news = _add_pass(streak, _PASSES_TO_A_FAILURE if is_known else 1)
        return self._check("unknown", now, is_news=is_news, reason=reason, since=streak.since)

    def _not_the_page(self, flaw: Flaw, now: datetime) -> PageCheck:
        if flaw.may_be_passing and flaw.kind != "replaced":
            return self._failed(str(flaw), now)
        streak = self._record.loss = self._record.loss or Streak(now)
        is_news = _add_pass(streak, _PASSES_TO_A_FAILURE if flaw.may_be_passing else _PASSES_TO_A_LOSS)
        reason = str(flaw) + (f", at {self._visit.capture.url}" if self._visit.redirects else "")
        if streak.is_told:
            self._record.failure = None
        else:
            reason += "; it counts as gone if that lasts"
        state: State = "gone" if streak.is_told else "unknown"
        return self._check(state, now, is_news=is_news, reason=reason, since=streak.since)

    def _found(self, baseline: Document | None, now: datetime) -> PageCheck:
        record = self._record
        leads_to = f"it leads to {self._visit.capture.url}" if self._visit.redirects else None
        check = self._compared(baseline, now) if baseline else self._check("first", now, reason=leads_to)
        if check.state == "unknown":
            return check
        is_new = check.state != "unchanged"
        if record.loss and record.loss.is_told:
            check = replace(check, state="back", is_news=True)
        elif record.failure and record.failure.is_told and not check.is_news:
            check = replace(check, is_news=True, reason="it can be checked again")
        interval = _KEEP_FOLDED_EVERY if check.folded or check.noise else _KEEP_EVERY
        if is_new or check.is_news or not record.kept or now - record.kept >= interval:
            check = replace(check, after=self._keep())
            # The visit after a change is kept too, so that the past shows which wordings lasted.
            record.kept = None if check.state == "changed" else now
        if is_new:
            record.baseline = check.after
        record.seen, record.loss, record.failure = now, None, None
        return check

    def _compared(self, baseline: Document, now: datetime) -> PageCheck:
        record, rules = self._record, self._rules
        comparison = compare_documents(baseline, self._visit, rules)
        if comparison.is_different is None:
            return self._failed("; ".join(comparison.notes) or "its text cannot be read", now)
        changes, restores = comparison.changes, None
        if changes or record.held:
            visits = [*reversed(self._past), self._visit]
            past = Past([rules.blocks(one) for one in visits], rules)
            if not rules.select:  # whoever chose the very passage wants to hear of it
                changes, record.held = past.sort(changes, record.held, now)
            alike = past.last_alike(changes) if changes else None
            if alike is not None and visits[alike].capture.time < baseline.capture.time:
                restores = visits[alike].capture.time
        has_text = all(render(one, "text").text for one in (baseline, self._visit))
        is_changed = bool(changes) if has_text else comparison.is_different
        return self._check(
            "changed" if is_changed else "unchanged",
            now,
            is_news=is_changed,
            reason="; ".join(comparison.notes) or None if is_changed else None,
            since=record.seen,
            changes=changes,
            restores=restores,
            folded=comparison.folded,
            noise=[one.change for one in record.held],
        )

    def _check(self, state: State, now: datetime, **facts: Any) -> PageCheck:
        return PageCheck(url=self._record.url, state=state, time=now, before=self._record.baseline, **facts)


def _flaw_of(visit: Document, baseline: Document | None) -> Flaw | None:
    """An address that has always led to another site, as a short link does, stands for the page there."""
    first = baseline or visit
    if elsewhere(first.entrance.url, first.capture.url) == "another site":
        start = replace(visit.entrance, url=first.capture.url)
        visit = replace(visit, redirects=(start,) * (start.url != visit.capture.url))
        baseline = baseline and replace(baseline, redirects=())
    return judge_among(visit, [baseline] if baseline else [])


def _appearance(document: Document) -> tuple[object, ...]:
    return document.capture.url, document.capture.status, render(document, "text")


def _add_pass(streak: Streak, passes_to_tell: int) -> bool:
    """Add this pass, and say whether it is the one that tells."""
    streak.passes += 1
    is_news = not streak.is_told and streak.passes >= passes_to_tell
    streak.is_told |= is_news
    return is_news
