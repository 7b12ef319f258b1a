"""The Wayback Machine's recorded replies, and synthetic ones where nobody has recorded any."""

import gzip
import json
import re

import pytest
from providers.services import PLAIN, failure
from support.answers import fenced, pages
from support.recordings import recorded, recorded_target

from pastweb.errors import NothingToRead
from pastweb.testing import Answer

INDEX = "/cdx/search/cdx"
PAGE = "http://harbour.test/"


@pytest.fixture
def server(world):
    return world.service("wayback")


@pytest.fixture
def client(world, server):
    return world.archive()


def rows(*stamps, digests=None, key=None):
    lines = [
        f"test,harbour)/ {stamp} {PAGE} text/html 200 {digest * 32} 100\n"
        for stamp, digest in zip(stamps, digests or "A" * len(stamps), strict=True)
    ]
    return Answer("".join(lines) + (f"\n{key}\n" if key else ""), headers=PLAIN)


def years(first, last):
    return [f"{year}0101000000" for year in range(first, last + 1)]


def streamed(client, target, **arguments):
    parts = list(client.stream(target, provider="wayback", **arguments))
    return [capture for part in parts for capture in part.captures], parts[-1]


def replay(server, shared, *names):
    """Serves each where it was asked for, and gives the first one's snapshot URL."""
    targets = [
        recorded_target(shared, f"wayback/{name}").replace("%3A", ":").replace(":80/", "/") for name in names
    ]
    for name, target in zip(names, targets, strict=True):
        answer = recorded(shared, f"wayback/{name}")
        server.handle(lambda seen, answer=answer, target=target: answer if seen.target == target else None)
    return "https://web.archive.org" + targets[0]


def recorded_rows(shared, name):
    body = recorded(shared, f"wayback/{name}").body
    text = (gzip.decompress(body) if body[:2] == b"\x1f\x8b" else body).decode()
    table = json.loads(text)[1:] if text.startswith("[") else map(str.split, text.splitlines())
    return {(row[1], row[2]) for row in table if len(row) > 2 and "mailto:" not in row[2]}


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("cdx-text-resume-key", "nasa.gov"),
        ("cdx-text-old-resume-key", "cnn.com"),
        ("cdx-text-revisits", "energystar.gov"),
        ("cdx-text-revisit-of-redirect", "epa.gov/ghgreporting/san5779-factsheet"),
        ("cdx-text-prefix-filters", "nasa.gov/*"),
        ("cdx-json-prefix", "commoncrawl.org/*"),
        ("cdx-json-collapse-month", "apple.com"),
        ("timemap-json-11-columns", "nasa.gov"),
        ("rows-bad-timestamps", "usatoday.com/*"),
        ("rows-no-length", "cnn.com"),
    ],
)
def test_a_recorded_listing_gives_each_of_its_captures_once(shared, server, client, name, target):
    server.answers(recorded(shared, "wayback/cdx-text-empty"))
    server.answers(recorded(shared, f"wayback/{name}"), times=1)
    captures, end = streamed(client, target)
    expected = {stamp for stamp, url in recorded_rows(shared, name) if not re.search(r"//www\d", url)}
    assert {capture.stamp for capture in captures} == expected
    assert len({capture.snapshot for capture in captures}) == len(captures)
    assert not end.failures
    keys = {"cdx-text-resume-key": "eJxLzy_TyUssTtTUVzAyMDAxsDQwNTA3NTe0BABfMwZl"}
    keys["cdx-text-old-resume-key"] = "com%2Ccnn%29%2F+20010509235545"
    assert [seen.parameter("resumeKey") for seen in server.requests[1:]] == (
        [keys[name]] if name in keys else []
    )


def test_an_empty_listing_is_an_answer(shared, server, client):
    server.answers(recorded(shared, "wayback/cdx-text-empty"))
    assert "0 snapshot(s)" in client.snapshots("cnn.com", provider="wayback").text()


def test_a_status_filter_keeps_revisits(shared, server, client):
    server.answers(recorded(shared, "wayback/cdx-text-revisits"))
    captures, _ = streamed(client, "energystar.gov", status="200")
    assert "20200612014014" in [capture.stamp for capture in captures]
    assert {capture.url for capture in captures} == {"https://www.energystar.gov/"}


def test_junk_rows_are_skipped_without_failing_the_listing(shared, server, client):
    server.answers(recorded(shared, "wayback/rows-malformed-urls"))
    captures, end = streamed(client, "epa.gov/*")
    assert [capture.stamp for capture in captures] == ["20200418003811", "20200418005903"]
    assert not end.failures


def test_a_page_count_is_not_taken_for_an_empty_listing(shared, server, client):
    server.answers(recorded(shared, "wayback/timemap-numpages"))
    assert "wayback: unavailable" in failure(client.snapshots, "nasa.gov")


@pytest.mark.parametrize("name", ["cdx-403-excluded", "cdx-403-excluded-empty-body"])
def test_an_excluded_site_is_named_once_and_other_archives_still_answer(shared, world, server, name):
    server.answers(recorded(shared, f"wayback/{name}"))
    world.stand_in("city").holds(PAGE, "2019")
    world.configure(retries=2)
    text = world.archive().snapshots(PAGE).text()
    assert "wayback: excluded" in text
    assert "[city] 200" in text
    assert len(server.requests) == 1


