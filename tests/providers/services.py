"""Synthetic archives, written from each service's documentation. Each function sets up a loopback server."""

import gzip
import json
import re
from urllib.parse import unquote

import pytest

from pastweb.errors import NoAnswer
from pastweb.model import times, urls
from pastweb.model.target import Target
from pastweb.testing import Answer
from pastweb.testing.conformance import Sample

URL = "http://harbour.test/fees"
SAMPLES = [
    Sample(URL, "2018-03-01T10:00:00Z", "Mooring costs four pounds"),
    Sample(URL, "2019-06-02T11:20:45Z", "Mooring costs five pounds"),
    Sample(URL, "2021-01-05T08:00:00Z", "Mooring costs nine pounds"),
]
PLAIN = {"Content-Type": "text/plain"}
JSON = {"Content-Type": "application/json"}
NO_MEMENTOS = Answer("404 page not found\n", 404, {"X-Memento-Count": "0"})


def failure(call, *args, **arguments):
    """What a call says when no provider could answer it."""
    with pytest.raises(NoAnswer) as raised:
        call(*args, **arguments)
    return str(raised.value)


def time_of(sample):
    return times.parse_period(sample.time, "time").start


def stamp_of(sample):
    return times.stamp(time_of(sample))


def page_of(sample):
    return f"<html><title>Harbour</title><p>{sample.words} a night.</p></html>"


def memento(sample, body=None, **headers):
    date = times.http_date(time_of(sample))
    facts = {"Content-Type": "text/html", "Memento-Datetime": date, "Link": f'<{sample.url}>; rel="original"'}
    return Answer(body or page_of(sample), headers=facts | headers)


def timemap(entries, *links):
    """`entries` are (address, sample)."""
    mementos = [f'<{to}>; rel="memento"; datetime="{times.http_date(time_of(one))}"' for to, one in entries]
    return Answer(",\n".join([f'<{URL}>; rel="original"', *links, *mementos]) + ",\n", headers=PLAIN)


def matching(samples, url, scope="exact"):
    target = Target(urls.parse_url(url, "url"), scope or "exact")
    return [sample for sample in samples if target.covers(urls.surt(sample.url))]


def serve_timemap(server, prefix, address_of, none, samples=SAMPLES):
    @server.handle
    def _(seen):
        if not seen.target.startswith(prefix):
            return None
        held = matching(samples, unquote(seen.target.removeprefix(prefix)))
        return timemap([(address_of(sample), sample) for sample in held]) if held else none


def serve_replay(server, prefix, samples=SAMPLES):
    """Like pywb, it serves the nearest capture with no redirect, and adds a banner except under id_."""

    @server.handle
    def _(seen):
        asked = re.fullmatch(rf"{prefix}(\d{{14}})(id_)?/(.+)", seen.target)
        if not asked or not (held := matching(samples, asked[3])):
            return None
        time = times.parse_stamp(asked[1])[0]
        nearest = min(held, key=lambda sample: abs(time_of(sample) - time))
        return memento(nearest, page_of(nearest) + ("" if asked[2] else "<p>12 captures</p>"))


def serve_pywb(server, index, replay, samples=SAMPLES, *, columns=False):
    serve_replay(server, replay, samples)

    def line(sample):
        start = f"{urls.surt(sample.url)} {stamp_of(sample)}"
        if columns:
            return f"{start} {sample.url} text/html 200 - 100\n"
        return f"{start} {json.dumps({'url': sample.url, 'mime': 'text/html'})}\n"

    @server.handle
    def _(seen):
        if seen.path != index:
            return None
        held = matching(samples, seen.parameter("url"), seen.parameter("matchType"))
        start, end = seen.parameter("from"), seen.parameter("to") or "9"
        lines = sorted(line(sample) for sample in held if start <= stamp_of(sample) <= end)
        if seen.parameter("sort") == "reverse" or seen.parameter("reverse"):
            lines.reverse()
        return Answer("".join(lines[: int(seen.parameter("limit"))]), headers=PLAIN)


