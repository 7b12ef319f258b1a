"""When one capture's bytes may stand for another's."""

import pytest
from pull.pulled import kept, replays

from pastweb.testing import Answer

PAGE, COPY, BODY = "http://example.org/fees", "http://example.org/copy", "<p>Fees are low.</p>"
OF_2015 = {"Memento-Datetime": "Thu, 01 Jan 2015 00:00:00 GMT", "Content-Type": "text/html"}


@pytest.fixture(params=["archive", "shards"])
def pull(request, world):
    """Pulls every capture, and gives the result and each capture's type and text, by archive and year."""
    out = ""
    if request.param == "shards":
        pytest.importorskip("duckdb")
        out = world.folder / "out"

    def run(**arguments):
        archive = world.archive()
        result = archive.pull("example.org/*", per="capture", out=out, **arguments)
        if out:
            archive.import_([out])
        documents = [archive._context.store.document(row.locator) for row in kept(archive)]
        return result, {
            (one.capture.holder.split()[0], one.capture.time.year): (one.content_type, one.body.decode())
            for one in documents
        }

    return run


def test_one_archives_bytes_never_stand_for_anothers_capture(world, wayback, pull):
    city = world.stand_in("city")
    wayback.holds(PAGE, "2015", BODY)
    city.holds(PAGE, "2016", BODY)
    wayback.answers(Answer("<p>Fees are high.</p>", headers=OF_2015), under="/web/")
    pull(provider="wayback")
    _, pages = pull()
    assert pages["city", 2016][1] == BODY


def test_bytes_that_do_not_match_their_digest_stand_for_no_other_url(wayback, pull):
    wayback.holds(PAGE, "2015", BODY)
    wayback.holds(COPY, "2016", BODY)
    wayback.answers(Answer("<p>Try later.</p>", headers=OF_2015), under="/web/2015")
    pull(to="2015")
    _, pages = pull()
    assert pages["wayback", 2016][1] == BODY


def test_an_archive_that_alters_bytes_on_replay_is_still_asked_once_for_each_url(wayback, pull):
    for year in ("2015", "2016"):
        wayback.holds(PAGE, year, BODY)
    wayback.answers(Answer(f"{BODY}\n", headers=OF_2015), under="/web/2015")
    result, _ = pull()
    assert (result.repeated, len(replays(wayback))) == (1, 1)


def test_a_part_does_not_stand_for_a_whole_and_is_named(world, wayback, pull):
    body = f"<p>{'Fees are low. ' * 500}</p>"
    for year in ("2015", "2016"):
        wayback.holds(PAGE, year, body)
    world.configure(max_bytes=5_000)
    first, _ = pull(to="2015")
    world.configure(max_bytes=50_000)
    _, pages = pull()
    assert pages["wayback", 2016][1] == body
    assert "1 of those read are partial" in first.text()


@pytest.mark.parametrize("url", [PAGE, COPY])
def test_equal_bytes_of_another_type_keep_their_own(wayback, pull, url):
    wayback.holds(PAGE, "2015", BODY, type="text/html")
    wayback.holds(url, "2016", BODY, type="text/plain; charset=koi8-r")
    _, pages = pull()
    assert [pages["wayback", year][0] for year in (2015, 2016)] == ["text/html", "text/plain; charset=koi8-r"]


def test_each_archive_is_asked_once_for_bytes_that_both_hold(world, wayback, pull):
    city = world.stand_in("city")
    for year in range(2010, 2015):
        wayback.holds(PAGE, str(year), BODY)
        city.holds(PAGE, f"{year}-06", BODY)
    pull()
    assert (len(replays(wayback)), len(replays(city))) == (1, 1)
