"""The full-text index. It holds the catalogue's first N entries, so its size says how far it has got."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import tantivy
from tantivy import Occur, Query

from pastweb.store.search import words
from pastweb.store.search.words import Phrase, Terms

_TITLE_BOOST = 2.0
_HEAP_BYTES = 96_000_000


class Text(NamedTuple):
    """An entry, as it is indexed."""

    row: int
    page: int
    type: str
    ticks: int
    source: str
    url: str
    title: str
    content: str


class Scope(NamedTuple):
    """Which sightings count."""

    rows: Sequence[int] | None = None
    """Entries that count whatever their first sighting was. None if all count."""
    type: str = ""
    ticks: tuple[int, int] | None = None


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in ("title", "text"):
        builder.add_text_field(name, tokenizer_name="whitespace")
    builder.add_text_field("type", tokenizer_name="raw", index_option="basic")
    for name in ("row", "page"):
        builder.add_unsigned_field(name, indexed=True, fast=True)
    builder.add_integer_field("time", fast=True)
    return builder.build()


def is_damage(error: BaseException) -> bool:
    """Whether this is how tantivy reports files that it cannot use. Its panics have no class to import."""
    return isinstance(error, ValueError) or type(error).__name__ == "PanicException"


class FullText:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._schema = _schema()
        self._index = tantivy.Index(self._schema, str(path))
        self._index.config_reader("manual")

    def size(self) -> int:
        return self._index.searcher().num_docs

    def reload(self) -> None:
        self._index.reload()

    def add(self, texts: Iterable[Text]) -> None:
        """All or none. The caller holds the index's lock."""
        writer = self._index.writer(_HEAP_BYTES, num_threads=1)
        try:
            for text in texts:
                writer.add_document(_document(text))
            writer.commit()
        finally:
            writer.wait_merging_threads()
        self.reload()

    def best_pages(self, terms: Terms, scope: Scope, limit: int) -> list[int]:
        """Ranked by each page's best version."""
        searcher, query = self._index.searcher(), self._query(terms, scope)
        pages: dict[int, None] = {}
        wanted = limit * 3
        while len(pages) < limit:
            # One page may have thousands of versions, so those already seen are left out of the next round.
            seen = Query.term_set_query(self._schema, "page", list(pages))
            unseen = Query.boolean_query([(Occur.Must, query), (Occur.MustNot, seen)]) if pages else query
            found = _values(searcher, unseen, "page", wanted)
            pages.update(dict.fromkeys(found))
            if len(found) < wanted:
                break
        return list(pages)[:limit]

    def matching_rows(self, terms: Terms, scope: Scope, page: int, limit: int) -> list[int]:
        parts = [self._query(terms, scope), Query.term_query(self._schema, "page", page, "basic")]
        query = Query.boolean_query([(Occur.Must, part) for part in parts])
        return _values(self._index.searcher(), query, "row", limit)

    def all_rows(self, terms: Terms) -> list[int]:
        query = self._query(terms, Scope())
        return _values(self._index.searcher(), query, "row", self.size() or 1)

    def _query(self, terms: Terms, scope: Scope) -> Query:
        wanted = [self._anywhere(phrase) for phrase in terms.wanted] or [Query.all_query()]
        wanted += [Query.const_score_query(condition, 0) for condition in self._conditions(scope)]
        unwanted = [(Occur.MustNot, self._anywhere(phrase)) for phrase in terms.unwanted]
        return Query.boolean_query([(Occur.Must, query) for query in wanted] + unwanted)

    def _anywhere(self, phrase: Phrase) -> Query:
        title, text = (
            Query.phrase_query(self._schema, field, list(phrase))
            if len(phrase) > 1
            else Query.term_query(self._schema, field, phrase[0], "freq")
            for field in ("title", "text")
        )
        return Query.boolean_query(
            [(Occur.Should, Query.boost_query(title, _TITLE_BOOST)), (Occur.Should, text)]
        )

    def _conditions(self, scope: Scope) -> list[Query]:
        if scope.rows is None:
            return []
        schema, of_first = self._schema, []
        if scope.type:
            of_first.append(Query.term_query(schema, "type", scope.type, "basic"))
        if scope.ticks:
            of_first.append(Query.range_query(schema, "time", tantivy.FieldType.Integer, *scope.ticks))
        first = Query.boolean_query([(Occur.Must, query) for query in of_first])
        listed = Query.term_set_query(schema, "row", scope.rows)
        return [Query.boolean_query([(Occur.Should, first), (Occur.Should, listed)])]


def _values(searcher: tantivy.Searcher, query: Query, field: str, limit: int) -> list[int]:
    addresses = [address for _, address in searcher.search(query, limit, count=False).hits]
    return [int(value or 0) for value in searcher.fast_field_values(field, addresses)]


def _document(text: Text) -> tantivy.Document:
    document = tantivy.Document()
    document.add_unsigned("row", text.row)
    document.add_unsigned("page", text.page)
    document.add_integer("time", text.ticks)
    document.add_text("type", text.type)
    document.add_text("title", words.fold(words.prose(text.title)))
    document.add_text("text", words.fold(words.prose(text.content)))
    for address in {text.source, text.url}:
        document.add_text("title", words.fold(address))
    return document
