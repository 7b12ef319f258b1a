import gzip
import io
import threading
import time

import pytest
from providers.services import JSON, SAMPLES, URL, CommonCrawl, failure, record
from support.answers import fenced, next_call
from support.recordings import recorded, recorded_target

from pastweb.errors import NothingToRead
from pastweb.testing import Answer
from pastweb.testing.conformance import Sample


@pytest.fixture
def crawl(world):
    return CommonCrawl(world.service("commoncrawl"))


@pytest.fixture
def client(world, crawl):
    return world.archive()


def yearly(crawl, years):
    for year in years:
        crawl.holds(Sample(URL, f"{year}-06-01T00:00:00Z", f"The fees of {year}"))


def serve_recorded(crawl, shared, index, *ranges):
    crawl.server.serve("/collinfo.json", recorded(shared, "commoncrawl/collinfo"))
    crawl.server.answers(recorded(shared, f"commoncrawl/{index}"), under="/CC-MAIN")
    numpages = recorded(shared, "commoncrawl/index-numpages")
    crawl.server.handle(lambda seen: numpages if seen.parameter("showNumPages") else None)
    for name in ranges:
        crawl.server.serve(
            recorded_target(shared, f"commoncrawl/{name}"), recorded(shared, f"commoncrawl/{name}")
        )


def test_a_recorded_row_leads_to_its_record_in_three_requests(shared, crawl, client):
    serve_recorded(crawl, shared, "index-exact", "warc-range-200")
    text = client.content("example.com", timestamp="2025-08").text()
    assert "captured: 2025-08-02T23:24:28Z" in text
    assert "Example Domain" in fenced(text)
    assert "asked CC-MAIN-2025-33; 114 other crawl(s)" in text
    assert [seen.headers.get("range") for seen in crawl.server.requests] == [
        None,
        None,
        "bytes=34323482-34324700",
    ]


def test_a_recorded_redirect_is_shown_as_one(shared, crawl, client):
    serve_recorded(crawl, shared, "index-redirect-rows", "warc-range-301")
    first = client.snapshots("commoncrawl.org/*", collection="CC-MAIN-2025-33").captures[0]
    assert first.status == 301
    assert "status 301" in client.content(first.snapshot).text()


def test_recorded_rows_of_an_older_crawl_are_listed(shared, crawl, client):
    serve_recorded(crawl, shared, "index-2017-rows")
    assert client.snapshots("commoncrawl.org/*", collection="CC-MAIN-2017-51").count == 10


@pytest.mark.parametrize("name", ["index-404-no-captures", "index-400-page-past-end"])
def test_no_captures_is_an_answer_that_names_the_crawls_asked(shared, crawl, client, name):
    serve_recorded(crawl, shared, name)
    listing = client.snapshots("commoncrawl.org/never")
    assert (listing.count, listing.failures) == (0, [])
    assert "asked CC-MAIN-2025-33, CC-MAIN-2025-30," in listing.text()
    assert "CC-MAIN-2008-2009; 109 other crawl(s) in these dates were not asked" in listing.text()


def test_a_recorded_overload_is_a_failure_when_the_files_fail_too(shared, crawl, client):
    serve_recorded(crawl, shared, "index-504")
    assert "commoncrawl: unavailable; CC-MAIN-2025-33: HTTP 504" in failure(client.snapshots, URL)


@pytest.mark.parametrize(
    ("under", "answer"),
    [("/CC-MAIN", Answer("<h1>Not Found</h1>", 404)), ("/collinfo", Answer("[]", 200, JSON))],
)
def test_another_404_or_an_empty_list_of_crawls_is_a_failure(crawl, client, under, answer):
    yearly(crawl, [2020])
    crawl.server.answers(answer, under=under)
    assert "commoncrawl: unavailable" in failure(client.snapshots, URL)


@pytest.mark.parametrize("has_index_server", [True, False])
def test_a_real_crawl_file_is_read_by_range(shared, crawl, client, has_index_server):
    from warcio import ArchiveIterator

    name = "crawl-data/CC-MAIN-2024-10/warc/whirlwind.warc.gz"
    crawl.files[name] = (shared / "corpus/warc/commoncrawl/whirlwind.warc.gz").read_bytes()
    records = ArchiveIterator(io.BytesIO(crawl.files[name]))
    next(one for one in records if one.rec_type == "response")
    sample = Sample("https://an.wikipedia.org/wiki/Escopete", "2024-05-18T01:58:10Z", "")
    crawl.lists(sample, crawl.crawl(2024), name, records.get_record_offset(), records.get_record_length())
    if not has_index_server:
        crawl.loses_its_index()
    text = client.content(sample.url).text()
    assert f"captured: {sample.time}" in text
    assert "Guadalachara" in fenced(text)
    assert "partial" not in text
    assert ("read from its files" in text) != has_index_server


