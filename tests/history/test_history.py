from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from itertools import accumulate

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import corpus
from support.answers import fenced

from pastweb import Archive
from pastweb.errors import InvalidArgument, NoAnswer
from pastweb.history.sampling import sampler
from pastweb.model import times
from pastweb.testing import Answer

URL = "https://example.org/terms"
CLAUSE = "binding arbitration"
START = date(2015, 1, 1)


def fill(stand_in, states, url=URL):
    """A capture a day: 1 has the clause, 0 lacks it, E is an error. No two have the same bytes."""
    for number, state in enumerate(states):
        clause = f"<p>Disputes go to {CLAUSE}.</p>" if state == "1" else ""
        body = f"<!-- {number} --><h1>Terms</h1>{clause}"
        stand_in.holds(url, str(START + timedelta(number)), body, status=503 if state == "E" else 200)


def day(capture):
    return (capture.time.date() - START).days


def edges(history):
    return [(edge.appeared, day(edge.before), day(edge.after)) for edge in history.edges]


@pytest.mark.parametrize("edit", [1, 377, 999])
def test_one_edit_among_a_thousand_captures_is_bracketed_cheaply(archive, wayback, edit):
    fill(wayback, "0" * edit + "1" * (1_000 - edit))
    history = archive.history(URL, find=CLAUSE)
    assert edges(history) == [(True, edit - 1, edit)]
    assert len(wayback.bodies_served) <= 33
    assert len(wayback.index_queries) <= 2
    assert len(history.text()) <= 2_000
    assert CLAUSE in fenced(history.text())


def test_text_that_came_and_went_is_caught(archive, wayback):
    fill(wayback, "0" * 300 + "1" * 50 + "0" * 150)
    assert edges(archive.history(URL, find=CLAUSE)) == [(True, 299, 300), (False, 349, 350)]


def test_not_found_states_its_coverage_and_a_repeat_goes_further(archive, wayback):
    fill(wayback, "0" * 70 + "1" + "0" * 29)
    first = archive.history(URL, find=CLAUSE, reads=10)
    assert "not found in the 10 capture(s) that could be checked; it may be in the other 90" in first.text()
    assert "100 capture(s) known; 10 read; widest unread gap: " in first.text()
    history = first
    while history.next:
        history = archive.history(**history.next)
    assert edges(history) == [(True, 69, 70), (False, 70, 71)]
    assert len(wayback.bodies_served) == len(set(wayback.bodies_served)) == 100


def test_history_never_reports_a_false_edge(world, wayback):
    world.configure(keep=False)
    archive = world.archive()
    pages = iter(range(10**6))

    @settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
    @given(st.text("001E", min_size=1, max_size=30), st.integers(1, 30))
    def check(states, reads):
        fill(wayback, states, url := f"{URL}/{next(pages)}")
        history = archive.history(url, find=CLAUSE, reads=reads)
        for edge in history.edges:
            before, after = day(edge.before), day(edge.after)
            assert states[before] + states[after] == ("01" if edge.appeared else "10")
            assert edge.unread + edge.unknown == after - before - 1
        if reads >= len(states):
            known = states.replace("E", "")
            assert len(history.edges) == known.count("01") + known.count("10")

    check()


def test_equal_digests_spare_reads_and_markup_makes_no_version(archive, wayback):
    bodies = ["<p>A</p>", "<p>A</p>", "<div> A </div>", "<p>B</p>", "<p>A</p>"]
    for number, body in enumerate(bodies):
        wayback.holds(URL, str(START + timedelta(number)), body)
    versions = archive.history(URL).versions
    assert [(day(v.first), day(v.last), v.added, v.same_as) for v in versions] == [
        (0, 2, None, None),
        (3, 3, 1, None),
        (4, 4, 1, 1),
    ]
    assert len(wayback.bodies_served) == 4  # the second is neither new nor beside a change


