"""Which pages a site has lost, pages that share an index key, and archives that are slow or huge."""

import csv
import io
import itertools
import json
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from providers.services import CommonCrawl
from support.answers import next_call, pages

from pastweb.errors import InvalidArgument, NoAnswer
from pastweb.model import times
from pastweb.providers import cdx_request
from pastweb.query import listing
from pastweb.testing import Answer
from pastweb.testing.conformance import Sample

SITE = "https://agency.example"
ALL = "agency.example/*"
URL = f"{SITE}/page"


def states(*listings):
    return [
        (row.url.removeprefix(SITE), span.state)
        for each in listings
        for row, span in zip(each.captures, each.spans, strict=True)
    ]


def went(server, path, good="2018", gone="2021", **options):
    server.holds(SITE + path, good, **options)
    server.holds(SITE + path, gone, "Not found", status=404)


@pytest.fixture
def agency(wayback):
    for number in range(380):
        path = f"/{('climate', 'news', 'equity', 'grants')[number % 4]}/report-on-topic-{number}"
        wayback.holds(SITE + path, f"2024-{number % 12 + 1:02}")
        wayback.holds(SITE + path, f"2025-03-{number % 28 + 1:02}", status=200 if number % 2 else 404)
    return wayback


def test_one_call_gives_a_sites_totals_and_where_it_lost_pages(agency, archive):
    assert archive.snapshots(ALL, per="url").text().splitlines()[1:3] == [
        "totals: 380 page(s): 190 gone, 0 error, 0 redirects, 190 alive",
        "gone by folder: /climate/ 95 of 95, /equity/ 95 of 95",
    ]
    assert len(agency.index_queries) == 1


def test_the_gone_pages_are_named_compactly_each_once(agency, archive):
    listings = pages(archive.snapshots, ALL, state="gone", limit=100)
    assert len(set(states(*listings))) == len(states(*listings)) == 190
    assert {state for _, state in states(*listings)} == {"gone"}
    assert "GONE between 2024-01-01 and 2025-03-01: /climate/report-on-topic-0" in listings[0].text()
    assert len(archive.snapshots(ALL, state="gone", limit=50).text()) < 6_000
    with pytest.raises(InvalidArgument, match="per: expected url"):
        archive.snapshots(ALL, state="gone", per="year")


def test_a_table_has_the_dates_between_which_a_page_went(world, wayback):
    went(wayback, "/a")
    wayback.holds(SITE + "/a", "2019", status=503)
    wayback.holds(SITE + "/a", "2022", status=503)
    wayback.holds(SITE + "/a", "2023", status=410)
    wayback.holds(SITE + "/never", "2020", status=404)
    run = world.run("snapshots", ALL, "--state", "gone", "--limit", "0", "--csv")
    (row,) = csv.DictReader(io.StringIO(run.stdout))
    assert (row["state"], row["last_good_time"][:4], row["since"][:4]) == ("gone", "2018", "2021")
    assert "totals: 2 page(s): 1 gone, 1 error" in run.stderr


@pytest.mark.parametrize("target", [ALL, SITE + "/a.pdf"])
@pytest.mark.parametrize("only", [{"status": "404"}, {"status": "200"}, {"type": "pdf"}, {"from_": "2017"}])
def test_filters_choose_pages_and_never_the_evidence(archive, wayback, target, only):
    went(wayback, "/a.pdf", "2016", "2018", type="application/pdf")
    wayback.holds(SITE + "/old", "2010", status=301)
    found = archive.snapshots(target, per="url", **only)
    assert states(found) == [("/a.pdf", "gone")]
    assert found.spans[0].last_good.time.year == 2016


def test_a_revisit_in_a_later_reply_has_the_state_of_what_it_repeats(archive, wayback):
    wayback.rows_per_page = 1
    went(wayback, "/back", body="Here")
    wayback.holds(SITE + "/back", "2022", "Here", revisit=True)
    went(wayback, "/gone")
    wayback.holds(SITE + "/gone", "2022", "Not found", status=404, revisit=True)
    assert states(archive.snapshots(ALL, per="url")) == [("/back", "alive"), ("/gone", "gone")]


