"""When one capture's bytes may stand for another's."""

import pytest
from pull.pulled import kept, replays, table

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


def test_bytes_that_were_never_requested_say_so_and_are_not_the_archives_reply(archive, wayback, tmp_path):
    for year in ("2015", "2016"):
        wayback.holds(PAGE, year, BODY)
    archive.pull(PAGE, provider="wayback", to="2015")
    archive.pull(PAGE, provider="wayback", per="capture")
    [requested] = (row.snapshot for row in kept(archive) if row.time.year == 2015)
    for name, file in (("out", "out/report.html"), ("out.csv", "out.csv"), ("out.jsonl", "out.jsonl")):
        archive.export(tmp_path / name, from_="2016")
        assert requested in (tmp_path / file).read_text()
    assert "never requested" in archive.content(PAGE, provider="local", timestamp="2016").text()
    of_2016 = OF_2015 | {"Memento-Datetime": "Fri, 01 Jan 2016 00:00:00 GMT"}
    wayback.answers(Answer("<p>Fees are high.</p>", headers=of_2016), under="/web/2016")
    assert "Fees are high" in archive.content(PAGE, provider="wayback", timestamp="20160101000000").text()


PROSE = "".join(
    f"<p>A vessel of {n} metres pays {n * 7} euros for each night that it stays at berth {n + 40}.</p>"
    for n in range(60)
)


@pytest.mark.parametrize("status", ["", "200"])
def test_a_pull_per_url_has_the_last_capture_that_is_the_page(world, wayback, tmp_path, status):
    wayback.holds(PAGE, "2014", f"{PROSE}<p>Oldest</p>")
    wayback.holds(PAGE, "2015", f"{PROSE}<p>Wanted</p>")
    wayback.holds(PAGE, "2016", "<title>example.org</title><p>This domain is for sale.</p>")
    wayback.holds(PAGE, "2017", "Gone", status=404)
    for year in ("2015", "2016"):
        wayback.holds(COPY, year, f"{PROSE}<p>Copy of {year}</p>")
    archive = world.archive()
    result = archive.pull("example.org/*", provider="wayback", per="url", status=status)
    assert (result.exit_code, "its last good capture, of 2015" in result.text()) == (0, True)
    assert "Wanted" in archive.content(PAGE, provider="local").text()
    assert len([target for target in replays(wayback) if target.endswith("/copy")]) == 1
    asked = len(replays(wayback))
    assert archive.pull("example.org/*", provider="wayback", per="url", status=status).notes == result.notes
    assert len(replays(wayback)) == asked


def test_shards_have_the_last_good_capture_too_and_leave_the_archive_alone(world, wayback, tmp_path):
    pytest.importorskip("duckdb")
    wayback.holds(PAGE, "2015", f"{PROSE}<p>Wanted</p>")
    wayback.holds(PAGE, "2016", "<title>example.org</title><p>This domain is for sale.</p>")
    for _ in range(2):
        world.archive().pull("example.org/*", provider="wayback", per="url", out=tmp_path / "out")
    assert sum("Wanted" in text for (text,) in table(tmp_path / "out", "text")) == 1
    assert not list(world.archive_dir.glob("warc/*"))


def test_two_pages_under_one_index_key_are_both_pulled(archive, wayback):
    for name in ("aBcD", "AbCd"):
        wayback.holds(f"http://example.org/watch?v={name}", "2015", f"<p>Film {name}</p>")
    assert "it is another page" in archive.pull("example.org/watch?v=ABCD", provider="wayback").text()
    archive.pull("example.org/watch?v=aBcD", provider="wayback")
    assert [row.url[-4:] for row in kept(archive)] == ["aBcD"]
    archive.pull("example.org/*", provider="wayback", per="url")
    assert sorted(row.url[-4:] for row in kept(archive)) == ["AbCd", "aBcD"]
