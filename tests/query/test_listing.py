import threading

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.answers import next_call, pages

from pastweb.errors import InvalidArgument, NoAnswer
from pastweb.providers import cdx_index
from pastweb.testing import Answer

URL = "https://example.org/page"
INDEX = "/cdx/"


def days(listings):
    return [f"{capture.time:%Y-%m-%d}" for listing in listings for capture in listing.captures]


def test_a_listing_reads_as_documented(archive, wayback):
    older = wayback.holds("https://example.org/", "2019-06-02T11:20:45", status=404)
    newer = wayback.holds("https://example.org/", "2019-12-30T08:00:00")
    wayback.holds("https://example.org/", "2020")
    assert archive.snapshots("example.org", from_="2019", to="2019").text().splitlines() == [
        '[provider=all] 2 snapshot(s) for "example.org"; window=2019..2019',
        "note: this covers the home page only; for the whole site ask for example.org/*",
        "original: https://example.org/",
        f"1. 2019-12-30T08:00:00Z [wayback] 200 {newer}",
        f"2. 2019-06-02T11:20:45Z [wayback] 404 {older}",
    ]


def test_no_captures_is_an_answer(archive, wayback):
    assert archive.snapshots(URL).text() == f'[provider=all] 0 snapshot(s) for "{URL}"'


def test_an_empty_local_archive_does_not_answer_for_archives_that_failed(archive, wayback):
    wayback.answers(Answer(status=503))
    with pytest.raises(NoAnswer, match=r"does not mean that nothing is archived(?s:.*)wayback: unavailable"):
        archive.snapshots(URL)


def test_none_beside_a_failure_says_that_it_is_not_the_whole_answer(world, wayback):
    world.stand_in("city").answers(Answer(status=503))
    text = world.archive().snapshots(URL).text()
    assert "failed=1" in text
    assert "those that failed may hold captures" in text


def test_a_hung_a_throttled_and_an_excluding_archive_are_named_beside_the_others_rows(world, wayback):
    world.stand_in("hung").hangs()
    world.stand_in("throttled").answers(Answer(status=429, headers={"Retry-After": "90"}))
    world.stand_in("excluding").answers(Answer("AdministrativeAccessControlException", 403, {}))
    for day in range(1, 29):
        wayback.holds(URL, f"2019-03-{day:02}")
    listing = world.archive().snapshots(URL, timeout=3, per="day", limit=20)
    assert "no answer within the timeout of 3 s" in listing.text()
    assert len(listing.captures) == 20
    reasons = {failure.provider: failure.reason for failure in listing.failures}
    assert reasons == {"hung": "timed out", "throttled": "rate limited", "excluding": "excluded"}
    assert "throttled: rate limited; retry in 90 s" in listing.text()


def test_a_retry_finds_what_a_timed_out_call_went_on_to_finish(archive, wayback):
    wayback.holds(URL, "2019")
    wayback.latency_s = 1.5
    with pytest.raises(NoAnswer, match="timed out"):
        archive.snapshots(URL, timeout=1)
    assert archive.snapshots(URL).count == 1
    assert len(wayback.index_queries) == 1


def test_listings_are_cached_across_clients_unless_asked_afresh(world, wayback):
    wayback.holds(URL, "2019")
    assert not world.archive().snapshots(URL).cached
    wayback.holds(URL, "2020")
    assert f'1 snapshot(s) for "{URL}"; cached' in world.archive().snapshots(URL).text()
    assert len(wayback.index_queries) == 1
    assert world.archive().snapshots(URL, cache=False).count == 2


def test_open_windows_expire_before_closed_ones(world, wayback):
    world.configure(open_listing_lifetime_s=0)
    archive = world.archive()
    assert [archive.snapshots(URL).cached for _ in range(2)] == [False, False]
    assert [archive.snapshots(URL, to="2019").cached for _ in range(2)] == [False, True]


def test_a_failure_is_never_cached(archive, wayback):
    wayback.holds(URL, "2019")
    wayback.answers(Answer("<html>Internet Archive: Temporarily Offline</html>"), times=1)
    with pytest.raises(NoAnswer):
        archive.snapshots(URL)
    assert archive.snapshots(URL).count == 1


