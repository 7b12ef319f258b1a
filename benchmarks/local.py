"""Work on the local archive."""

import io
import os
import random
import re
import sqlite3
import statistics
import subprocess
from collections import Counter

from rig import COMMAND, corpus_pages, fact, faster, interleaved, peak_megabytes, seconds, timed, within
from warcio import StatusAndHeaders, WARCWriter

from pastweb import Document, load_config
from pastweb.live.fetch import capture_now
from pastweb.store.store import Store
from pastweb.text.render import render

ENTRY_CHARS = 3_000
QUERIES = 40


def _document(url, body, kind="text/plain; charset=utf-8"):
    return Document(capture_now(url, 200, kind), (("content-type", kind),), body, body)


def import_(rig):
    pages = corpus_pages() + corpus_pages("versions")
    with (warc := rig.folder / "pages.warc.gz").open("wb") as file:
        writer = WARCWriter(file)
        for number, page in enumerate(pages * 3):
            headers = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], "HTTP/1.1")
            body = io.BytesIO(page + b"<p>Edition %d</p>" % number)
            url = f"https://site{number % 50}.example/{number}"
            writer.write_record(writer.create_warc_record(url, "response", body, http_headers=headers))

    def to_searchable(_):
        rig.configure()
        commands = ([COMMAND, "import", warc], [COMMAND, "search", "edition"])
        return sum(timed(subprocess.run, words, stdout=subprocess.DEVNULL, check=True) for words in commands)

    ours, theirs = interleaved(
        3, to_searchable, lambda number: rig.peer("import_", warc, rig.folder / f"{number}.db")
    )
    work = f"`import` of {3 * len(pages)} real pages, and the first `search`"
    yield faster(work, ours, "warcio + html-to-markdown + FTS5", theirs)


class Texts:
    """Entries remixed from the lines of real pages, and queries on them."""

    def __init__(self):
        self.dice = random.Random(1)
        rendered = (
            render(_document("https://example.org/", page, "text/html"), "text") for page in corpus_pages()
        )
        self.lines = [line for page in rendered for line in page.text.split("\n") if 40 < len(line) < 600]
        counts = Counter(re.findall(r"\b[a-z]{4,}\b", " ".join(self.lines)))
        pairs = re.findall(r"\b[a-z]{2,} [a-z]{4,}\b", " ".join(self.lines))
        self.queries = {
            "rare words": [f"case{self.dice.randrange(10_000)}" for _ in range(QUERIES)],
            "common words": [word for word, _ in counts.most_common(QUERIES)],
            "common phrases": [f'"{pair}"' for pair, _ in Counter(pairs).most_common(QUERIES)],
            "phrases drawn at random": [f'"{pair}"' for pair in self.dice.sample(pairs, QUERIES)],
        }

    def entry(self, number):
        text = f"Filed as case{number}."
        while len(text) < ENTRY_CHARS:
            text += "\n" + self.dice.choice(self.lines)
        return text


def _p95(figures):
    return statistics.quantiles(figures, n=20)[-1]


def _grow(store, index, texts, numbers):
    """Each entry is of another site, and so in a file of its own."""
    for start in numbers[::500]:
        batch = {number: texts.entry(number) for number in range(start, start + 500)}
        store.keep_many(
            [_document(f"https://s{n}.example/", text.encode()) for n, text in batch.items()], "fetch"
        )
        index.executemany("INSERT INTO pages VALUES (?)", [(text,) for text in batch.values()])
    index.commit()


def _costs(archive, store, texts, size):
    rebuilt = []
    figures = {"`rebuild`": timed(lambda: rebuilt.append(peak_megabytes([COMMAND, "rebuild"])))}
    for name, queries in texts.queries.items():
        figures[f"`search` for {name}"] = statistics.median(timed(archive.search, query) for query in queries)
    fresh = [_document(f"https://new{size}.example/{n}", texts.entry(n).encode()) for n in range(QUERIES)]
    ids = []
    figures["storing a page"] = statistics.median(
        timed(lambda d=d: ids.append(store.keep(d, "fetch").id)) for d in fresh
    )
    figures["`read`"] = statistics.median(timed(archive.read, id) for id in ids)
    figures["`list`"] = statistics.median(timed(archive.list) for _ in ids)
    archive.search("catch up")
    return figures, rebuilt[0]


def search(rig):
    texts, archive, config = Texts(), rig.archive(), load_config()
    store = Store(config.archive_dir, config.max_bytes)
    index = sqlite3.connect(rig.folder / "fts5.db")
    index.execute("CREATE VIRTUAL TABLE pages USING fts5(text)")
    _grow(store, index, texts, range(10_000))
    small, small_peak = _costs(archive, store, texts, "small")
    _grow(store, index, texts, range(10_000, 100_000))
    large, large_peak = _costs(archive, store, texts, "large")
    index.execute("INSERT INTO pages (pages) VALUES ('optimize')")

    def by_fts5(query):
        passages = "SELECT snippet(pages, 0, '[', ']', '…', 32) FROM pages"
        index.execute(f"{passages} WHERE pages MATCH ? ORDER BY rank LIMIT 10", (query,)).fetchall()

    def by_ripgrep(query):
        words = [
            "rg",
            "--ignore-case",
            "--word-regexp",
            "--files-with-matches",
            "--glob=*.jsonl",
            query.strip('"'),
        ]
        subprocess.run([*words, os.fspath(config.archive_dir)], stdout=subprocess.DEVNULL)

    for name, queries in texts.queries.items():
        figures = [
            [timed(find, query) for find in (archive.search, by_fts5, by_ripgrep)] for query in queries
        ]
        ours, fts5, ripgrep = map(_p95, zip(*figures, strict=True))
        yield faster(f"`search` of 100,000 entries for {name}, p95", ours, "SQLite FTS5", fts5)
        yield faster("The same", ours, "ripgrep, with no ranking", ripgrep)
    for name in small:
        yield within(f"At 100,000 entries and files: {name}", large[name], "at 10,000", small[name])
    yield fact("Peak memory of `rebuild` at 10,000 and 100,000", f"{small_peak} and {large_peak} MB")
    (process,) = interleaved(
        9, lambda _: timed(subprocess.run, [COMMAND, "search", "case7"], capture_output=True)
    )
    yield fact("`pastweb search` at 100,000 entries", seconds(process))
    store.close()