def test_a_cut_body_and_a_failed_read_are_unknown_not_absent(world, wayback):
    world.configure(max_bytes=500)
    fill(wayback, "1")
    wayback.holds(URL, "2016", "<p>filler</p>" * 100 + CLAUSE)
    wayback.holds(URL, "2017", "never served")
    wayback.holds(URL, "2018", CLAUSE)
    wayback.answers(Answer(status=500), under="/web/2017")
    history = world.archive().history(URL, find=CLAUSE)
    assert not history.edges
    assert history.coverage.unknown == 2
    assert "wayback: unavailable" in history.text()


def test_throttling_stops_the_reads_and_says_how_far_they_got(world, wayback):
    world.configure(concurrency=1)
    fill(wayback, "0" * 10)
    wayback.handle(
        lambda seen: Answer(status=429, headers={"Retry-After": "90"}) if len(wayback.requests) > 4 else None
    )
    text = world.archive().history(URL, find=CLAUSE).text()
    assert "10 capture(s) known; 3 read" in text
    assert "wayback: rate limited; retry in 90 s" in text
    assert len(wayback.requests) == 5
    with pytest.raises(NoAnswer, match="rate limited"):
        world.archive().snapshots("other.example")
    assert len(wayback.requests) == 5


def test_captures_that_cannot_be_read_at_all_are_no_answer(archive, wayback):
    fill(wayback, "000")
    wayback.answers(Answer(status=500), under="/web/")
    with pytest.raises(NoAnswer, match=r"3 capture\(s\) are listed, but none could be read"):
        archive.history(URL, find=CLAUSE)


def test_the_deadline_returns_what_was_found(archive, wayback):
    fill(wayback, "0" * 500 + "1" * 500)
    wayback.latency_s = 0.6
    history = archive.history(URL, find=CLAUSE, timeout=3)
    assert len(history.edges) == 1
    assert "stopped at the timeout of 3 s" in history.text()


def test_archives_are_merged_into_one_history(world, wayback):
    wayback.holds(URL, "2015-01-01", "without")
    world.stand_in("city").holds(URL, "2015-01-05", CLAUSE)
    wayback.holds(URL, "2015-01-09", f"<b>{CLAUSE}</b>")
    (edge,) = world.archive().history(URL, find=CLAUSE).edges
    assert (edge.before.provider, edge.after.provider) == ("wayback", "city")


def test_a_page_that_became_a_404_is_the_first_finding(archive, wayback):
    fill(wayback, "111")
    wayback.holds(URL, "2016", status=404)
    history = archive.history(URL, find=CLAUSE)
    assert history.text().splitlines()[1].endswith("is not the page: error (status 404 Not Found)")
    assert not history.edges


def test_http_redirecting_to_https_is_neither_a_version_nor_a_loss(archive, wayback):
    fill(wayback, "00")
    for at in ("2015-01-01T12:00", "2016"):
        wayback.holds("http://example.org/terms", at, "", status=301, headers={"Location": URL})
    history = archive.history(URL)
    assert (len(history.versions), history.loss) == (1, None)
    assert "2 redirect(s) between forms of this address" in history.text()


def test_a_pattern_dates_each_distinct_match(archive, wayback):
    for year, number in ((2015, 1), (2016, 1), (2017, 2)):
        wayback.holds(URL, str(year), f"<script>track('UA-555-{number}', {year})</script><p>Terms</p>")
    history = archive.history(URL, find=r"UA-\d+-\d", regex=True, format="raw")
    found = [(match.text, match.first.time.year, match.last.time.year) for match in history.matches]
    assert found == [("UA-555-1", 2015, 2016), ("UA-555-2", 2017, 2017)]
    with pytest.raises(InvalidArgument, match="find: "):
        archive.history(URL, find="(", regex=True)


def true_edges(series, phrase):
    stamps, presence = [version["timestamp"] for version in series["versions"]], phrase["presence"]
    changes = [index for index in range(1, len(stamps)) if presence[index] != presence[index - 1]]
    return [(presence[index] == "1", stamps[index - 1], stamps[index]) for index in changes]