def test_a_page_whose_listing_broke_off_gets_no_verdict(archive, wayback):
    wayback.rows_per_page = 3
    went(wayback, "/a")
    went(wayback, "/b")
    wayback.handle(lambda seen: Answer(status=503) if len(wayback.requests) == 2 else None)
    first, second = pages(archive.snapshots, ALL, per="url")
    assert "totals so far: 2 page(s): 1 gone, 0 error, 0 redirects, 0 alive, 1 unknown" in first.text()
    assert states(first, second) == [("/a", "gone"), ("/b", "gone")]


def test_another_spelling_is_left_out_and_named(archive, wayback):
    wayback.holds(f"{SITE}/watch?v=AbCd", "2018")
    wayback.holds(f"{SITE}/docs/a", "2018")
    for target, other in ((f"{SITE}/watch?v=aBcD", "watch?v=AbCd"), (f"{SITE}/Docs/*", "docs/a")):
        found = archive.snapshots(target)
        assert not found.count
        assert f"only another spelling is held: {SITE}/{other}" in found.text()
    wayback.holds("http://www.agency.example:80/watch?v=aBcD", "2019")
    found = archive.snapshots(f"{SITE}/watch?v=aBcD", cache=False)
    assert ([row.time.year for row in found.captures], found.other_spellings) == (
        [2019],
        {f"{SITE}/watch?v=AbCd": 1},
    )


@pytest.mark.parametrize(("per", "rows"), [("url", 2), ("change", 3), ("year", 2), ("capture", 6)])
def test_spellings_that_interleave_are_grouped_apart(archive, wayback, per, rows):
    wayback.rows_per_page = 2
    for month, (path, body) in enumerate(zip("AaAaAa", "xxxyxy", strict=True), 1):
        wayback.holds(f"{SITE}/{path}", f"2019-0{month}", body)
    found = [row for each in pages(archive.snapshots, ALL, per=per, limit=1) for row in each.captures]
    assert len(set(found)) == len(found) == rows
    assert {row.url[-1] for row in found} == {"A", "a"}


@pytest.mark.parametrize("order", ["newest", "oldest"])
@pytest.mark.parametrize("target", [URL, ALL])
def test_a_periods_row_is_its_first_good_capture_of_this_page(archive, wayback, order, target):
    wayback.holds(URL, "2018-01", "", status=301)
    wayback.holds(URL, "2018-02", "Of nothing listed", revisit=True)
    wayback.holds(URL, "2018-03")
    wayback.holds(URL, "2018-04")
    wayback.holds(URL, "2019-05", status=404)
    wayback.holds(f"{SITE}/PAGE", "2020-01")
    wayback.holds(URL, "2020-06")
    found = [
        row
        for each in pages(archive.snapshots, target, per="year", order=order, limit=1)
        for row in each.captures
    ]
    assert sorted(row.stamp[:6] for row in found if row.url == URL) == ["201803", "201905", "202006"]


def test_an_archive_that_failed_at_first_adds_pages_and_corrects_verdicts(world, wayback):
    city = world.stand_in("city")
    for path in ("/a", "/c", "/d", "/e"):
        went(wayback, path)
    for path, at in (("/a", "2024"), ("/b", "2024"), ("/c", "2015")):
        city.holds(SITE + path, at)
    city.answers(Answer(status=503), times=1)
    first, *others = pages(world.archive().snapshots, ALL, per="url", limit=2)
    assert states(first) == [("/a", "gone"), ("/c", "gone")]
    assert states(*others) == [("/a", "alive"), ("/b", "alive"), ("/d", "gone"), ("/e", "gone")]
    assert [span.is_correction for span in others[0].spans] == [True, False]
    assert "/a 200 correction: alive" in others[0].text()


def test_a_page_that_only_the_late_archive_brings_within_the_filter_is_not_lost(world, wayback):
    city = world.stand_in("city")
    wayback.holds(SITE + "/a", "2021", status=404)
    city.holds(SITE + "/a", "2018", type="application/pdf")
    for path in ("/b", "/c"):
        went(wayback, path, type="application/pdf")
    city.answers(Answer(status=503), times=1)
    found = states(*pages(world.archive().snapshots, ALL, per="url", type="pdf", limit=1))
    assert found == [("/b", "gone"), ("/a", "gone"), ("/c", "gone")]