def test_continuing_costs_no_index_query(archive, wayback):
    for year in range(1996, 2026):
        wayback.holds(URL, str(year))
    assert len(pages(archive.snapshots, URL)) == 3
    assert len(wayback.index_queries) == 1


def test_a_cursor_is_not_thrown_off_by_new_captures(archive, wayback):
    for year in (2017, 2018, 2019):
        wayback.holds(URL, str(year))
    call = next_call(archive.snapshots(URL, limit=2).text())
    wayback.holds(URL, "2020")
    assert days([archive.snapshots(**call, cache=False)]) == ["2017-01-01"]


def test_a_cursor_of_another_listing_is_refused(archive, wayback):
    for year in (2017, 2018):
        wayback.holds(URL, str(year))
    cursor = archive.snapshots(URL, limit=1).next["cursor"]
    with pytest.raises(InvalidArgument, match="cursor: belongs to another listing"):
        archive.snapshots(URL, order="oldest", cursor=cursor)
    with pytest.raises(InvalidArgument, match="cursor: expected"):
        archive.snapshots(URL, cursor="nonsense")


def test_cursors_visit_each_row_once(world, wayback):
    archives = [wayback, world.stand_in("city")]
    archive = world.archive()
    sites = iter(range(10**6))
    row = st.tuples(
        st.integers(0, 1), st.sampled_from(["http", "https"]), st.sampled_from("ab"), st.integers(1, 6)
    )

    @settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
    @given(st.sets(row, max_size=14), st.integers(1, 4), st.sampled_from([None, 2, 3]), st.integers(0, 2))
    def check(rows, limit, rows_per_page, kind):
        host = f"site{next(sites)}.example"
        wayback.rows_per_page = rows_per_page
        expected = set()
        for which, scheme, path, day in rows:
            archives[which].holds(url := f"{scheme}://{host}/{path}", f"2019-03-0{day}")
            expected |= {(path, day, url)} if kind == 2 or path == "a" else set()
        target, order = f"{host}/{'aa*'[kind]}", ("newest", "oldest", "oldest")[kind]
        listings = pages(archive.snapshots, target, limit=limit, order=order)
        found = [(row.url[-1], row.time.day, row.url) for listing in listings for row in listing.captures]
        assert sorted(found) == sorted(expected)
        places = [place[:2] for place in found]
        assert places == sorted(places, reverse=kind == 0)

    check()


def test_long_histories_page_back_past_the_first_reply(archive, wayback):
    for minute in range(1_150):
        wayback.holds(URL, f"2019-03-01T{minute // 60:02}:{minute % 60:02}")
    found = [row.time for listing in pages(archive.snapshots, URL, limit=100) for row in listing.captures]
    assert found == sorted(set(found), reverse=True)
    assert len(found) == 1_150
    assert len(wayback.index_queries) <= 4


def test_a_kept_copy_is_not_listed_twice_and_stands_in_when_its_archive_is_down(archive, wayback):
    wayback.holds(URL, "2019")
    archive.content(URL)
    assert [row.provider for row in archive.snapshots(URL).captures] == ["wayback"]
    wayback.stop()
    text = archive.snapshots(URL, cache=False).text()
    assert "[local: wayback]" in text
    assert "wayback: unavailable" in text


def test_per_change_gives_each_run_with_its_first_and_last_sighting(archive, wayback):
    for day, body in enumerate("AABAA", 1):
        wayback.holds(URL, f"2019-03-0{day}", body)
    listings = pages(archive.snapshots, URL, per="change", limit=1)
    assert days(listings) == ["2019-03-05", "2019-03-03", "2019-03-02"]
    spans = [(span.first_seen.day, span.last_seen.day) for listing in listings for span in listing.spans]
    assert spans == [(4, 5), (3, 3), (1, 2)]


@pytest.mark.parametrize("order", ["newest", "oldest"])
def test_per_year_gives_each_years_first_capture_across_archives(world, wayback, order):
    city = world.stand_in("city")
    for at in ("2018-05", "2018-07", "2019-04"):
        wayback.holds(URL, at)
    city.holds(URL, "2019-02")
    found = days(pages(world.archive().snapshots, URL, per="year", order=order, limit=1))
    assert found == sorted(["2018-05-01", "2019-02-01"], reverse=order == "newest")