@pytest.mark.parametrize("name", ["github-terms", "npm-privacy", "brevo-privacy", "w3c-libwww"])
def test_real_phrases_get_their_true_edges(shared, world, wayback, name):
    world.configure(keep=False)
    corpus.load_into(wayback, series := corpus.series(shared, name))
    archive = world.archive()

    def found(**arguments):
        history = archive.history(series["url"], find=phrase["phrase"], timeout=300, **arguments)
        return history, [
            (e.appeared, times.stamp(e.before.time), times.stamp(e.after.time)) for e in history.edges
        ]

    for phrase in series["phrases"]:
        assert found(reads=100)[1] == true_edges(series, phrase)
        history, by_default = found()
        assert set(by_default) <= set(true_edges(series, phrase))
        assert history.first_seen or phrase["presence"].count("1") < len(series["versions"]) / 10


def test_an_archive_that_hangs_on_its_bodies_is_named_and_the_others_are_still_read(world, wayback):
    city = world.stand_in("city")
    fill(city, "0" * 60 + "1" * 60)
    wayback.holds(URL, "2014")
    wayback.hangs(under="/web/")
    history = world.archive().history(URL, find=CLAUSE, timeout=6)
    assert edges(history) == [(True, 59, 60)]
    assert "wayback: timed out" in history.text()


def test_scattered_errors_do_not_end_the_reading_of_an_archive(world, wayback):
    world.configure(concurrency=1)
    fill(wayback, "0" * 20)
    wayback.handle(lambda seen: Answer(status=500) if len(wayback.requests) % 4 == 0 else None)
    world.archive().history(URL, find=CLAUSE)
    assert len(wayback.bodies_served) == 20


def test_a_throttled_history_can_be_continued(archive, wayback):
    fill(wayback, "0" * 20)
    throttled = Answer(status=429, headers={"Retry-After": "90"})
    wayback.handle(lambda seen: throttled if len(wayback.requests) > 3 else None)
    history = archive.history(URL, find=CLAUSE)
    assert (history.coverage.unread, history.next["find"]) == (18, CLAUSE)


def test_one_capture_that_will_not_play_does_not_hide_the_others_with_its_bytes(archive, wayback):
    for year in ("2016", "2017"):
        wayback.holds(URL, year, CLAUSE)
    wayback.answers(Answer(status=404), under="/web/2017")
    assert archive.history(URL, find=CLAUSE).first_seen.time.year == 2016


def test_a_repeat_goes_further_even_with_one_read_a_call(archive, wayback):
    fill(wayback, "0011111")
    assert [archive.history(URL, find=CLAUSE, reads=1).next for _ in range(7)][-1] is None


def test_an_empty_body_and_a_shell_for_scripts_show_nothing(archive, wayback):
    fill(wayback, "1")
    for year in (2016, 2017):
        wayback.holds(URL, str(year), f"<div id=root></div><script src={year}.js></script>")
    assert len(archive.history(URL).versions) == 1
    wayback.holds(URL, "2018", "")
    assert not archive.history(URL, find=CLAUSE, cache=False).edges


def test_captures_that_were_all_left_out_are_not_called_none(world):
    world.stand_in("city", reads=False).holds(URL, "2019")
    assert "no captures that a history can use" in world.archive().history(URL).text()


def test_a_kept_copy_is_cited_with_the_archive_that_it_came_from(archive, wayback):
    fill(wayback, "1")
    archive.content(URL)
    assert "[local: wayback]" in archive.history(URL, find=CLAUSE, provider="local").text()


@pytest.mark.parametrize("start", [1, 260, 481, 733])
def test_any_spell_of_four_captures_in_a_hundred_is_found_beside_another_change(archive, wayback, start):
    fill(wayback, "0" * start + "1" * 40 + "0" * (760 - start) + "1" * 200)
    history = archive.history(URL, find=CLAUSE)
    assert edges(history) == [(True, start - 1, start), (False, start + 39, start + 40), (True, 799, 800)]
    assert day(history.first_seen) == start


def test_both_sides_of_a_change_are_read_and_kept_even_where_digests_tell(archive, wayback):
    for number in range(30):
        wayback.holds(URL, str(START + timedelta(number)), CLAUSE if number >= 11 else "No such words")
    assert edges(archive.history(URL, find=CLAUSE)) == [(True, 10, 11)]
    assert {10, 11} <= {day(row) for row in archive.snapshots(URL, provider="local", limit=100).captures}


