"""A site's pages on disk, and what only all of them together can tell."""

import weakref
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from sqlite3 import Connection
from typing import Any, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pastweb.history.site import presumed, recurring
from pastweb.history.site.page import Verdict
from pastweb.history.site.result import Doubt, Phrase, Recurring, SitePage, State, WordCount
from pastweb.history.site.rows import Candidates, Moments
from pastweb.model import times, urls
from pastweb.model.target import Target
from pastweb.query.totals import FolderTotals, Tally
from pastweb.store.scratch import Scratch
from pastweb.text.diff.changelog import word_counts
from pastweb.text.diff.redline import words_of
from pastweb.text.diff.wording import Folded

_HUB_PAGES = 3
"""So many pages that redirect to one address have not all moved there."""
_NOT_NEAR = ("no capture near before", "no capture near after", "no capture near either")
_WORDS_NAMED = 12
_BATCH = 200
_STOP_WORDS = frozenset(
    "the and for that this with from are was were has have had its our your you their they which will "  # noqa: SIM905
    "been than then also into these those such there but".split()
)
_SCHEMA = """
CREATE TABLE pages (url PRIMARY KEY, turn, to_read, page, is_compared, folder, moved_to, left_as, came_as);
CREATE INDEX turns ON pages (turn) WHERE to_read NOT NULL;
CREATE INDEX hubs ON pages (moved_to) WHERE moved_to NOT NULL;
CREATE INDEX leavers ON pages (left_as) WHERE left_as NOT NULL;
CREATE INDEX comers ON pages (came_as) WHERE came_as NOT NULL;
CREATE TABLE words (word PRIMARY KEY, net, pages) WITHOUT ROWID;
CREATE TABLE ranked (state, weight, url, folder, status, page);
CREATE TABLE settled (page);
"""
_BY_ADDRESS = "SELECT page, folder FROM pages ORDER BY replace(substr(url, instr(url, '//')), '//www.', '//')"
_encode, _decode = msgspec.msgpack.encode, msgspec.msgpack.Decoder(SitePage).decode


class SiteSummary(Struct, kw_only=True):
    never_pages: int
    states: Counter[State] = msgspec.field(default_factory=Counter)
    doubts: Counter[Doubt] = msgspec.field(default_factory=Counter)
    phrase: Phrase = msgspec.field(default_factory=Phrase)
    first_captured: int = 0
    """The added pages that have only that to show for it."""
    presumed: Counter[State] = msgspec.field(default_factory=Counter)
    folded: Folded = Folded()
    recurring: list[Recurring] = []
    words_added: list[WordCount] = []
    words_removed: list[WordCount] = []
    folders: list[FolderTotals] = []