@pytest.mark.parametrize("name", ["replay-200-excluded", "replay-403-excluded"])
def test_an_exclusion_notice_is_never_the_page(shared, server, client, name):
    assert "wayback: excluded" in failure(client.content, replay(server, shared, name))
    assert not client.list().entries


def test_a_page_that_was_never_archived_is_said_so_without_the_index(shared, server, client):
    with pytest.raises(NothingToRead):
        client.content(replay(server, shared, "replay-404-not-archived"))
    assert INDEX not in [seen.path for seen in server.requests]


@pytest.mark.parametrize(
    ("name", "captured", "status", "words"),
    [
        ("replay-200", "2008-03-28T04:14:43Z", 200, "crawl"),
        ("replay-200-gzip", "2017-11-24T15:13:15Z", 200, "migratory bird"),
        ("replay-archived-429", "2015-01-29T03:49:04Z", 429, "whoa there"),
        ("replay-archived-403", "2026-04-16T01:57:29Z", 403, "access denied"),
    ],
)
def test_a_recorded_capture_is_read_whatever_its_status(
    shared, server, client, name, captured, status, words
):
    text = client.content(replay(server, shared, name)).text()
    assert f"captured: {captured}" in text
    assert f"status {status}" in text
    assert words in fenced(text).lower()
    assert len(server.requests) <= 3
    assert "resting" not in client.providers().text()


def test_a_pasted_replay_url_is_read_without_the_toolbar(shared, server, client):
    replay(server, shared, "replay-200-gzip")
    source = fenced(client.content(replay(server, shared, "replay-200-rewritten"), format="raw").text())
    assert "Migratory Bird" in source
    assert "archive.org" not in source


def test_the_date_served_is_reported_and_not_the_date_asked(shared, server, client):
    asked = replay(server, shared, "replay-302-nearest")
    headers = {"Memento-Datetime": "Sun, 03 May 2015 09:01:25 GMT", "Content-Type": "text/html"}
    server.serve("/web/20150503090125id_/http://www.fws.gov/birds/", Answer("<p>Birds</p>", headers=headers))
    text = client.content(asked).text()
    assert "url: http://www.fws.gov/birds/\ncaptured: 2015-05-03T09:01:25Z" in text
    assert "gap: captured 6 days before the time asked" in text


def test_a_chain_of_redirects_ends_at_the_page(shared, server, client):
    server.serve(INDEX, rows())
    text = client.content(replay(server, shared, *(f"replay-chain-{step}" for step in "1234"))).text()
    assert "url: https://www.epa.gov/sites/production/files/signpost/cc.html" in text
    assert "captured: 2020-02-01T02:44:05Z" in text
    assert "redirected from: https://www.epa.gov/climatechange (301" in text


def test_a_loop_of_redirects_ends_with_its_reason(shared, server, client):
    text = client.content(replay(server, shared, *(f"replay-loop-{step}" for step in "1234"))).text()
    assert "in a loop" in text
    assert len(server.requests) == 4


def test_a_redirect_given_as_a_path_is_followed_within_the_archive(shared, server, client):
    text = client.content(replay(server, shared, "replay-archived-301-relative")).text()
    assert (
        "to https://www.whitehouse.gov/ostp/about/student/faqs, of which this archive has no capture" in text
    )


def test_an_archived_redirect_never_leads_to_the_live_site(world, server):
    site = world.site()
    headers = {"Memento-Datetime": "Tue, 01 Jan 2019 00:00:00 GMT", "Location": site.serve("/live", "Live")}
    server.serve(f"/web/20190101000000id_/{PAGE}", Answer(status=301, headers=headers))
    text = world.archive().content(f"https://web.archive.org/web/20190101000000/{PAGE}").text()
    assert "this is not the page itself" in text
    assert not site.requests


def test_a_missing_link_is_no_neighbour(wayback, archive):
    wayback.links_neighbours = False
    wayback.holds(PAGE, "2020", "<p>The home page</p>")
    wayback.holds(PAGE + "fees", "2010", "<p>Four pounds</p>")
    wayback.holds(PAGE + "fees", "2020", "<p>Nine pounds</p>")
    assert fenced(archive.content(PAGE + "fees", timestamp="2018").text()) == "Four pounds"


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (
            Answer("<p>This type of CDX query requires authorization.</p>", 403),
            "refused; the archive will not list",
        ),
        (Answer("<html><title>Internet Archive: Temporarily Offline</title>"), "temporarily offline"),
        (Answer("org.archive.RobotAccessControlException: Blocked\n", headers=PLAIN), "excluded"),
        (Answer('<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Strict//EN">\n'), "with a web page"),
        (Answer("", 429), "rate limited; retry in 60 s"),
        (Answer("", 400), "HTTP 400"),
        (Answer("<html>No captures here</html>", 404), "HTTP 404"),
    ],
)
def test_a_reply_that_is_no_listing_is_a_named_failure(server, client, answer, said):
    server.answers(answer)
    assert said in failure(client.snapshots, PAGE)