def test_a_lost_pages_phrase_was_last_seen_and_is_not_still_there(archive, wayback):
    fill(wayback, "11")
    wayback.holds(URL, "2016", status=404)
    text = archive.history(URL, find=CLAUSE).text()
    assert "still there" not in text
    assert "last seen: 2015-01-02" in text
    assert "the page was gone after" in text


def test_another_page_under_the_same_index_key_is_no_part_of_the_history(archive, wayback):
    fill(wayback, "11", f"{URL}?v=aBcD")
    wayback.holds(f"{URL}?v=AbCd", "2016", "Another video")
    assert not archive.history(f"{URL}?v=aBcD", find=CLAUSE).edges
    text = archive.history(f"{URL}?v=abcd").text()
    assert f"2 capture(s) of {URL}?v=aBcD" in text
    assert "no captures that a history can use" in text


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("index", [Answer(status=503), Answer(status=0, delay_s=3_600)])
def test_an_edit_is_dated_by_replay_where_the_index_fails_or_hangs(archive, wayback, index, has_links):
    fill(wayback, "0" * 377 + "1" * 623)
    wayback.answers(index, under="/cdx/")
    wayback.links_neighbours = has_links
    history = archive.history(URL, find=CLAUSE, timeout=20)
    assert edges(history) == [(True, 376, 377)]
    assert history.edges[0].is_listed
    assert "and not all are listed" in history.text()
    assert [failure.provider for failure in history.failures] == ["wayback"]


def test_a_phrase_is_not_called_absent_from_captures_that_were_never_listed(archive, wayback):
    fill(wayback, "0" * 300)
    wayback.answers(Answer(status=503), under="/cdx/")
    first = archive.history(URL, find=CLAUSE, reads=10)
    assert "it may be in others, as not all could be listed" in first.text()
    assert archive.history(**first.next).examined > first.examined


def test_no_page_is_too_popular(archive, wayback):
    series = wayback.holds_many(
        URL,
        600_000,
        lambda n: f"<!-- {n} --><p>{CLAUSE if n >= 512_345 else 'Terms'}",
        start="2005",
        every_s=1_000,
    )
    (edge,) = archive.history(URL, find=CLAUSE, timeout=200).edges
    assert (edge.before.time, edge.after.time) == (series[512_344].time, series[512_345].time)
    assert len(wayback.index_queries) <= 4


@pytest.mark.parametrize("find", [CLAUSE, ""])
def test_the_sample_leaves_the_reads_that_a_lone_edit_needs(archive, wayback, find):
    series = wayback.holds_many(
        URL,
        600_000,
        lambda n: f"<!-- {n} --><p>{CLAUSE if n >= 412_346 else 'Terms'}",
        status=lambda n: 503 if n % 5 == 2 else 200,
    )
    wayback.answers(Answer(status=503), under="/cdx/")
    found = archive.history(URL, find=find, reads=40)
    after = found.edges[0].after if find else found.versions[1].first
    assert after.time == series[412_346].time


def test_reads_that_wait_for_a_connection_are_not_taken_for_a_hung_archive(world, monkeypatch):
    monkeypatch.setattr(sampler, "_STUCK_S", 2)
    wayback = world.stand_in("wayback", replay_per_minute=6_000, connections_per_minute=2)
    fill(wayback, "0" * 9 + "1" * 31)
    wayback.replay_delay_s = 0.4
    found = world.archive().history(URL, find=CLAUSE, reads=20)
    assert (edges(found), found.failures) == ([(True, 8, 9)], [])


def test_brief_outages_do_not_crowd_the_changes_out_of_a_changelog(archive, wayback):
    fill(wayback, "0" + "1E" * 70 + "1EEEE1E")
    found = archive.history(URL, reads=100)
    assert [version.count for version in found.versions] == [1, 71, 4, 1, 1]
    assert CLAUSE in fenced(found.text())
    assert found.coverage.unknown == 74


def test_a_window_starts_from_the_capture_before_it(archive, wayback):
    fill(wayback, "0")
    wayback.holds(URL, "2018-06", f"<h1>Terms</h1><p>Disputes go to {CLAUSE}.</p>")
    old, new = archive.history(URL, from_="2018").versions
    assert (old.first.time.year, new.changes[0].after) == (2015, f"Disputes go to {CLAUSE}.")