def test_per_url_shows_which_pages_went_away(archive, wayback):
    good = wayback.holds("https://example.org/report", "2018")
    wayback.holds("https://example.org/report", "2021", status=404)
    wayback.holds("https://example.org/terms", "2021-03-01T10:00")
    wayback.holds("http://example.org/terms", "2021-09", "", status=301)
    report, terms = [row for row in archive.snapshots("example.org/*", per="url").rows() if row[0].isdigit()]
    assert " 404 " in report
    assert report.endswith(
        f"GONE between 2018-01-01 and 2021-01-01; 2 capture(s) since 2018-01-01; last good {good}"
    )
    assert " 200 " in terms
    assert "GONE" not in terms


def test_wildcards_are_never_widened(archive, wayback):
    for url in (
        "example.org/docs/a",
        "example.org/docsets",
        "blog.example.org/",
        "example.org.evil.example/",
    ):
        wayback.holds(f"https://{url}", "2019")
    assert [row.url for row in archive.snapshots("example.org/docs/*").captures] == [
        "https://example.org/docs/a"
    ]
    assert archive.snapshots("*.example.org").count == 3


@pytest.mark.parametrize("target", [URL, "example.org/*"])
def test_filters_by_status_and_type(archive, wayback, target):
    wayback.holds(URL, "2017", type="application/pdf")
    wayback.holds(URL, "2018", status=404)
    wayback.holds(URL, "2019")
    assert days([archive.snapshots(target, status="4xx")]) == ["2018-01-01"]
    assert days([archive.snapshots(target, type="pdf")]) == ["2017-01-01"]
    assert days([archive.snapshots(target, status=200, type="text/html")]) == ["2019-01-01"]


@pytest.mark.parametrize(
    "target",
    ["http://10.1.2.3/a", "wiki/page", "printer.local", "http://[::1]/", "*.corp.internal", "team.example"],
)
def test_a_private_address_goes_to_no_public_archive_unless_one_is_named(world, wayback, target):
    world.configure(fetch={"authorization": {"team.example": "TEAM_TOKEN"}})
    archive = world.archive()
    assert archive.snapshots(target).provider == "local"
    assert not wayback.requests
    archive.snapshots(target, provider="wayback")
    assert wayback.requests


def test_credentials_in_a_target_are_neither_sent_nor_shown(archive, wayback):
    for year in (2018, 2019):
        wayback.holds(URL, str(year))
    text = archive.snapshots("https://ann:secret@example.org/page", limit=1).text()
    assert "1 snapshot(s)" in text
    assert "secret" not in text + repr(wayback.requests)


def test_a_stream_gives_every_row_and_ends_with_who_failed(world, wayback):
    world.stand_in("city").answers(Answer(status=503), under=INDEX)
    wayback.rows_per_page = 7
    for year in range(1996, 2026):
        wayback.holds(URL, str(year))
    parts = list(world.archive().stream(URL))
    assert days(parts) == [f"{year}-01-01" for year in range(1996, 2026)]
    assert (parts[-1].count, [failure.provider for failure in parts[-1].failures]) == (30, ["city"])


def test_a_hundred_rows_cost_an_agent_under_13000_characters(archive, wayback):
    url = "https://example.org/".ljust(40, "x")
    for minute in range(101):
        wayback.holds(url, f"2019-03-01T{minute // 60:02}:{minute % 60:02}")
    text = archive.snapshots(url, limit=100).text().replace(wayback.url, "https://web.archive.org")
    assert len(text) < 13_000


def test_rows_after_a_break_come_on_a_later_page(world, wayback):
    wayback.rows_per_page = 2
    city = world.stand_in("city")
    for day in range(1, 7):
        wayback.holds(URL, f"2019-03-0{day}")
    city.holds(URL, "2019-03-09")
    wayback.handle(lambda seen: Answer(status=503) if len(wayback.requests) == 2 else None)
    first, second = pages(world.archive().snapshots, URL, order="oldest")
    assert [day[-1] for day in days([first, second])] == list("1293456")
    assert "wayback failed on an earlier page" in second.text()