def test_archives_that_fail_by_turns_give_each_row_once(world, wayback):
    servers, sites, down = [wayback, world.stand_in("city")], itertools.count(), set()
    for number, server in enumerate(servers):
        server.handle(lambda seen, number=number: Answer(status=400) if number in down else None)
    archive = world.archive()
    row = st.tuples(st.sampled_from([(0,), (1,), (0, 1)]), st.sampled_from("abc"), st.integers(2015, 2019))

    @settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
    @given(
        st.sets(row, min_size=4, max_size=12),
        st.lists(st.sampled_from([0, 1, None]), max_size=3),
        st.sampled_from([("a", "capture"), ("a", "year"), ("*", "capture"), ("*", "url"), ("*", "year")]),
    )
    def check(rows, turns, kind):
        host, (end, per) = f"site{next(sites)}.example", kind
        # Each has rows enough at the end for the listing to outlast the failures.
        rows |= {((0, 1), "a" if end == "a" else f"z{n}", 2000 + n) for n in range(4)}
        for holders, path, year in rows:
            for holder in holders:
                servers[holder].holds(f"https://{host}/{path}", str(year))
        call, found = {"target": f"{host}/{end}", "per": per, "limit": 1}, []
        for turn in itertools.chain(turns, itertools.repeat(None)):
            down.clear()
            down.add(turn)
            page = archive.snapshots(**call, cache=False)
            found += [(row.url.rpartition("/")[2], per != "url" and row.time.year) for row in page.captures]
            if not (call := next_call(page.text())):
                break
        assert sorted(found) == sorted(
            {(path, per != "url" and year) for _, path, year in rows if end in ("*", path)}
        )

    check()


def test_an_apps_route_is_not_sent_to_an_index_nor_taken_for_the_app(archive, wayback):
    wayback.holds(f"{SITE}/app", "2019")
    found = archive.snapshots(f"{SITE}/app#/terms")
    assert (found.count, found.other_spellings) == (0, {f"{SITE}/app": 1})
    assert wayback.index_queries[0].parameter("url") == f"{SITE}/app"


def test_your_own_archive_names_another_spelling_too(archive, site):
    held = site.serve("/find?q=c++", "<p>Results.</p>")
    archive.fetch(held)
    assert archive.snapshots(f"{site.url}/find?q=c%2B%2B").other_spellings == {held: 1}


def test_a_folder_without_a_wildcard_and_a_near_miss_get_a_hint(archive, wayback):
    wayback.holds(f"{SITE}/docs/a", "2019")
    wayback.holds(f"{SITE}/privacy.html", "2019")
    assert f"there are captures of {SITE}/docs/*" in archive.snapshots(f"{SITE}/docs").text()
    for typed in ("privacy", "privcy.html"):
        assert archive.snapshots(f"{SITE}/{typed}").suggestions == [f"{SITE}/privacy.html"]
    assert not archive.snapshots(f"{SITE}/private-parking").suggestions


def test_the_newest_of_600000_captures_take_two_queries(archive, wayback):
    series = wayback.holds_many(URL, 600_000)
    found = archive.snapshots(URL)
    assert [row.stamp for row in found.captures] == [series[-n].stamp for n in range(1, 11)]
    assert len(wayback.index_queries) == 2


@pytest.mark.parametrize("to", ["", "2005-03"])
def test_a_scan_that_gives_up_loses_no_newest_row(archive, wayback, to):
    wayback.max_scan_rows, wayback.rows_per_block = 2_500, 1_333
    series = wayback.holds_many(URL, 4_000, every_s=2_500)
    expected = [held.stamp for held in series if held.stamp[:6] <= (to.replace("-", "") or "9")][::-1]
    call, found = {"target": URL, "to": to, "limit": 100}, []
    while len(found) < 1_200:
        page = archive.snapshots(**call)
        found, call = found + [row.stamp for row in page.captures], page.next
    assert found == expected[:1_200]


def test_a_popular_page_is_listed_by_month_in_one_query(archive, wayback):
    wayback.holds_many(URL, 600_000)
    assert archive.snapshots(URL, per="month", limit=1).captures[0].stamp[:6] == "202401"
    assert len(wayback.index_queries) == 1