def test_an_arc_record_is_read(shared, crawl, client):
    name = "parse-output/segment/1/example.arc.gz"
    crawl.files[name] = (shared / "corpus/warc/pywb/example.arc.gz").read_bytes()
    text = client.content(f"https://data.commoncrawl.org/{name}#bytes=171-1026").text()
    assert "url: http://example.com/\ncaptured: 2014-02-16T05:02:21Z" in text
    assert "Example Domain" in fenced(text)
    assert "partial" not in text


def test_a_wide_window_is_spread_over_and_the_rest_are_counted(crawl, client):
    yearly(crawl, range(2001, 2022))
    listing = client.snapshots(URL, from_="2001", to="2021")
    assert [capture.time.year for capture in listing.captures] == [2021, 2017, 2013, 2009, 2005, 2001]
    assert "CC-MAIN-2001-10; 15 other crawl(s)" in listing.text()


def test_dates_with_no_crawl_are_said_to_have_none(crawl, client):
    yearly(crawl, [2020])
    assert "none of its crawls ran in these dates" in client.snapshots(URL, to="1999").text()


def test_a_read_by_date_asks_one_crawl_and_its_continuation_none(world, crawl, client):
    yearly(crawl, range(2001, 2022))
    text = client.content(URL, timestamp="2015", max_chars=5).text()
    assert [seen.path for seen in crawl.queries] == ["/CC-MAIN-2015-10-index"]
    crawl.server.stop()
    assert "ees of 2015" in world.archive().content(**next_call(text)).text()


def test_finding_nothing_says_how_much_was_not_looked_at(crawl, client):
    yearly(crawl, range(2001, 2022))
    with pytest.raises(NothingToRead, match="15 other crawl"):
        client.content(URL + "/other")


@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_rows_of_overlapping_crawls_come_in_order(crawl, client, order):
    crawls = [crawl.crawl(2020, "01-01", "08-31", 10), crawl.crawl(2020, "02-01", "12-31", 20)]
    for month in range(1, 9):
        crawl.holds(Sample(URL, f"2020-0{month}-01T00:00:00Z", ""), crawl=crawls[month % 2 == 0])
    months = [capture.time.month for capture in client.snapshots(URL, order=order).captures]
    assert months == sorted(range(1, 9), reverse=order == "newest")


@pytest.mark.parametrize("has_index_server", [True, False])
@pytest.mark.parametrize(("target", "count"), [("harbour.test/b/*", 14), ("*.harbour.test", 58)])
def test_a_wildcard_follows_every_page_and_merges_the_crawls(crawl, client, has_index_server, target, count):
    crawl.rows_per_page = 4
    pages = [f"harbour.test/{folder}/{number}" for folder in ("a", "b", "b-2", "c") for number in range(7)]
    for page in [*pages, "shop.harbour.test/", "harbour-inn.test/", "aaa.test/", "zzz.test/"]:
        for year in (2019, 2020):
            crawl.holds(Sample(f"http://{page}", f"{year}-06-01T00:00:00Z", ""))
    if not has_index_server:
        crawl.loses_its_index()
    places = [(capture.key, capture.stamp) for capture in client.snapshots(target, limit=100).captures]
    assert places == sorted(set(places))
    assert len(places) == count


def test_a_large_cluster_index_is_searched_and_not_downloaded(crawl, client):
    crawl.rows_per_block, name = 1, crawl.crawl(2020)
    page = f"http://site{{:05}}.test/{'long' * 40}".format
    for number in range(10_000):
        crawl.lists(Sample(page(number), "2020-06-01T00:00:00Z", ""), name, "a.warc.gz", number, 1)
    crawl.loses_its_index()
    summary = next(data for file, data in crawl.files.items() if file.endswith("cluster.idx"))
    at_an_edge = summary[: 5 << 16].count(b"\n")
    for number in (7_777, 0, 9_999, *range(at_an_edge - 1, at_an_edge + 3)):
        crawl.server.requests.clear()
        (capture,) = client.snapshots(page(number)).captures
        assert capture.snapshot.endswith(f"#bytes={number}-{number}")
        assert sum(seen.path.endswith("cluster.idx") for seen in crawl.server.requests) <= 8


