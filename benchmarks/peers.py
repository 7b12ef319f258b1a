"""The peers' side of each benchmark. It runs in their environment, and answers each call with its time."""

import gzip
import json
import sqlite3
import sys
import time
from pathlib import Path

import html_to_markdown
import httpx
import markdownify
import wayback
import waybackpack
from warcio import ArchiveIterator

CLIENT = httpx.Client(timeout=60)


# html-to-markdown's preprocessing drops menus and footers, which pastweb keeps. Metadata only costs time.
WHOLE_PAGE = html_to_markdown.ConversionOptions(
    preprocessing=html_to_markdown.PreprocessingOptions(enabled=False), extract_metadata=False
)
CONVERTERS = {
    "html-to-markdown": lambda html: html_to_markdown.convert(html, WHOLE_PAGE).content,
    "markdownify": markdownify.markdownify,
}


def markdown(converter, path):
    html = gzip.decompress(Path(path).read_bytes()).decode(errors="replace")
    started = time.perf_counter()
    CONVERTERS[converter](html)
    return started


def fetch(converter, url):
    CONVERTERS[converter](CLIENT.get(url).text)


def bisect(server, url, phrase):
    """One index query, the two ends, and then halving."""
    rows = CLIENT.get(f"{server}/cdx/search/cdx", params={"url": url}).text.splitlines()

    def has_it(number):
        return phrase in CLIENT.get(f"{server}/web/{rows[number].split()[1]}id_/{url}").text

    low, high = 0, len(rows) - 1
    assert (has_it(low), has_it(high)) == (False, True)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if has_it(middle) else (middle, high)


def read_by_date(server, urls_and_dates, index_interval_s):
    """An index query and then a replay, paced to the whole of the archive's limit."""
    due = time.perf_counter()
    for url, date in urls_and_dates:
        time.sleep(max(due - time.perf_counter(), 0))
        due += index_interval_s
        row = CLIENT.get(
            f"{server}/cdx/search/cdx", params={"url": url, "to": date, "limit": -1}
        ).text.split()
        CLIENT.get(f"{server}/web/{row[1]}id_/{row[2]}").raise_for_status()


def list_rows(server, rows_per_page):
    wayback._client.CDX_SEARCH_URL = f"{server}/cdx/search/cdx"
    client = wayback.WaybackClient(wayback.WaybackSession(search_calls_per_second=0))
    rows = client.search("example.org/page/*", to_date="2019", limit=rows_per_page)
    assert sum(1 for _ in rows) == 100_000


def pull(server, url, folder):
    waybackpack.asset.ARCHIVE_TEMPLATE = server + "/web/{timestamp}{flag}/{url}"
    rows = CLIENT.get(f"{server}/cdx/search/cdx", params={"url": url}).text.splitlines()
    waybackpack.Pack(url, [row.split()[1] for row in rows]).download_to(folder, raw=True)


def import_(warc, database):
    with sqlite3.connect(database) as index, Path(warc).open("rb") as file:
        index.execute("CREATE VIRTUAL TABLE pages USING fts5(url, text)")
        for record in ArchiveIterator(file):
            text = CONVERTERS["html-to-markdown"](record.content_stream().read().decode(errors="replace"))
            index.execute("INSERT INTO pages VALUES (?, ?)", (record.rec_headers["WARC-Target-URI"], text))


for line in sys.stdin:
    name, *arguments = json.loads(line)
    called = time.perf_counter()
    started = globals()[name](*arguments) or called
    print(time.perf_counter() - started, flush=True)
