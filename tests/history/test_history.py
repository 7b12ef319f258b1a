from datetime import date, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import corpus
from support.answers import fenced

from pastweb.errors import InvalidArgument, NoAnswer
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
    assert len(wayback.bodies_served) <= 24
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


def test_equal_digests_are_read_once_and_markup_makes_no_version(archive, wayback):
    bodies = ["<p>A</p>", "<p>A</p>", "<div> A </div>", "<p>B</p>", "<p>A</p>"]
    for number, body in enumerate(bodies):
        wayback.holds(URL, str(START + timedelta(number)), body)
    versions = archive.history(URL).versions
    assert [(day(v.first), day(v.last), v.added, v.same_as) for v in versions] == [
        (0, 2, None, None),
        (3, 3, 1, None),
        (4, 4, 1, 1),
    ]
    assert len(wayback.bodies_served) == 3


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
    assert history.text().splitlines()[1].endswith("is not the page: error (status 404)")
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