def test_the_list_of_crawls_outlasts_an_outage(crawl, client):
    yearly(crawl, [2020])
    client.snapshots(URL)
    crawl.loses_its_index()
    crawl.server.answers(Answer("", 502), under="/collinfo")
    listing = client.snapshots(URL, cache=False)
    assert listing.count == 1
    assert "an earlier copy was used" in listing.text()


def test_an_index_that_says_slow_down_is_left_alone(crawl, client):
    yearly(crawl, [2020])
    crawl.loses_its_index(Answer("", 503))
    for _ in range(2):
        assert "commoncrawl: rate limited" in failure(client.snapshots, URL)
    assert len(crawl.queries) == 1


def test_a_block_is_not_got_round_by_the_files(crawl, client):
    yearly(crawl, [2020])
    crawl.loses_its_index(Answer(status=0))
    assert "commoncrawl: refused" in failure(client.snapshots, URL)
    assert "commoncrawl: rate limited" in failure(client.snapshots, URL)
    assert not any("range" in seen.headers for seen in crawl.server.requests)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (Answer("", 403), "rate limited; retry in 60 s"),
        (Answer(b"x" * 100_000, headers={}), "HTTP 200 instead of a byte range"),
        (Answer(b"x", 206, {"Content-Range": "bytes 0-0/9"}), "other bytes than the range"),
    ],
)
def test_only_the_range_asked_for_is_read(crawl, client, answer, said):
    yearly(crawl, [2020])
    crawl.server.answers(answer, under="/crawl-data")
    assert said in failure(client.content, URL)


@pytest.mark.parametrize(
    ("member", "said"),
    [
        (record(SAMPLES[0]._replace(url="http://other.test/")), "of another page"),
        (record(SAMPLES[0])[:-30], "cannot be read"),
        (gzip.compress(b"no record at all"), "cannot be read"),
    ],
    ids=["other page", "torn", "junk"],
)
def test_a_wrong_or_damaged_record_is_not_the_page(crawl, client, member, said):
    crawl.holds(SAMPLES[0], member)
    assert said in failure(client.content, URL)


@pytest.mark.parametrize(
    "options",
    [
        {"warc": ["WARC-Truncated: length"]},
        {"body": b"<p>Mooring " + b"x" * ((1 << 20) - 11)},
        {"http": ["Content-Length: 9999"]},
    ],
    ids=["marked", "at the cap", "short"],
)
def test_a_truncated_record_is_partial(crawl, client, options):
    crawl.holds(SAMPLES[0], record(SAMPLES[0], **options))
    assert "partial" in client.content(URL).text().partition("--- begin")[0]


def test_half_a_pdf_is_partial_and_proves_no_absence(crawl, client):
    body = b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog /Pages 2 0 R"
    crawl.holds(SAMPLES[0], record(SAMPLES[0], body, warc=["WARC-Truncated: length"]))
    text = client.content(URL, find="mooring").text()
    assert "truncated by the crawler" in text
    assert "%PDF" not in text


@pytest.mark.parametrize(
    ("body", "http"),
    [
        (b"<p>Fees</p>", ["Content-Encoding: gzip", "Transfer-Encoding: chunked"]),
        (b"4\r\n<p>F\r\n7\r\nees</p>\r\n0\r\n\r\n", ["Transfer-Encoding: chunked"]),
        (gzip.compress(b"<p>Fees</p>"), ["Content-Encoding: gzip"]),
        (b"\r\n<p>Fees</p>", ["Content-Length: 11"]),
    ],
    ids=["stale headers", "chunks", "gzip", "stray line"],
)
def test_framing_is_undone_only_where_the_bytes_agree(crawl, client, body, http):
    crawl.holds(SAMPLES[0], record(SAMPLES[0], body, http=http))
    assert fenced(client.content(URL, format="raw").text()) == "<p>Fees</p>"


def test_a_revisit_leads_to_the_earlier_crawl(crawl, client):
    crawl.holds(SAMPLES[0])
    crawl.holds(SAMPLES[1], record(SAMPLES[1], b"", kind="revisit", status="304 Not Modified"))
    assert f"captured: {SAMPLES[0].time}" in client.content(URL).text()


def test_a_paced_host_gets_one_request_at_a_time(world):
    crawl = CommonCrawl(world.service("commoncrawl", index_per_minute=60_000, replay_per_minute=60_000))
    yearly(crawl, [2019, 2020])
    overlaps, under_way = [], threading.Lock()

    @crawl.server.handle
    def _(seen):
        overlaps.append(under_way.locked())
        with under_way:
            time.sleep(0.05)

    assert "+The fees of 2020" in world.archive().diff(URL, before="2019", after="2020").text()
    assert not any(overlaps)
