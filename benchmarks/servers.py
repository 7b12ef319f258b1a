"""The loopback servers of the benchmarks, each run as a process of its own. It prints its URL."""

import random
import re
import sys
from datetime import UTC, datetime, timedelta
from itertools import accumulate, cycle, islice, pairwise

from rig import CORPUS, corpus_pages

from pastweb.model import times
from pastweb.testing import Answer, StandInArchive

URL = "https://example.org/page"
CLAUSE = "Disputes are settled by the harbour master."
START = datetime(2005, 1, 1, tzinfo=UTC)
SIZES = {"small": 5_000, "large": 2_000_000}
COPIES = 36
"""Of each page, so that no call finds the work of an earlier one done."""


def prose(size, edition=0):
    paragraph = (
        "<p>Paragraph {} of the harbour's rules, with <a href='/rules/{}'>a link</a> and a fee of {}.</p>"
    )
    count = size // len(paragraph)
    return "".join(paragraph.format(n, n, n + edition * (n % 40 == 7)) for n in range(count))


def live_pages(server):
    for folder in ("pages", "pages/articles", "versions"):
        for number, page in enumerate(corpus_pages(folder)):
            answer = Answer(page, headers={"Content-Type": "text/html"})
            server.serve(f"/{folder}/{number}", answer)
    server.serve("/huge", prose(10_000_000))


def yearly_captures(server):
    for number, page in enumerate(corpus_pages()[:100]):
        for year in range(2010, 2022):
            server.holds(f"{URL}/{number}", f"{year}-06-01", page + b"<!-- %d -->" % year, type="text/html")
    server.handle(
        lambda seen: (
            Answer(f"{len(server.requests)} {len(server.index_queries)}") if seen.path == "/count" else None
        )
    )


def many_rows(server):
    """Pages are made once, so that the server's own work is not what is timed."""
    row = (
        "org,example)/page/{0:07} 20190301120000 https://example.org/page/{0:07} text/html 200 {0:032} 1234\n"
    )
    rows = [row.format(number) for number in range(1_000_000)]
    pages = {}

    @server.handle
    def index(seen):
        total = 100_000 if seen.parameter("to").startswith("2019") else 1_000_000
        start = int(seen.parameter("resumeKey") or 0)
        end = min(start + int(seen.parameter("limit")), total)
        if (start, end, total) not in pages:
            pages[start, end, total] = (
                "".join(rows[start:end]) + (f"\n{end}\n" if end < total else "")
            ).encode()
        return Answer(pages[start, end, total], headers={"Content-Type": "text/plain"})


def slow_captures(server, count, hop_s):
    pages = corpus_pages()
    for number in range(int(count)):
        body = pages[number % len(pages)] + b"<p>Edition %d</p>" % number
        server.holds(URL, (START + timedelta(number)).isoformat(), body, type="text/html")
    server.latency_s = hop_s


def one_edit(server, count, index_s, hop_s, spread, share):
    """The clause comes after that share of the captures. A thousand are spaced as nasa.gov's really were."""
    page = corpus_pages("versions")[0]

    def body(number):
        return page + f"<!-- {number} --><p>{CLAUSE * (number >= share * count)}</p>".encode()

    if count > 1_000:
        server.holds_many(URL, int(count), body, start="2005", every_s=int(600_000_000 / count))
    else:
        rows = (CORPUS.with_name("recorded") / "wayback/cdx-text-resume-key.body").read_text()
        real = sorted({times.parse_period(stamp, "stamp").start for stamp in re.findall(r" (\d{14}) ", rows)})
        gaps = cycle(later - earlier for earlier, later in pairwise(real))
        for number, time in enumerate(islice(accumulate(gaps, initial=real[0]), int(count))):
            server.holds(URL, times.stamp(time), body(number))
    dice = random.Random(share)
    server.delay_s = lambda seen: (
        index_s if "/cdx/" in seen.path else min(max(hop_s * dice.lognormvariate(0, spread), 0.3), 3.8)
    )


def small_and_large(server):
    for name, size in SIZES.items():
        for year in range(2010, 2020):
            body = (prose(size, year // 2015) + f"<!-- {year} -->").encode()
            for copy in range(COPIES):
                server.holds(f"{URL}/{name}/{copy}", str(year), body)
        server.serve(f"/{name}", prose(size))
    for day in range(101):
        server.holds("https://example.org/".ljust(40, "x"), (START + timedelta(day)).isoformat())


if __name__ == "__main__":
    with StandInArchive() as stand_in:
        globals()[sys.argv[1]](stand_in, *map(float, sys.argv[2:]))
        print(stand_in.url, flush=True)
        sys.stdin.read()
