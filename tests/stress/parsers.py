"""Each parser that we wrote, as a function of bytes that may raise only our own errors."""

import io
import tempfile
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from pastweb.config import Config
from pastweb.context import Context
from pastweb.errors import PastwebError
from pastweb.linkcheck.markup.html import html_links
from pastweb.linkcheck.markup.markdown import markdown_links
from pastweb.linkcheck.markup.rst import rst_links
from pastweb.linkcheck.markup.table import table_links
from pastweb.live.fetch import capture_now
from pastweb.model import times, urls
from pastweb.model.document import Document
from pastweb.model.entry import Search
from pastweb.model.target import parse_target
from pastweb.net.http import Reply
from pastweb.providers.link_format import parse_links
from pastweb.providers.rows import read_table, to_captures
from pastweb.query.cursor import parse_cursor
from pastweb.store import records
from pastweb.store.store import Store
from pastweb.text.url_list import parse_url_list
from pastweb.text.written_links import bare_links

PAGE = b"<p>Harbour fees, O'Neil and \xe6\x9d\xb1\xe4\xba\xac</p>"


def _text(data):
    return data.decode(errors="replace")


def _page(path="/"):
    return Document(capture_now(f"https://example.org{path}", 200, "text/html"), (), PAGE, PAGE)


@cache
def _scene():
    folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    ctx = Context(Config(archive_dir=Path(folder.name, "archive"), cache_dir=Path(folder.name, "cache")))
    ctx.store.keep(_page(), "fetch")
    return ctx, folder


def cdx_rows(data):
    table = read_table(Reply("https://archive.example/", 200, (), data, data))
    for capture in to_captures(table.rows, "city", lambda row, url: (url, None), None):
        assert capture.stamp.isdigit()
        times.iso(capture.time)


def link_format(data):
    for link in parse_links(_text(data)):
        times.parse_http_date(link.attributes.get("datetime", ""))


def time(data):
    times.parse_stamp(_text(data))
    times.parse_http_date(_text(data))
    period = times.parse_period(_text(data), "from")
    assert period.start <= period.end
    assert len(times.stamp(period.end)) == 14


def target(data):
    with suppress(PastwebError):
        parse_cursor(_text(data), 0)
    if len(data) <= urls.MAX_URL_CHARS:
        _scene()[0].registry.recognise(_text(data))
    parsed = parse_target(_text(data))
    assert parsed.covers(urls.surt(parsed.url))
    urls.is_private_host(urls.host_and_port(parsed.url)[0])


def links(data):
    text = _text(data)
    for extract in (markdown_links, html_links, rst_links, table_links, bare_links):
        assert all(0 <= link.start <= link.end <= len(text) for link in extract(text))


def url_list(data):
    with suppress(ValueError):  # its caller names the file, and raises our own error
        parse_url_list(data, is_table=len(data) % 2 == 0)


def search_query(data):
    _scene()[0].store.search(Search(_text(data)[:2_000], None, "", times.ALL_TIME, 10))


def warc_tail(data):
    """Whatever follows the last whole record, that record stays readable and the next write is too."""
    list(records.scan(io.BytesIO(data)))
    with tempfile.TemporaryDirectory() as folder:
        with closing(Store(Path(folder), 10**6)) as store:
            first = store.keep(_page(), "fetch").id
        (warc,) = Path(folder).glob("warc/*.gz")
        whole = warc.read_bytes()
        warc.write_bytes(whole + whole[: len(data) * 7 % len(whole)] + data)
        with closing(Store(Path(folder), 10**6)) as store:
            second = store.keep(_page("/next"), "fetch").id
            assert store.document(first).body == store.document(second).body == PAGE


SEEDS = {
    cdx_rows: [
        b"org,example)/ 20190301120000 http://example.org/ text/html 200 ABC 12\n\nkey\n",
        b'org,example)/ 20190301120000 {"url": "http://example.org/", "mime": "warc/revisit"}\n',
        b'[["timestamp","original"],["20000007101500","http://a@example.org/"],[],["key"]]',
    ],
    link_format: [b'<http://a.example/1,2>; rel="first memento"; datetime="Sat, 02 Jan 2010 03:04:05 GMT", '],
    time: [b"20190301120000", b"2019-03-01T12:00:00.5+02:00", b"Sat, 02 Jan 2010 03:04:05 GMT", b"9999"],
    target: [
        b"*.example.org",
        b"https://ann@example.org:81/a%2Fb/*",
        b"https://web.archive.org/web/2019id_/http%3A//example.org/",
        b"https://data.commoncrawl.org/crawl-data/CC-MAIN-2024-22/a.warc.gz#bytes=1-2",
        b"https://archive.ph/20190301120000/https://example.org/",
        b"https://perma.cc/AAAA-BBBB",
    ],
    links: [
        b'[a](http://a.example/(b) "t") <a href="http://b.example/">`c <http://c.example>`_,"http://d.example"\n'
    ],
    url_list: [b'\xef\xbb\xbfname;url\r\n"a";http://a.example/\r\n'],
    search_query: [b'harbour "pilot fees" -draft c++ foo:bar \xe6\x9d\xb1'],
    warc_tail: [b"\x1f\x8b\x08\x00", b"WARC/1.1\r\n\r\n"],
}
PARSERS = {parser.__name__: parser for parser in SEEDS}


def feed(parser, data):
    with suppress(PastwebError):
        parser(data)
