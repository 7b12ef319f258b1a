"""Answers held to the truth, over archives that ignore parameters and replay what they choose."""

from datetime import date, timedelta

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from support.archives import wilful

from pastweb.errors import NoAnswer
from pastweb.testing import Answer

URL, PLAIN = "https://example.org/terms", "http://example.org/terms"
START = date(2015, 1, 1)
MANY = settings(max_examples=50, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))


def on(day):
    return str(START + timedelta(day))


def day_of(capture):
    return (capture.time.date() - START).days


def fill(servers, url, held):
    """`held` gives a day its server and state: 1 has the clause, 0 lacks it, R goes to https, E is a 404."""
    for day, (server, state) in held.items():
        if state == "R":
            servers[server].holds(url.replace("https", "http"), on(day), "", to=url)
        else:
            body = f"<p>Terms{' clause' * (state == '1')}</p><!-- {day % 3} -->"
            servers[server].holds(url, on(day), body, status=404 if state == "E" else 200)


def test_a_read_is_of_the_newest_good_capture_by_its_time(world):
    city, archive, pages = wilful(world, "city"), world.archive(), iter(range(10**6))

    @MANY
    @given(
        st.dictionaries(st.integers(0, 40), st.tuples(st.just(0), st.sampled_from("0RRE")), max_size=10),
        st.integers(0, 40),
        st.booleans(),
    )
    @example({0: (0, "0"), 30: (0, "R"), 35: (0, "0")}, 31, False)
    def check(held, asked, links_neighbours):
        city.links_neighbours = links_neighbours
        fill([city], url := f"{URL}/{next(pages)}", held)
        if good := sorted(day for day, (_, state) in held.items() if state == "0"):
            expected = max((day for day in good if day <= asked), default=good[0])
            assert day_of(archive.content(url, timestamp=on(asked)).served.capture) == expected

    check()


def test_a_history_over_two_archives_and_kept_copies_has_the_true_edges_and_loss(world):
    servers = [wilful(world, "city"), wilful(world, "county")]
    archive, pages = world.archive(), iter(range(10**6))

    @MANY
    @given(st.dictionaries(st.integers(0, 40), st.tuples(st.integers(0, 1), st.sampled_from("01RRE"))))
    def check(held):
        held |= {-2: (0, "0"), -1: (1, "0")}
        fill(servers, url := f"{URL}/{next(pages)}", held)
        states = [(day, state) for day, (_, state) in sorted(held.items())]
        shown = [(day, state) for day, state in states if state in "01"]
        edges = [(a[0], b[0]) for a, b in zip(shown, shown[1:], strict=False) if a[1] != b[1]]  # noqa: RUF007
        lost = [day for day, state in states if state == "E" and day > shown[-1][0]]
        for _ in ("afresh", "with kept copies"):
            history = archive.history(url, find="clause")
            assert [(day_of(edge.before), day_of(edge.after)) for edge in history.edges] == edges
            loss = history.loss and (day_of(history.loss.first), day_of(history.loss.last))
            assert loss == ((lost[0], lost[-1]) if lost else None)

    check()


def test_a_cursor_skips_and_repeats_nothing_though_an_archive_fails_on_some_pages(world):
    servers = [wilful(world, "city"), wilful(world, "county")]
    archive, pages, down = world.archive(), iter(range(10**6)), set()
    for number, server in enumerate(servers):
        server.handle(lambda seen, number=number: Answer("?", 400) if number in down else None)

    @MANY
    @given(
        st.lists(st.sets(st.integers(0, 9), min_size=1), min_size=2, max_size=2),
        st.lists(st.booleans(), max_size=4),
        st.integers(0, 1),
        st.integers(1, 3),
        st.sampled_from(["newest", "oldest"]),
    )
    def check(holdings, outages, unsteady, limit, order):
        url = f"{URL}/{next(pages)}"
        for server, days in zip(servers, holdings, strict=True):
            for day in days:
                server.holds(url, on(day))
        found, call = [], {"target": url, "limit": limit, "order": order}
        while call:
            down.clear()
            down.update([unsteady] if outages and outages.pop() else [])
            listing = archive.snapshots(**call, cache=False)
            if listing.next or not listing.failures:  # else the last page is asked for again
                found, call = found + [day_of(capture) for capture in listing.captures], listing.next
        assert sorted(found) == sorted(holdings[0] | holdings[1])

    check()


def test_a_redirect_to_elsewhere_is_still_a_loss(world):
    city = wilful(world, "city")
    city.holds(URL, "2018")
    city.holds(PLAIN, "2019", "", to=URL)
    city.holds(URL, "2020", "", to="https://buyer.example/")
    city.holds(PLAIN, "2021", "", to=URL)
    loss = world.archive().history(URL).loss
    assert (loss.flaw, loss.first.time.year) == ("redirect (to https://buyer.example/)", 2020)


def test_captures_that_are_listed_and_never_replayed_are_no_answer(world):
    city = wilful(world, "city")
    city.holds(URL, "2018")
    city.answers(Answer(status=404), under="/web/")
    with pytest.raises(NoAnswer, match=r"none could be read(?s:.*)does not replay"):
        world.archive().history(URL)


def test_only_the_filter_that_could_not_be_applied_is_noted(world):
    wilful(world, "city").holds(URL, "2018", status="-")
    listing = world.archive().snapshots(URL, status="200", type="html")
    assert listing.notes == ["rows with no status were filtered as if it were 200"]
