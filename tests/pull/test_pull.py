import json
import subprocess
import time
from collections import Counter

import pytest
from pull.pulled import hold_site, kept, replays
from support.world import COMMAND

from pastweb.errors import InvalidArgument, NoAnswer
from pastweb.net import pace
from pastweb.testing import Answer

PAGE = "http://example.org/fees"


def test_a_site_is_pulled_into_the_archive_and_found_by_search(archive, wayback):
    hold_site(wayback, 30)
    result = archive.pull(["example.org/*"])
    assert (result.listed, result.read, result.exit_code) == (30, 30, 0)
    assert "30 read, 0 with the same bytes as another, 0 already kept, 0 failed, 0 left" in result.text()
    assert "http://example.org/p17" in archive.search("Text 17").text()


def test_a_second_run_requests_nothing(archive, wayback):
    hold_site(wayback, 10)
    archive.pull("example.org/*")
    again = archive.pull("example.org/*")
    assert (again.held, again.read, len(replays(wayback))) == (10, 0, 10)


def test_overlapping_targets_request_each_capture_once(archive, wayback):
    hold_site(wayback, 12)
    result = archive.pull(["example.org/*", "example.org/p1*", "example.org/p1"])
    assert (result.listed, len(replays(wayback))) == (12, 12)


@pytest.mark.parametrize(
    ("per", "years"), [("change", [2015, 2017, 2018]), ("capture", [*range(2015, 2020)])]
)
def test_equal_digests_are_requested_once_and_seen_at_their_own_times(archive, wayback, per, years):
    for year, text in zip(range(2015, 2020), "AABAA", strict=True):
        wayback.holds(PAGE, str(year), f"<p>Fee {text}</p>")
    result = archive.pull(PAGE, per=per)
    assert (result.read, result.repeated, len(replays(wayback))) == (2, len(years) - 2, 2)
    assert [row.time.year for row in kept(archive)] == years
    assert "Fee A" in archive.content(PAGE, provider="local", timestamp="2018").text()


def test_a_digest_kept_by_an_earlier_run_is_not_requested_for_another_url_or_year(archive, wayback):
    wayback.holds(PAGE, "2015", "<p>Same</p>", headers={"X-Archive-Orig-Etag": "of-2015"})
    wayback.holds("http://example.org/copy", "2019", "<p>Same</p>")
    archive.pull("example.org/*", to="2015")
    result = archive.pull("example.org/*", from_="2019")
    assert (result.repeated, len(replays(wayback))) == (1, 1)
    repeat = archive._context.store.document(kept(archive, "example.org/copy")[0].locator)
    assert repeat.body == b"<p>Same</p>"
    assert dict(repeat.headers).keys() == {"content-type", "x-pastweb-bytes-from"}


def test_redirects_with_equal_bodies_keep_their_own_targets(archive, wayback):
    for name in "ab":
        wayback.holds(
            f"http://example.org/{name}", "2019", "Moved", status=301, headers={"Location": f"/to-{name}"}
        )
    archive.pull("example.org/*")
    store = archive._context.store
    targets = [store.document(row.locator).redirect_target for row in kept(archive)]
    assert targets == ["http://example.org/to-a", "http://example.org/to-b"]


def test_when_the_first_of_equal_captures_fails_the_next_is_requested(archive, wayback):
    for year in range(2015, 2020):
        wayback.holds(PAGE, str(year))
    wayback.answers(Answer(status=404), under="/web/2015")
    result = archive.pull(PAGE, per="capture")
    assert (result.read, result.repeated, result.failed, len(replays(wayback))) == (1, 3, 1, 2)


def test_a_dry_run_counts_and_times_but_requests_nothing(world):
    wayback = world.stand_in("wayback", replay_per_minute=10)
    hold_site(wayback, 50)
    wayback.holds("http://example.org/twin", "2020", "<title>Page 1</title><p>Text 1.</p>")
    ran = world.run("pull", "example.org/*", "--dry-run")
    assert ran.returncode == 0
    assert "50 to request, 1 with the same bytes as another, 0 already kept" in ran.stdout
    assert "wayback: 50 request(s), about 5 min at 10 a minute" in ran.stdout
    assert not replays(wayback)
    assert not world.archive_dir.exists()