def bunched(wayback, start):
    """Most captures are of one day, in which the clause comes and goes. It comes back years later."""
    gaps_s = [86_400 * (9, 30, 70)[n % 3] if not 60 < n < 940 else 60 for n in range(1_000)]
    at = [datetime(2008, 1, 1, tzinfo=UTC) + timedelta(seconds=s) for s in accumulate(gaps_s)]
    for n in range(1_000):
        clause = CLAUSE * (start <= n < start + 40 or n >= 970)
        wayback.holds(URL, times.stamp(at[n]), f"<!-- {n} --><p>Terms {clause}")
    return at


@pytest.mark.parametrize("start", [130, 555])
def test_a_spell_among_bunched_captures_is_found_though_the_index_is_slow(archive, wayback, start):
    at = bunched(wayback, start)
    wayback.index_delay_s = 6
    found = archive.history(URL, find=CLAUSE)
    assert [edge.appeared for edge in found.edges] == [True, False, True]
    assert at[start] <= found.first_seen.time < at[start + 40]


def test_a_changelog_waits_for_a_slow_index(archive, wayback):
    bunched(wayback, 555)
    wayback.index_delay_s = 7
    assert len(archive.history(URL, timeout=20).versions) == 4


def test_a_phrase_is_dated_without_a_slow_index_and_a_repeat_waits_for_it(world, wayback):
    at = bunched(wayback, 555)
    wayback.index_delay_s = 9
    with Archive() as archive:
        first = archive.history(URL, find=CLAUSE, timeout=20)
    assert [edge.after.time for edge in first.edges] == [at[970]]
    assert "not all are listed" in first.text()
    with Archive() as archive:
        assert [edge.appeared for edge in archive.history(**first.next).edges] == [True, False, True]


def test_a_redirect_that_was_not_read_is_no_loss(archive, wayback):
    fill(wayback, "01")
    wayback.holds("http://example.org/terms", "2016", "", status=301, headers={"Location": URL})
    assert archive.history(URL, find=CLAUSE, reads=1).loss is None


def test_an_old_outage_is_not_the_start_of_a_later_loss(archive, wayback):
    fill(wayback, "1" + "0" * 20)
    wayback.holds(URL, "2015-01-01T12:00", "Busy", status=503)
    wayback.holds(URL, "2016", status=404)
    archive.content(URL, timestamp="2015-01-01T00:00")
    archive.content(wayback.url + f"/web/20150101120000/{URL}")
    wayback.answers(Answer(status=429, headers={"Retry-After": "90"}), under="/web/")
    assert archive.history(URL, find=CLAUSE).loss.first.time.year == 2016


def test_repeats_come_to_an_end_though_the_index_never_answers(archive, wayback):
    fill(wayback, "0" * 28)
    wayback.answers(Answer(status=503), under="/cdx/")
    *_, last = (archive.history(URL, find=CLAUSE, reads=5) for _ in range(8))
    assert (last.coverage.read, last.next) == (28, None)


@pytest.mark.parametrize("has_index", [True, False])
@pytest.mark.parametrize("refused", [0, 29, 30, 59])
def test_one_refused_capture_does_not_end_the_reading(archive, wayback, refused, has_index):
    fill(wayback, "0" * 30 + "1" * 30)
    stamp = f"/{START + timedelta(refused):%Y%m%d}000000"
    wayback.handle(lambda seen: Answer(status=403) if stamp in seen.path else None)
    wayback.handle(lambda seen: Answer(status=403) if "cdx" in seen.path and not has_index else None)
    assert edges(archive.history(URL, find=CLAUSE)) == [(True, 29 - (refused == 29), 30 + (refused == 30))]


def test_an_archive_that_refuses_capture_after_capture_is_left_alone(archive, wayback):
    fill(wayback, "0" * 30 + "1" * 30)
    wayback.handle(lambda seen: None if "cdx" in seen.path else Answer(status=403))
    with suppress(NoAnswer):
        assert archive.history(URL, find=CLAUSE).failures
    assert len(wayback.requests) <= 10