def test_per_url_calls_neither_an_outage_gone_nor_https_a_move(archive, wayback):
    wayback.holds(URL, "2018")
    wayback.holds("http://example.org/page", "2018-01-01T01", "", status=301)
    assert "REDIRECTS" not in archive.snapshots(URL, per="url").text()
    wayback.holds(URL, "2019", status=503)
    assert "ERROR between 2018-01-01 and 2019-01-01" in archive.snapshots(URL, per="url", cache=False).text()


def test_a_host_with_credentials_is_private_on_any_port(world, wayback):
    world.configure(fetch={"authorization": {"team.example:443": "TEAM_TOKEN"}})
    assert world.archive().snapshots("team.example/plans").provider == "local"
    assert not wayback.requests


def test_an_at_sign_later_in_a_url_survives_into_the_continuation(archive, wayback):
    url = "https://example.org/out?to=https://ann@example.net"
    for year in ("2018", "2019"):
        wayback.holds(url, year)
    assert days(pages(archive.snapshots, url, limit=1)) == ["2019-01-01", "2018-01-01"]


def test_an_empty_filtered_listing_names_its_filters(world, wayback):
    wayback.holds(URL, "2019")
    text = world.archive().snapshots(URL, status="4xx", type="pdf").text()
    assert text.splitlines()[0].endswith(f'0 snapshot(s) for "{URL}"; status=4xx; type=pdf')


@pytest.fixture
def keyless(world, monkeypatch):
    """An index that gives no resume key, and so cannot be paged but by date. Its replies are small."""
    for name, rows in (("_SMALL_PAGE", 4), ("_LARGE_PAGE", 8), ("_HUGE_PAGE", 16)):
        monkeypatch.setattr(cdx_index, name, rows)
    return world.stand_in("city", parameters={}, newest_first="none")


@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_an_index_with_no_resume_key_is_paged_by_date(world, keyless, order):
    held = [one.time for one in keyless.holds_many(URL, 30)]
    listed = [capture.time for capture in world.archive().snapshots(URL, limit=100, order=order).captures]
    assert listed == sorted(held, reverse=order == "newest")


@pytest.mark.parametrize(("held", "listed", "is_incomplete"), [(12, 12, False), (20, 16, True)])
def test_a_site_that_such_an_index_cannot_give_whole_is_said_to_be_cut(
    world, keyless, held, listed, is_incomplete
):
    for number in range(held):
        keyless.holds(f"{URL}/{number:02}", "2019")
    listing = world.archive().snapshots(f"{URL}/*", limit=0)
    assert (listing.count, listing.is_incomplete) == (listed, is_incomplete)


def test_an_index_that_ignores_dates_too_is_not_asked_for_ever(world, keyless):
    row = "org,example)/page 2019010{}000000 https://example.org/page text/html 200 D 1\n"
    keyless.answers(Answer("".join(map(row.format, range(1, 9))), headers={}), under=INDEX)
    listing = world.archive().snapshots(URL, limit=0)
    assert (listing.count, listing.failures[0].detail) == (8, "the index keeps sending the same page")


def test_a_snapshot_url_may_give_the_page_before_the_time(world):
    server = world.stand_in("city", page="http://127.0.0.1:9/show/{url}/at/{timestamp}/")
    server.holds(URL, "2019")
    (capture,) = world.archive().snapshots(URL).captures
    assert capture.snapshot == f"http://127.0.0.1:9/show/{URL}/at/20190101000000/"


def test_a_slow_index_is_asked_for_both_ends_of_a_popular_page_at_once(archive, wayback, monkeypatch):
    monkeypatch.setattr(cdx_index, "_SLOW_S", 0.05)
    series = wayback.holds_many(URL, 5_000)
    both = threading.Barrier(2, timeout=20)

    @wayback.handle
    def answer_neither_alone(seen):
        both.wait()

    assert archive.snapshots(URL, limit=1, cache=False).captures[0].time == series[4_999].time
    assert len(wayback.index_queries) == 2


def test_a_listing_that_timed_out_before_its_first_row_says_that_a_repeat_goes_further(archive, wayback):
    wayback.holds_many("https://example.org/", 2_000)
    wayback.handle(lambda seen: Answer(status=0, delay_s=60) if seen.parameter("resumeKey") else None)
    with pytest.raises(NoAnswer, match="a repeat or a longer timeout goes further"):
        archive.snapshots("example.org/*", from_="2025", timeout=3)