def test_filters_and_a_snapshot_url_narrow_the_pull(archive, wayback):
    first = wayback.holds(PAGE, "2015", "one")
    wayback.holds(PAGE, "2016", "gone", status=404)
    wayback.holds(PAGE, "2017", "%PDF", type="application/pdf")
    assert archive.pull(first).listed == 1
    assert archive.pull(PAGE, status="4xx").read == archive.pull(PAGE, type="pdf").read == 1


def test_a_pull_keeps_even_where_reads_do_not(world, wayback):
    world.configure(keep=False)
    hold_site(wayback, 2)
    archive = world.archive()
    archive.pull("example.org/*")
    assert len(kept(archive)) == 2


CUT = {"Memento-Datetime": "Tue, 01 Jan 2019 00:00:00 GMT", "Content-Length": "999"}
OTHER = {"Memento-Datetime": "Wed, 01 Jan 2020 00:00:00 GMT"}


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (Answer([b"<p>Te"], headers=CUT), "the reply ended early"),
        (Answer("<p>Later</p>", headers=OTHER), "another capture in its place"),
        (Answer("", 302, {"Location": "/web/20200101000000id_/http://example.org/p1"}), "another capture"),
        (Answer("Moved", 301, CUT), "another capture"),
        (Answer(status=500), "HTTP 500"),
        (Answer(status=404), "does not replay"),
    ],
)
def test_a_failure_is_listed_exits_1_and_is_retried_by_the_next_run(world, wayback, answer, reason):
    hold_site(wayback, 3)
    wayback.answers(answer, under="/web/20190101000000id_/http://example.org/p1", times=1)
    archive = world.archive()
    result = archive.pull("example.org/*")
    assert (result.read, result.failed, result.exit_code, len(kept(archive))) == (2, 1, 1, 2)
    assert reason in result.text().partition("Failed captures:")[2]
    again = archive.pull("example.org/*")
    assert (again.read, again.held, again.exit_code) == (1, 2, 0)


def test_a_listing_that_breaks_off_is_a_failure_and_its_rows_are_still_pulled(archive, wayback):
    hold_site(wayback, 9)
    wayback.rows_per_page = 4
    wayback.handle(lambda seen: Answer(status=503) if seen.parameter("resumeKey") else None)
    result = archive.pull("example.org/*")
    assert (result.read, result.unlisted, result.exit_code) == (4, 1, 1)
    assert "Failed listings:\n  example.org/* wayback: unavailable" in result.text()


def test_no_captures_is_an_answer_and_no_listing_is_not(archive, wayback):
    result = archive.pull("example.org")
    assert result.exit_code == 0
    assert "no captures for 1 target(s): example.org" in result.text()
    assert "home page only" in result.text()
    wayback.answers(Answer(status=503))
    with pytest.raises(NoAnswer, match="does not mean that nothing is archived"):
        archive.pull("example.org/*")
    assert "no captures" not in archive.pull(["example.org/a", "example.org/b"]).text()


def test_an_archive_without_wildcards_does_not_fail_a_pull_from_all(world, wayback):
    world.stand_in("city", exact_only=True)
    hold_site(wayback, 2)
    result = world.archive().pull("example.org/*")
    assert (result.read, result.exit_code) == (2, 0)
    assert "left out city: unsupported" in result.text()


def test_a_private_address_is_not_sent_to_an_archive(archive, wayback):
    result = archive.pull(["wiki.internal/*", "example.org/*"])
    assert result.exit_code == 1
    assert "never sent to a public archive" in result.text()
    assert not any("wiki" in seen.target for seen in wayback.requests)


def test_a_short_pause_is_waited_out(archive, wayback):
    hold_site(wayback, 20)
    wayback.answers(Answer(status=429, headers={"Retry-After": "1"}), under="/web/", times=1)
    result = archive.pull("example.org/*")
    assert (result.read, result.exit_code, len(replays(wayback))) == (20, 0, 21)


@pytest.mark.parametrize("pause_s", ["3600", "1"])
def test_a_long_or_endless_pause_ends_the_run_with_the_rest_counted(archive, wayback, pause_s):
    hold_site(wayback, 100)
    wayback.answers(Answer(status=429, headers={"Retry-After": pause_s}), under="/web/")
    result = archive.pull("example.org/*")
    assert (result.read, result.failed, result.left, result.exit_code) == (0, 0, 100, 1)
    assert "wayback: rate limited; retry in" in result.text()
    assert len(replays(wayback)) <= 24


