"""The full-text index. It holds the catalogue's first N entries, so its size says how far it has got."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import msgspec
import tantivy
from isal import isal_zlib
from tantivy import Occur, Query

from pastweb.store.search.terms import Phrase, Term, Terms
from pastweb.text.fold import prose, search_words

_TITLE_BOOST = 2.0
_INFLECTION_BOOST = 0.3
_HEAP_BYTES = 96_000_000
_CHUNK_BYTES = 1 << 20
_ROWS_PER_THREAD = 20_000
_SHORTEST_STEM = 3
_STEMMERS = {"LATIN": "english", "CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic"}
_SEGMENT_SUFFIXES = (".idx", ".pos", ".term", ".fast", ".fieldnorm")


class Text(NamedTuple):
    """An entry, as it is indexed."""

    row: int
    page: int
    is_later: bool
    """An earlier entry is of the same page."""
    type: str
    ticks: int
    source: str
    url: str
    title: str
    content: str


class Scope(NamedTuple):
    """Which entries count."""

    rows: Sequence[int] | None = None
    """Those that count whatever their first sighting was. None if all do."""
    type: str = ""
    ticks: tuple[int, int] | None = None


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in ("title", "text"):
        builder.add_text_field(name, tokenizer_name="whitespace")
    builder.add_text_field("type", tokenizer_name="raw", index_option="basic")
    for name in ("row", "page"):
        builder.add_unsigned_field(name, indexed=True, fast=True)
    builder.add_boolean_field("is_later", indexed=True)
    builder.add_integer_field("time", fast=True)
    return builder.build()


def is_damage(error: BaseException) -> bool:
    """Whether this is how tantivy reports files that it cannot use. Its panics have no class to import."""
    return isinstance(error, ValueError) or type(error).__name__ == "PanicException"


def check_files(folder: Path, checked: set[object]) -> set[object]:
    """Tantivy ends each file with a checksum that it never reads, and so misses pages when one is damaged.

    Returns what to pass next time, so that only new and changed files are read again.
    """
    sound: set[object] = set()
    for entry in os.scandir(folder):
        if entry.name.endswith(_SEGMENT_SUFFIXES):
            with suppress(FileNotFoundError):  # merged away by another process
                status = entry.stat()
                state = (entry.path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
                if state in checked or _matches_checksum(Path(entry.path)):
                    sound.add(state)
                elif entry.name.partition(".")[0] in (folder / "meta.json").read_text().replace("-", ""):
                    raise ValueError(f"{entry.name} is damaged")
    return sound


def _matches_checksum(path: Path) -> bool:
    """The file ends with a footer of JSON, its length, and four bytes more."""
    with path.open("rb") as file, suppress(OSError, ValueError, KeyError, TypeError):
        left = file.seek(-8, os.SEEK_END)
        left -= (length := int.from_bytes(file.read(4), "little"))
        file.seek(left)
        expected, crc = msgspec.json.decode(file.read(length))["crc"], 0
        file.seek(0)
        while chunk := file.read(min(left, _CHUNK_BYTES)):
            crc, left = isal_zlib.crc32(chunk, crc), left - len(chunk)
        return bool(crc == expected)
    return False


@cache
def _stemmer(language: str) -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
    return builder.filter(tantivy.Filter.stemmer(language)).build()


class FullText:
    def __init__(self, path: Path | None) -> None:
        """With no path it is an empty one, in memory."""
        self._schema = _schema()
        self._index = tantivy.Index(self._schema, str(path) if path else None)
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

    def inflections(self, word: str) -> list[str]:
        """The other indexed words with its stem. Indexing stems too would take nearly four times as long."""
        language = _STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0])
        if not language or not word.isalpha() or len(word) < _SHORTEST_STEM:
            return []
        stems, searcher = _stemmer(language).analyze, self._index.searcher()
        (stem,) = stems(word)
        shared = len(os.path.commonprefix([word, stem]))  # noqa: RUF071
        prefix = word[: max(shared - 1, _SHORTEST_STEM)]
        near = {term for field in ("title", "text") for term, _ in searcher.terms_with_prefix(field, prefix)}
        words = sorted(filter(str.isalpha, near - {word}))
        return [other for other, its in zip(words, stems(" ".join(words)), strict=True) if its == stem]

    def query(self, terms: Terms, scope: Scope, *, is_loose: bool = False) -> Query:
        """A loose one asks for what is quoted, or else for any one term."""
        clauses = [
            (Occur.Should if is_loose and not term.is_quoted else Occur.Must, self._any_form(term))
            for term in terms.wanted
        ] or [(Occur.Must, Query.all_query())]
        clauses += [(Occur.MustNot, self._any_form(term)) for term in terms.unwanted]
        words = Query.boolean_query(clauses)
        return words if scope.rows is None else _all(words, Query.const_score_query(self._in(scope), 0))

    def best_pages(self, query: Query, limit: int, *, has_phrase: bool) -> tuple[list[int], int]:
        """Ranked by each page's best version; and how many pages match in all."""
        searcher = self._index.searcher()
        wanted = min(limit * 3, searcher.num_docs + 1)
        found, texts = _values(searcher, self._in_parts(query) if has_phrase else [query], "page", wanted)
        pages = dict.fromkeys(found)
        total = len(pages) if texts <= wanted else texts - self._extra_versions(query, texts)
        while len(pages) < limit and len(found) == wanted:
            # One page may have thousands of versions, so those already seen are left out of the next round.
            unseen = Query.boolean_query([(Occur.Must, query), (Occur.MustNot, self._among("page", pages))])
            found, _ = _values(searcher, [unseen], "page", wanted)
            pages.update(dict.fromkeys(found))
        return list(pages)[:limit], total

    def _in_parts(self, query: Query) -> list[Query]:
        """A range of rows for each core: phrases are slow to match, and tantivy gives a query one thread."""
        size = self.size()
        count = max(min(os.cpu_count() or 1, size // _ROWS_PER_THREAD), 1)
        ranges = (
            Query.range_query(self._schema, "row", tantivy.FieldType.Unsigned, after + 1, last)
            for after, last in pairwise(size * number // count for number in range(count + 1))
        )
        return [_all(query, Query.const_score_query(rows, 0)) for rows in ranges]

    def _extra_versions(self, query: Query, texts: int) -> int:
        """How many matches are of a page that has another. Most pages have one version, and cost nothing."""
        searcher = self._index.searcher()
        later = _all(Query.term_query(self._schema, "is_later", True, "basic"), query)
        if not (pages := set(_values(searcher, [later], "page", texts)[0])):
            return 0
        return _values(searcher, [_all(self._among("page", pages), query)], "page", 1)[1] - len(pages)

    def matching_rows(self, query: Query, among: Sequence[int] | None = None) -> list[int]:
        query = query if among is None else _all(self._among("row", among), query)
        return _values(self._index.searcher(), [query], "row", len(among or ()) or self.size() or 1)[0]

    def _among(self, field: str, values: Iterable[int]) -> Query:
        return Query.term_set_query(self._schema, field, list(values))

    def _any_form(self, term: Term) -> Query:
        forms = [(phrase, 1.0) for phrase in term.phrases]
        forms += [((word,), _INFLECTION_BOOST) for word in term.inflections]
        queries = [
            Query.boost_query(self._phrase(field, phrase), boost * of_field)
            for phrase, boost in forms
            for field, of_field in (("title", _TITLE_BOOST), ("text", 1.0))
        ]
        return _any(*queries, *([self._among("row", term.rows)] if term.rows else []))

    def _phrase(self, field: str, phrase: Phrase) -> Query:
        if len(phrase) > 1:
            return Query.phrase_query(self._schema, field, list(phrase))
        return Query.term_query(self._schema, field, phrase[0], "freq")

    def _in(self, scope: Scope) -> Query:
        of_first = [Query.term_query(self._schema, "type", scope.type, "basic")] if scope.type else []
        if scope.ticks:
            of_first.append(Query.range_query(self._schema, "time", tantivy.FieldType.Integer, *scope.ticks))
        return _any(_all(*of_first), self._among("row", scope.rows or ()))


def _all(*queries: Query) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])


def _any(*queries: Query) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _values(searcher: tantivy.Searcher, parts: list[Query], field: str, limit: int) -> tuple[list[int], int]:
    """Those of the best matches, and the count of all. No entry matches two of the parts."""
    with ThreadPoolExecutor() as threads:
        others = [threads.submit(searcher.search, part, limit) for part in parts[1:]]
        results = [searcher.search(parts[0], limit), *(other.result() for other in others)]
    hits = [hit for result in results for hit in result.hits]
    hits.sort(key=lambda hit: (-hit[0], hit[1].segment_ord, hit[1].doc))
    values = searcher.fast_field_values(field, [address for _, address in hits[:limit]])
    return [int(value or 0) for value in values], sum(result.count for result in results)  # type: ignore[attr-defined]


def _document(text: Text) -> tantivy.Document:
    document = tantivy.Document()
    document.add_unsigned("row", text.row)
    document.add_unsigned("page", text.page)
    document.add_boolean("is_later", text.is_later)
    document.add_integer("time", text.ticks)
    document.add_text("type", text.type)
    document.add_text("title", search_words(prose(text.title)))
    document.add_text("text", search_words(prose(text.content)))
    for address in {text.source, text.url}:
        document.add_text("title", search_words(address))
    return document