class SiteTable(Scratch):
    """Blocking. Pages are put, then settled once, then taken by number."""

    def __init__(self, site: Target) -> None:
        super().__init__(_SCHEMA + presumed.SCHEMA + recurring.SCHEMA)
        weakref.finalize(self, self._database.close)
        self._site, self._depth = site, site.url.count("/") + 1
        self._newest, self._never_pages = times.EARLIEST, 0

    def put(self, pages: Iterable[tuple[str, Verdict, Candidates | None]]) -> None:
        """Each URL with its verdict so far, and its rows if it is to be read or may be checked."""
        with self.opened() as database:
            for url, verdict, to_read in pages:
                database.execute("DELETE FROM pages WHERE url = ?", (url,))
                self._insert(database, verdict, to_read)

    def _insert(self, database: Connection, verdict: Verdict, to_read: Candidates | None) -> None:
        if not (page := verdict.page):
            self._never_pages += 1
            return
        if page.is_presumed:
            presumed.add(database, page, _encode(to_read))
        folder, before, after = self._folder(page.url), page.before, page.after
        self._newest = max(self._newest, after.time if after else self._newest)
        is_new = page.state == "added" or page.first_captured or page.doubt == "no capture near before"
        row = (
            page.url,
            zlib.crc32(page.url.encode()),  # so that totals so far are of all parts of the site
            _encode(to_read) if to_read and not page.is_presumed else None,
            _encode(verdict),
            page.state in ("changed", "unchanged"),
            folder,
            page.moved_to and urls.page_key(page.moved_to),
            before.content_digest if before and page.state == "gone" else None,
            after.content_digest if after and is_new and after.status == 200 else None,
        )
        database.execute("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        recurring.count(database, [*verdict.around, *page.changes], folder)

    def _folder(self, url: str) -> str:
        parts = url.partition("?")[0].split("/")
        return "/".join([*parts[2 : self._depth], ""]).removeprefix("www.") if parts[self._depth :] else ""

    def to_read(self) -> Iterator[Candidates]:
        last = (-1, "")
        query = (
            "SELECT turn, url, to_read FROM pages WHERE to_read NOT NULL AND (turn, url) > (?, ?) "
            "ORDER BY turn, url LIMIT ?"
        )
        while rows := self._rows(query, *last, _BATCH):
            yield from (msgspec.msgpack.decode(row[2], type=Candidates) for row in rows)
            last = rows[-1][:2]

    def to_check(self, knows_first: bool) -> Iterator[Candidates]:
        with self.opened() as database:
            due = presumed.due(database, knows_first)
        for id in due:
            [(rows,)] = self._rows("SELECT to_read FROM presumed WHERE rowid = ?", id)
            yield msgspec.msgpack.decode(rows, type=Candidates)

    def put_check(self, page: SitePage, verdict: Verdict) -> None:
        """What came of reading a presumed page."""
        with self.opened() as database:
            presumed.record(database, page, verdict.page if verdict.was_served else page)
        if verdict.was_served:
            self.put([(page.url, verdict, None)])

    def settle(self, moments: Moments, *, folds: bool, knows_first: bool) -> SiteSummary:
        """`knows_first` says that a page's first capture may stand for its coming."""
        summary, tally = SiteSummary(never_pages=self._never_pages), Tally(self._site)
        with self.opened() as database:
            if folds:
                recurring.find(database)
            for row, folder in database.execute(_BY_ADDRESS):
                verdict = msgspec.msgpack.decode(row, type=Verdict)
                assert verdict.page
                page = _with_moves(database, presumed.settle(database, verdict.page))
                page = recurring.fold(database, page, verdict.around, folder)
                if knows_first and _is_new(page):
                    page = _as_added(page)
                    summary.first_captured += 1
                page = _with_words(database, _with_doubts(page, moments, self._newest))
                page = replace(page, is_presumed=page.is_presumed and page.state != "unknown")
                tally.add(page.url, page.state)
                summary.states[page.state] += 1
                summary.presumed.update([page.state] if page.is_presumed else [])
                summary.doubts.update([page.doubt] if page.doubt else [])
                summary.folded += page.folded
                summary.phrase.add(page)
                state, status = get_args(State).index(page.state), page.after and page.after.status
                ranked = (state, _weight(page), page.url, folder, status, _encode(page))
                database.execute("INSERT INTO ranked VALUES (?, ?, ?, ?, ?, ?)", ranked)
            database.execute(
                "INSERT INTO settled SELECT page FROM ranked "
                "ORDER BY state, weight DESC, folder, status DESC, url"
            )
            summary.recurring = recurring.named(database)
        query = "SELECT word, net * ?1 AS n, pages FROM words WHERE n > 0 ORDER BY n DESC, word LIMIT ?2"
        summary.words_added, summary.words_removed = (
            [WordCount(*row) for row in self._rows(query, sign, _WORDS_NAMED)] for sign in (1, -1)
        )
        summary.folders = tally.folders()
        return summary

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self.opened() as database:
            return database.execute(query, values).fetchall()

    def page(self, number: int) -> SitePage:
        return _decode(self._rows("SELECT page FROM settled WHERE rowid = ?", number + 1)[0][0])


class SitePages(Sequence[SitePage]):
    """Blocking. A settled table, or a part of it, as a list: by state, the most changed first."""

    def __init__(self, table: SiteTable, numbers: range, states: Counter[State]) -> None:
        self._table, self._numbers, self._states = table, numbers, states

    def in_state(self, state: str) -> Sequence[SitePage]:
        counts = [self._states[name] for name in get_args(State)[: get_args(State).index(state) + 1]]
        return SitePages(self._table, range(sum(counts[:-1]), sum(counts)), self._states)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        taken = self._numbers[index]
        return (
            SitePages(self._table, taken, self._states)
            if isinstance(taken, range)
            else self._table.page(taken)
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"<{len(self):,} pages>"

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def _weight(page: SitePage) -> int:
    """With a phrase, the pages where its count changed most come first."""
    is_counted = page.found_before is not None and page.found_after is not None
    shift = abs((page.found_after or 0) - (page.found_before or 0)) if is_counted else 0
    return shift << 32 | page.words_added + page.words_removed


def _with_moves(database: Connection, page: SitePage) -> SitePage:
    if page.moved_to:
        query = "SELECT count() FROM (SELECT 1 FROM pages WHERE moved_to = ? LIMIT ?)"
        if database.execute(query, (urls.page_key(page.moved_to), _HUB_PAGES)).fetchone()[0] < _HUB_PAGES:
            return page
        detail = f"redirect (to {page.moved_to}, as other pages do)"
        found = None if page.found_before is None else 0
        return replace(page, state="gone", moved_to=None, detail=detail, found_after=found)
    if page.state != "gone" or not page.before:
        return page
    left, came = (
        database.execute(
            f"SELECT url FROM pages WHERE {column} = ? LIMIT 2", (page.before.digest,)
        ).fetchall()
        for column in ("left_as", "came_as")
    )
    if not len(left) == len(came) == 1:
        return page
    return replace(page, state="moved", moved_to=came[0][0], found_after=page.found_before)


def _is_new(page: SitePage) -> bool:
    """One that has gone again, or that was read and is no page, is told as that."""
    is_page = (
        page.state in ("changed", "unchanged")
        or page.doubt in _NOT_NEAR
        or page.doubt == "cannot be compared"
    )
    return is_page and page.first_captured is not None


def _as_added(page: SitePage) -> SitePage:
    """What was reworded since its first capture is still shown."""
    assert page.first_captured
    detail = f"first captured {page.first_captured:%Y-%m-%d}"
    found = 0 if page.found_after is not None else None
    return replace(page, state="added", doubt=None, detail=detail, found_before=found)


def _with_doubts(page: SitePage, moments: Moments, newest: datetime) -> SitePage:
    """A change that was seen stands. That there was none needs whole captures, far enough apart."""
    if page.state == "changed":
        return replace(page, doubt=None)
    if page.state != "unchanged" or not (page.before and page.after):
        return page
    if moments.is_late(page.before.time):
        return replace(page, state="unknown", doubt="no capture near before")
    if page.doubt or not moments.are_spanned(page.before.time, page.after.time, newest):
        return replace(page, state="unknown", doubt=page.doubt or "captures too close")
    return page


def _with_words(database: Connection, page: SitePage) -> SitePage:
    if not page.changes:
        return page
    old = Counter(word for change in page.changes for word in words_of(change.before))
    new = Counter(word for change in page.changes for word in words_of(change.after))
    new.subtract(old)
    database.executemany(
        "INSERT INTO words VALUES (?1, ?2, 1) ON CONFLICT DO UPDATE SET net = net + ?2, pages = pages + 1",
        [(word, count) for word, count in new.items() if count and _is_telling(word)],
    )
    added, removed = word_counts(page.changes)
    return replace(page, words_added=added, words_removed=removed)


def _is_telling(word: str) -> bool:
    return word not in _STOP_WORDS and word[:1].isalpha() and (len(word) > 2 or not word.isascii())