def test_an_outage_is_waited_out_and_does_not_fail_the_untried(archive, wayback, monkeypatch):
    monkeypatch.setattr(pace, "_FIRST_REST_S", 0.3)
    hold_site(wayback, 60)
    wayback.answers(Answer(status=503, delay_s=0.2), under="/web/", times=8)
    result = archive.pull("example.org/*")
    assert (result.read, result.failed, result.left) == (52, 8, 0)


def test_an_archive_that_stays_down_ends_the_run(archive, wayback, monkeypatch):
    monkeypatch.setattr(pace, "_FIRST_REST_S", 0.3)
    hold_site(wayback, 300)
    wayback.answers(Answer(status=503), under="/web/")
    result = archive.pull("example.org/*")
    assert result.left > 200
    assert result.left + result.failed == 300
    assert "resting" in result.text()


def test_a_paced_archive_gets_few_connections(world):
    wayback = world.stand_in("wayback", replay_per_minute=60_000, index_per_minute=60_000)
    hold_site(wayback, 40)
    wayback.latency_s = 0.05
    opened = []
    wayback.handle(lambda seen: opened.append(len(wayback._server.connections)))
    assert world.archive().pull("example.org/*").read == 40
    assert max(opened) <= 4


def test_progress_counts_up_to_the_total(world, wayback):
    hold_site(wayback, 5)
    reports = []
    world.archive(progress=lambda *report: reports.append(report)).pull("example.org/*")
    assert reports[-1] == ("Pulling", 5, 5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "targets: is required"),
        ({"targets": ["example.org/*", "ftp://example.org/"]}, "targets: expected an http"),
        ({"file": "no-such-list.txt"}, "cannot be read"),
        ({"targets": ["example.org"], "status": "ok"}, "status: expected"),
    ],
)
def test_a_wrong_call_is_refused_before_any_request(archive, wayback, arguments, message):
    with pytest.raises(InvalidArgument, match=message):
        archive.pull(**arguments)
    assert not wayback.requests


def test_targets_come_from_a_spreadsheet(world, wayback, tmp_path):
    hold_site(wayback, 3)
    (path := tmp_path / "list.csv").write_text(
        "Pages to keep\nName;URL\nOne;http://example.org/p1\nTwo;example.org/p2\n", encoding="utf-16"
    )
    ran = world.run("pull", "--file", path, "--json")
    assert (ran.returncode, json.loads(ran.stdout)["read"]) == (0, 2)


def test_killed_three_times_it_ends_with_every_capture_once(world, wayback):
    total, window = 10_000, 16
    hold_site(wayback, total)
    for requests in (1_000, 4_000, 7_000):
        with subprocess.Popen([*COMMAND, "pull", "example.org/*"]) as process:
            while len(wayback.requests) < requests and process.poll() is None:
                time.sleep(0.005)
            process.kill()
        assert process.returncode != 0
    assert world.run("pull", "example.org/*").returncode == 0
    assert Counter(row.url for row in kept(world.archive())) == {
        f"http://example.org/p{n}": 1 for n in range(total)
    }
    lines = sum(path.read_bytes().count(b"\n") for path in world.archive_dir.glob("*.jsonl"))
    assert lines == total
    assert len(replays(wayback)) <= total + 3 * window
    assert world.archive().rebuild().sightings == total


@pytest.mark.parametrize(("served", "passed_over"), [("fees", 1), ("other", 0)])
def test_a_redirect_to_the_same_page_that_replay_skips_is_counted_and_is_no_failure(
    archive, wayback, served, passed_over
):
    wayback.holds(PAGE, "2019", "Moved", status=301)
    skip = Answer("", 302, {"Location": f"/web/20190101000001id_/https://example.org/{served}"})
    wayback.answers(skip, under="/web/")
    result = archive.pull(PAGE)
    assert (result.exit_code, result.left, kept(archive)) == (1 - passed_over, 0, [])
    assert ("passed over 1 redirect(s)" in result.text()) == bool(passed_over)