def test_a_busy_home_page_does_not_hold_up_the_rest_of_its_site(archive, wayback):
    wayback.max_scan_rows = 10**6
    series = wayback.holds_many(SITE + "/", 70_000, status=lambda number: 404 if number >= 69_990 else 200)
    went(wayback, "/a")
    found = archive.snapshots(ALL, per="url")
    assert states(found) == [("/", "gone"), ("/a", "gone")]
    assert (found.spans[0].last_good.time, found.spans[0].since) == (series[69_989].time, series[69_990].time)
    assert len(wayback.index_queries) == 3


@pytest.mark.parametrize("only", [{}, {"from_": "2021"}])
def test_a_home_page_too_busy_for_a_filter_is_leapt_over(archive, wayback, only):
    series = wayback.holds_many(SITE + "/", 600_000)
    went(wayback, "/a", gone="2025")
    found = archive.snapshots(ALL, per="url", **only)
    assert (states(found), found.totals.is_final) == ([("/", "alive"), ("/a", "gone")], True)
    assert found.spans[0].last_good.time == series[-1].time
    assert len(wayback.index_queries) == 3


@pytest.mark.parametrize("reply", [Answer(status=400), Answer("", headers={"Content-Type": "text/plain"})])
def test_a_busy_page_is_got_past_where_the_index_takes_no_key_but_its_own(archive, wayback, reply):
    wayback.max_scan_rows = 10**6
    wayback.holds_many(SITE + "/", 70_000)
    went(wayback, "/a")
    wayback.handle(
        lambda seen: reply if seen.parameter("resumeKey") and not seen.parameter("filter") else None
    )
    assert states(archive.snapshots(ALL, per="url")) == [("/", "alive"), ("/a", "gone")]


def test_a_page_that_shares_a_busy_pages_key_keeps_its_state(archive, wayback):
    for number in range(21_000):
        wayback.holds(
            SITE + "/news", times.stamp(datetime(2005, 1, 1, tzinfo=UTC) + timedelta(hours=4 * number))
        )
    wayback.holds(SITE + "/NEWS", "2005-02")
    wayback.holds(SITE + "/NEWS", "2014-06", status=404)
    went(wayback, "/z")
    found = dict(states(archive.snapshots(ALL, per="url")))
    assert found == {"/news": "alive", "/NEWS": "gone", "/z": "gone"}


def test_a_late_start_leaps_over_a_busy_pages_early_captures(archive, wayback):
    series = wayback.holds_many(SITE + "/", 600_000)
    went(wayback, "/a", gone="2025")
    late = [series[number].stamp for number in (-3, -2, -1)]
    found = archive.snapshots(ALL, from_=late[0])
    assert [row.stamp for row in found.captures][:-1] == late
    assert (found.captures[-1].status, len(wayback.index_queries)) == (404, 2)


@pytest.mark.parametrize("only", [{"from_": "2024"}, {"status": "404"}, {"from_": "2024", "per": "url"}])
def test_a_wildcard_that_passes_over_many_rows_does_not_time_out(archive, wayback, only):
    wayback.max_scan_rows, wayback.rows_per_page = 50, 40
    wayback.holds_many(SITE + "/", 200)
    went(wayback, "/a", gone="2025")
    assert [row.status for row in archive.snapshots(ALL, **only).captures] == [404]


def test_a_repeat_goes_without_a_filter_that_failed(wayback, archive):
    went(wayback, "/a")
    wayback.handle(lambda seen: Answer(status=504) if seen.parameter("filter") else None)
    assert [archive.snapshots(ALL, status="404").count for _ in range(2)] == [1, 1]
    assert len(wayback.index_queries) == 2


def test_a_repeat_goes_without_a_filter_that_hung(world, wayback, monkeypatch):
    monkeypatch.setattr(cdx_request, "SLOW_S", 0.1)
    went(wayback, "/a")
    wayback.handle(lambda seen: Answer(status=504, delay_s=60) if seen.parameter("filter") else None)
    with pytest.raises(NoAnswer):
        world.archive().snapshots(ALL, status="404", timeout=1)
    assert world.archive().snapshots(ALL, status="404").count == 1