def serve_archive_today(server):
    none = Answer("TimeMap does not exists. The archive has no Mementos for the requested URI", 404, PLAIN)
    serve_replay(server, "/")
    serve_timemap(server, "/timemap/", lambda one: f"http://archive.md/{stamp_of(one)}/{one.url}", none)


def serve_memgator(server):
    serve_replay(server, "/held/")
    address = f"{server.url}/held/{{}}mp_/{URL}".format
    serve_timemap(server, "/timemap/link/", lambda sample: address(stamp_of(sample)), NO_MEMENTOS)


def record(sample, body=None, *, kind="response", status="200 OK", http=(), warc=()):
    body = page_of(sample).encode() if body is None else body
    block = "\r\n".join([f"HTTP/1.1 {status}", "Content-Type: text/html", *http, "", ""]).encode() + body
    fields = [f"WARC-Type: {kind}", f"WARC-Date: {sample.time}", f"WARC-Target-URI: {sample.url}", *warc]
    head = "\r\n".join(["WARC/1.0", *fields, f"Content-Length: {len(block)}", "", ""])
    return gzip.compress(head.encode() + block + b"\r\n\r\n")


def guid_of(sample):
    return f"AB12-{sample.time[:4]}"


def perma_link(sample):
    captures = [{"role": "primary", "status": "success", "url": sample.url}]
    return {
        "guid": guid_of(sample),
        "url": sample.url,
        "creation_timestamp": sample.time,
        "captures": captures,
    }


def serve_perma(server):
    serve_timemap(server, "/timemap/link/", lambda sample: f"https://perma.cc/{guid_of(sample)}", NO_MEMENTOS)
    for sample in SAMPLES:
        logo = record(sample._replace(url="http://harbour.test/logo"), b"logo")
        server.serve(f"/{guid_of(sample)}", memento(sample, "<p>The player</p>"))
        server.serve(f"/{guid_of(sample)}?type=warc_download", Answer(logo + record(sample), headers={}))


def serve_perma_account(server, key):
    @server.handle
    def _(seen):
        if not seen.path.startswith("/v1/archives/"):
            return None
        if seen.headers.get("authorization") != f"ApiKey {key}":
            return Answer('{"detail": "Invalid token."}', 401, JSON)
        for sample in SAMPLES:
            if seen.path == f"/v1/archives/{guid_of(sample)}/download":
                return Answer(record(sample), headers={})
            if seen.path == f"/v1/archives/{guid_of(sample)}/":
                return Answer(json.dumps(perma_link(sample)), headers=JSON)
        if seen.path != "/v1/archives/":
            return None
        # It ignores the filter, as the real one does with a URL that it cannot parse.
        links = [*SAMPLES[::-1], Sample("http://other.test/", "2017-01-01T00:00:00Z", "")]
        page = [perma_link(link) for link in links[int(seen.parameter("offset")) :][:2]]
        return Answer(json.dumps({"meta": {"limit": 2, "next": "more"}, "objects": page}), headers=JSON)


def serve_conifer(server):
    @server.handle
    def _(seen):
        if (seen.parameter("user"), seen.parameter("coll")) != ("port", "notices"):
            return Answer('{"error": "no_such_collection"}', 404, JSON)
        held = [*SAMPLES[::-1], SAMPLES[0]._replace(url=URL + "-old")]
        found = [
            {"url": one.url, "timestamp": stamp_of(one)} for one in held if seen.parameter("url") in one.url
        ]
        return Answer(json.dumps({"results": found}), headers=JSON)


def serve_webcite(server):
    samples = []
    for number, sample in enumerate(SAMPLES):
        facts = (
            "<br />\n<b>Warning</b>: something on line <b>7</b><br /><queryresult><result status='success'>"
            f"<timestamp>{sample.time[:19].replace('T', ' ')}</timestamp><original_url>{URL}</original_url>"
            f"<webcite_raw_url>http://www.webcitation.org/cache/{number}</webcite_raw_url></result></queryresult>"
        )
        server.serve(f"/query?returnxml=true&id=5abcDEFG{number}", facts)
        server.serve(f"/cache/{number}", page_of(sample))
        samples.append(sample._replace(snapshot=f"https://www.webcitation.org/5abcDEFG{number}"))
    return samples