def test_a_challenge_page_is_blocked_with_a_link_and_is_not_kept(server, client):
    server.answers(Answer("<h1>Confirm you are a person</h1>"))
    said = failure(client.content, f"https://web.archive.org/web/20190101000000/{PAGE}")
    assert "refused; blocked by a bot check" in said
    assert f"by hand: {server.url}/web/20190101000000" in said
    assert len(server.requests) == 1
    assert not client.list().entries


@pytest.mark.parametrize("name", ["wayback", "arquivo", "webarchiv", "commoncrawl"])
def test_a_url_inside_a_query_arrives_whole(world, name):
    server = world.service(name)
    server.answers(Answer(""))
    collection = "CC-MAIN-2020-10" if name == "commoncrawl" else ""
    world.archive().snapshots("http://shop.test/v.php?cat=a+b&id=7&limit=1#top", collection=collection)
    (seen,) = server.requests
    assert seen.query["url"] == ["http://shop.test/v.php?cat=a+b&id=7&limit=1"]
    assert "1" not in seen.query.get("limit", [])


def test_impossible_stamps_are_flagged_and_replayed_as_they_are(server, client):
    odd = ["20030500101500", "20030007101500", "200305071015"]
    server.serve(INDEX, rows(*odd, "20040101000000"))
    listing = client.snapshots(PAGE)
    assert {capture.stamp for capture in listing.captures if capture.estimated} == set(odd)
    assert {capture.time.year for capture in listing.captures} == {2003, 2004}
    headers = {"Memento-Datetime": "Sat, 10 May 2003 15:00:00 GMT", "Content-Type": "text/html"}
    server.serve(f"/web/{odd[0]}id_/{PAGE}", Answer("<p>Odd</p>", headers=headers))
    snapshot = next(capture.snapshot for capture in listing.captures if capture.stamp == odd[0])
    assert f"estimated from the impossible stamp {odd[0]}" in client.content(snapshot).text()


def test_duplicates_are_collapsed_here_and_the_latest_sighting_shows(server, client):
    server.serve(INDEX, rows(*years(2001, 2005), digests="AABAA"))
    spans = client.snapshots(PAGE, per="change").spans
    assert [(span.first_seen.year, span.last_seen.year) for span in spans] == [
        (2004, 2005),
        (2003, 2003),
        (2001, 2002),
    ]
    assert client.snapshots(PAGE, limit=1).captures[0].time.year == 2005


def paged(server, second):
    answers = {"": rows(*years(2001, 2003), key="a"), "a": second, "b": rows(*years(2007, 2007))}
    server.handle(lambda seen: answers[seen.parameter("resumeKey")])


@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_every_page_is_followed(server, client, order):
    paged(server, rows(*years(2004, 2006), key="b"))
    listed = [
        row.stamp for page in pages(client.snapshots, PAGE, limit=2, order=order) for row in page.captures
    ]
    assert listed == sorted(years(2001, 2007), reverse=order == "newest")
    assert all(seen.parameter("fl").startswith("urlkey") for seen in server.requests)


@pytest.mark.parametrize("order", ["oldest", "newest"])
@pytest.mark.parametrize(("second", "count"), [(rows(*years(2004, 2006), key="a"), 6), (Answer("", 503), 3)])
def test_paging_that_breaks_gives_its_rows_marked_incomplete(server, client, second, count, order):
    paged(server, second)
    listing = client.snapshots(PAGE, order=order)
    assert len(listing.captures) == count
    assert "incomplete" in listing.headline()


def test_a_body_cut_in_a_row_is_incomplete_and_not_cached(server, client):
    server.answers(rows(*years(2001, 2003)))
    server.answers(Answer(rows(*years(2001, 2003)).body[:-20], headers=PLAIN), times=1)
    assert client.snapshots(PAGE, order="oldest").is_incomplete
    assert len(client.snapshots(PAGE, order="oldest").captures) == 3


def test_pages_that_run_backwards_lose_no_row(world):
    server = world.service("archive-it")

    @server.handle
    def _(seen):
        left = [stamp for stamp in years(2001, 2012)[::-1] if stamp <= (seen.parameter("to") or "9")]
        start = int(seen.parameter("resumeKey") or 0)
        return rows(*left[start : start + 3], key=start + 3 if left[start + 3 :] else None)

    listing = world.archive().snapshots(PAGE, limit=100, collection="1")
    assert [capture.stamp for capture in listing.captures] == years(2001, 2012)[::-1]


@pytest.mark.parametrize(
    ("size", "headers"), [(900, {"Warning": '299 wayback content truncated by "time"'}), (1 << 20, {})]
)
def test_a_capture_that_the_crawler_truncated_proves_no_absence(wayback, archive, size, headers):
    wayback.holds("http://harbour.test/", "2019", "<p>Harbour fees ".ljust(size, "x"), headers=headers)
    for _ in ("replayed", "kept"):
        text = archive.content("harbour.test", timestamp="2019", find="mooring").text()
        assert "truncated by the crawler" in text
        assert "not in this page" not in text
