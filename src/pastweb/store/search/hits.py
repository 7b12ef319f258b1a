"""From a search to its hits: the pages that match, each with its newest matching version and a passage."""

from functools import partial
from pathlib import Path
from sqlite3 import Row

from msgspec.structs import asdict

from pastweb.model.entry import Hit, Search, SearchHits
from pastweb.model.times import Period
from pastweb.store import documents, lookups
from pastweb.store.catalogue import Catalogue
from pastweb.store.records import to_ticks
from pastweb.store.search.fulltext import FullText, Scope
from pastweb.store.search.passages import Highlighter
from pastweb.store.search.terms import Phrase, Term, Terms, parse_query

_TAGGED = (
    "tracking t CROSS JOIN sightings s USING (sha256) WHERE (tag = ?1 OR tag BETWEEN ?1 || '-' AND ?1 || '.')"
)


class Renumbered(Exception):
    """The catalogue was made again while we were using its row numbers."""


class Matches:
    def __init__(self, folder: Path, catalogue: Catalogue, index: FullText, search: Search) -> None:
        self._folder, self._catalogue, self._index, self._search = folder, catalogue, index, search
        self._selection = lookups.Selection(site=search.site, window=search.window, type=search.type)
        self._terms = Terms(*([*map(self._widened, some)] for some in parse_query(search.query)))
        self._tagged = {
            row["id"]: row["written"]
            for term in self._terms.wanted
            if term.rows
            for row in self._with_tracking_id(term)
        }
        self._highlighter = Highlighter(
            [[*term.phrases, *((word,) for word in term.inflections)] for term in self._terms.wanted]
        )

    def _widened(self, term: Term) -> Term:
        entry = "SELECT row FROM entries WHERE text = ?"
        texts = {sighting["text"] for sighting in self._with_tracking_id(term)}
        retitled = "SELECT text FROM titles WHERE instr(words, ' ' || ? || ' ')"
        texts |= {row[0] for words in term.phrases for row in self._catalogue.run(retitled, " ".join(words))}
        return term._replace(
            inflections=tuple(other for word in term.words for other in self._index.inflections(word)),
            rows=tuple(filter(None, (self._catalogue.value(entry, text) for text in texts))),
        )

    def _with_tracking_id(self, term: Term) -> list[Row]:
        query = f"SELECT s.id, s.text, t.written FROM {_TAGGED}"
        tags = filter(None, map(_as_tag, term.phrases))
        return [row for tag in tags for row in self._catalogue.run(query, tag)]

    def texts(self) -> set[bytes]:
        """The key of every entry that has the words, old versions of a page included."""
        rows = self._index.matching_rows(self._index.query(self._terms, Scope())) if any(self._terms) else ()
        return {self._catalogue.value("SELECT text FROM entries WHERE row = ?", row) for row in rows}

    def highlights(self, text: str) -> tuple[tuple[int, int], ...]:
        return self._highlighter.highlights(text)

    def hits(self) -> SearchHits:
        """Where no page has every word, those that have some. What is quoted is never given up."""
        search, index, terms = self._search, self._index, self._terms
        if not any(terms):
            return SearchHits(searched=index.size(), has_words=False, damage=self._catalogue.damage())
        has_phrase = any(len(phrase) > 1 for term in terms.wanted for phrase in term.phrases)
        best_pages = partial(index.best_pages, limit=search.skip + search.limit, has_phrase=has_phrase)
        pages, total = best_pages(query := index.query(terms, scope := self._scope()))
        is_loose = not total and len(terms.wanted) > 1 and not all(term.is_quoted for term in terms.wanted)
        if is_loose:
            pages, total = best_pages(query := index.query(terms, scope, is_loose=True))
        hits = []
        for page in pages[search.skip :]:
            rows = [row[0] for row in self._catalogue.run("SELECT row FROM entries WHERE page = ?", page)]
            hits.append(self._hit(index.matching_rows(query, rows) if len(rows) > 1 else rows, is_loose))
        return SearchHits(
            tuple(hits),
            total,
            index.size(),
            is_loose=is_loose and bool(total),
            unfinished=self._catalogue.value("SELECT count(DISTINCT awaits) FROM unfinished"),
            damage=self._catalogue.damage(),
        )

    def _scope(self) -> Scope:
        """The index knows the type and time of each entry's first sighting, and the catalogue the rest."""
        search = self._search
        if not (search.site or search.type or search.window != Period()):
            return Scope()
        condition, values = self._selection.condition("s")
        rows = f"SELECT DISTINCT row FROM sightings s {{}} CROSS JOIN entries USING (text) WHERE {condition}"
        if search.site:
            return Scope([row[0] for row in self._catalogue.run(rows.format(""), *values)])
        repeats = self._catalogue.run(f"{rows.format('INDEXED BY repeats')} AND is_first IS NULL", *values)
        start, end = map(to_ticks, search.window)
        return Scope([row[0] for row in repeats], search.type, (start, end))

    def _hit(self, rows: list[int], is_loose: bool) -> Hit:
        """`rows` are the matching entries of one page."""
        lacks: dict[int, list[str]] = {row: [] for row in rows}
        for term in self._terms.wanted if is_loose else ():
            having = self._index.matching_rows(self._index.query(Terms([term], []), Scope()), rows)
            for row in lacks.keys() - having:
                lacks[row].append(term.typed)
        fewest = min(map(len, lacks.values()), default=0)
        sightings = self._sightings([row for row in rows if len(lacks[row]) == fewest])
        newest = next((one for one in sightings if one["id"] in self._tagged), sightings[0])
        entry = self._catalogue.one("SELECT * FROM entries WHERE row = ?", newest["row"])
        assert entry
        text = documents.searched_entry(self._folder, self._catalogue, entry).content
        passage, highlights = self._highlighter.passage(text)
        if not highlights and newest["id"] in self._tagged:
            passage, highlights = self._highlighter.passage(f"In its source: {self._tagged[newest['id']]}")
        return Hit(
            **asdict(lookups.summary(self._catalogue, newest)),
            passage=passage,
            highlights=highlights,
            versions=len({one["version"] for one in sightings}),
            missing=tuple(lacks[newest["row"]]),
        )

    def _sightings(self, rows: list[int]) -> list[Row]:
        """Those of these entries, starting with the newest that the search covers."""
        condition, values = self._selection.condition("+s")
        sightings = self._catalogue.run(
            f"SELECT s.*, e.row, ({condition}) AS is_covered FROM json_each(?) CROSS JOIN entries e"
            " ON e.row = value CROSS JOIN sightings s USING (text)"
            " ORDER BY is_covered DESC, s.stamp DESC, s.partial IS NULL DESC, s.time DESC, s.kept DESC",
            *(*values, lookups.as_json(rows)),
        ).fetchall()
        if not sightings:
            raise Renumbered
        return [one for one in sightings if one["is_covered"]] or sightings


def _as_tag(phrase: Phrase) -> str | None:
    """As the catalogue files a tracking id, if it could be one."""
    is_possible = len(phrase) > 1 or phrase[0].isdigit()
    return "-".join(phrase).upper().removeprefix("CA-") if is_possible else None