class CommonCrawl:
    """The index server and the data host. Rows are the same on both."""

    def __init__(self, server):
        self.server, self.rows_per_page, self.rows_per_block = server, 10_000, 3
        self.crawls, self.lines, self.files = {}, {}, {}
        server.handle(self._index)
        server.handle(self._data)

    @property
    def queries(self):
        return [seen for seen in self.server.requests if seen.path.endswith("-index")]

    def crawl(self, year, start="01-01", end="12-31", week=10):
        name = f"CC-MAIN-{year}-{week}"
        dates = {"from": f"{year}-{start}T00:00:00", "to": f"{year}-{end}T23:59:59"}
        self.crawls.setdefault(
            name, {"id": name, "cdx-api": f"https://index.commoncrawl.org/{name}-index"} | dates
        )
        return name

    def holds(self, sample, member=None, crawl=None):
        crawl, member = crawl or self.crawl(sample.time[:4]), member or record(sample)
        name = f"crawl-data/{crawl}/warc/0.warc.gz"
        self.lists(sample, crawl, name, len(self.files.setdefault(name, b"")), len(member))
        self.files[name] += member

    def lists(self, sample, crawl, name, offset, length):
        row = {
            "url": sample.url,
            "status": "200",
            "filename": name,
            "offset": str(offset),
            "length": str(length),
        }
        self.lines.setdefault(crawl, []).append(
            f"{urls.surt(sample.url)} {stamp_of(sample)} {json.dumps(row)}\n"
        )

    def loses_its_index(self, answer=None):
        for crawl in self.crawls:
            lines, folder = sorted(self.lines.get(crawl, [])), f"cc-index/collections/{crawl}/indexes/"
            summary, shards = [], [bytearray(), bytearray()]
            for start in range(0, len(lines), self.rows_per_block):
                block = gzip.compress("".join(lines[start : start + self.rows_per_block]).encode(), 1)
                shard = 2 * start // len(lines)
                place = f"cdx-0000{shard}.gz\t{len(shards[shard])}\t{len(block)}\t{start}"
                summary.append(f"{lines[start].partition(' {')[0]}\t{place}\n")
                shards[shard] += block
            self.files[folder + "cluster.idx"] = "".join(summary).encode()
            self.files |= {
                f"{folder}cdx-0000{number}.gz": bytes(shard) for number, shard in enumerate(shards)
            }
        self.server.answers(answer or Answer("<h1>504 Gateway Time-out</h1>", 504), under="/CC-MAIN")

    def _index(self, seen):
        if seen.path == "/collinfo.json":
            return Answer(json.dumps([self.crawls[name] for name in sorted(self.crawls)[::-1]]), headers=JSON)
        if (crawl := seen.path[1:].removesuffix("-index")) not in self.crawls:
            return None
        target = Target(urls.parse_url(seen.parameter("url"), "url"), seen.parameter("matchType"))
        lines = sorted(line for line in self.lines.get(crawl, []) if target.covers(line.split()[0]))
        if seen.parameter("showNumPages"):
            return Answer(json.dumps({"pages": -(-len(lines) // self.rows_per_page)}), headers=JSON)
        page = lines[int(seen.parameter("page")) * self.rows_per_page :][: self.rows_per_page]
        none = Answer('{"message": "No Captures found for: it"}', 404, JSON)
        return Answer("".join(page), headers=PLAIN) if page else none

    def _data(self, seen):
        if (data := self.files.get(seen.path[1:])) is None:
            return None
        first, last = map(int, seen.headers["range"].removeprefix("bytes=").split("-"))
        part = data[first : last + 1]
        return Answer(part, 206, {"Content-Range": f"bytes {first}-{first + len(part) - 1}/{len(data)}"})