@pytest.fixture
def slow(world, wayback, monkeypatch):
    monkeypatch.setattr(listing, "GRACE_S", 0.2)
    server = world.stand_in("slow")
    server.holds(URL, "2020")
    server.index_delay_s = 1.5
    return server


def test_a_slow_archive_is_named_and_a_repeat_has_its_rows(world, wayback, slow):
    wayback.holds(URL, "2019")
    slow.holds(URL, "2021")
    slow.rows_per_page = 1
    archive = world.archive()
    first = archive.snapshots(URL, order="oldest")
    assert (first.count, first.awaited) == (1, ["slow"])
    assert "slow: timed out; still awaited" in first.text()
    slow.index_delay_s = 0
    deadline = time.monotonic() + 30
    while len(slow.index_queries) < 2 and time.monotonic() < deadline:
        time.sleep(0.1)
    assert len(slow.index_queries) == 2
    slow.index_delay_s = 0
    assert any(archive.snapshots(URL, order="oldest").count == 3 for _ in range(20))


def test_no_command_waits_for_a_slow_or_hung_archive_and_a_repeat_has_the_slow_ones_rows(world, wayback):
    wayback.holds(URL, "2019")
    hung, crawls = world.stand_in("hung"), CommonCrawl(world.service("commoncrawl"))
    crawls.holds(Sample(URL, "2020-03-01T10:00:00Z", "Words"))
    may_answer, is_over = threading.Event(), threading.Event()
    crawls.server.handle(lambda seen: may_answer.wait(60) and None)
    hung.handle(lambda seen: is_over.wait(60) and None)

    def listed():
        return json.loads(world.run("snapshots", URL, "--json").stdout)

    try:
        assert [listed()["awaited"] for _ in range(2)] == [["hung", "commoncrawl"]] * 2
        assert len(hung.index_queries) <= 3, "one process lists on, however many commands are run"
        may_answer.set()
        deadline = time.monotonic() + 30
        while not crawls.queries and time.monotonic() < deadline:
            time.sleep(0.1)
        assert crawls.queries, "with no command running"
        repeat = listed()
        assert (repeat["count"], repeat["awaited"]) == (2, ["hung"])
    finally:
        is_over.set()


def test_a_mistyped_folder_or_an_unfinished_pattern_gets_a_hint(wayback, archive):
    wayback.holds("https://agency.example/climate-change/science/report", "2019")
    for typed in ("climat-change/*", "climat-change"):
        like = archive.snapshots(f"https://agency.example/{typed}").suggestions
        assert like == ["https://agency.example/climate-change/*"]
    assert "ask for agency.example/*science*" in archive.snapshots("agency.example/*science").text()


def test_an_empty_or_local_first_answer_is_no_reason_to_stop_waiting(world, wayback, slow):
    archive = world.archive()
    assert archive.snapshots(URL).count == 1
    slow.index_delay_s = 0
    archive.content(URL)
    slow.index_delay_s = 1.5
    assert [row.provider for row in archive.snapshots(URL, cache=False).captures] == ["slow"]
    wayback.answers(Answer(status=400))
    with pytest.raises(NoAnswer):
        archive.snapshots(URL + "/other", timeout=1)


@pytest.mark.parametrize(
    ("target", "paths"),
    [
        ("agency.example/*privacy*", ["/legal/Privacy-Policy", "/privacy.pdf"]),
        ("*.agency.example/*.pdf", ["/privacy.pdf"]),
        ("agency.example/legal/*y", ["/legal/Privacy-Policy"]),
    ],
)
def test_a_star_inside_a_target_chooses_urls(archive, wayback, target, paths):
    for path in ("/legal/Privacy-Policy", "/privacy.pdf", "/terms"):
        went(wayback, path)
    found = archive.snapshots(target, per="url")
    assert (states(found), found.other_spellings) == ([(path, "gone") for path in paths], {})


def test_a_site_of_many_busy_pages_is_listed_in_larger_replies(archive, wayback):
    for number in range(30):
        wayback.holds_many(f"{SITE}/{number}", 2_100, status=lambda number: 404 if number > 2_000 else 200)
    assert archive.snapshots(ALL, per="url").totals.gone == 30
    assert len(wayback.index_queries) == 2
