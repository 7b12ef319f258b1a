import time

import pytest

from pastweb.errors import NoAnswer
from pastweb.net.pace import Lane, Ledger
from pastweb.testing import Answer

URL = "https://example.org/"
LANE = Lane("archive.example:443", "index", per_minute=6, burst=2)


def test_a_burst_is_free_and_then_all_processes_share_one_pace(tmp_path):
    one, other = Ledger(tmp_path), Ledger(tmp_path)
    assert [one.take(LANE)[0], other.take(LANE)[0]] == [0, 0]
    assert one.take(LANE)[0] == pytest.approx(10, abs=2)
    assert other.take(Lane(LANE.host, "replay", 6))[0] == 0


def test_a_pause_bars_every_pool_and_then_halves_the_pace(tmp_path):
    ledger = Ledger(tmp_path)
    ledger.pause(LANE, 0.2)
    assert ledger.take(Lane(LANE.host, "replay", 0))[0] > 0
    time.sleep(0.25)
    assert [ledger.take(LANE)[0] for _ in range(3)] == [0, 0, pytest.approx(20, abs=2)]


def test_requests_keep_to_the_configured_pace(world):
    stand_in = world.stand_in("city", index_per_minute=600)
    arrivals = []
    stand_in.handle(lambda seen: arrivals.append(time.time()))
    archive, started = world.archive(), time.time()
    for number in range(7):
        archive.snapshots(f"{URL}{number}")
    assert arrivals[-1] - started >= 0.5


def test_after_a_429_no_process_sends_anything_to_that_host(world, wayback):
    wayback.answers(Answer(status=429), times=1)
    with pytest.raises(NoAnswer, match="retry in 60 s"):
        world.archive().snapshots(URL)
    assert "wayback: rate limited; retry in" in world.run("content", URL).stderr
    assert "resting until 20" in world.run("providers").stdout
    assert len(wayback.requests) == 1


def test_archives_alone_are_told_the_contact(world, wayback, site):
    world.configure(contact="desk@example.org")
    world.archive().snapshots(URL)
    world.archive().fetch(site.url)
    assert wayback.requests[0].headers["user-agent"].endswith("(desk@example.org)")
    assert "desk" not in site.requests[0].headers["user-agent"]


def test_a_passing_fault_is_retried(world, wayback):
    world.configure(retries=2)
    wayback.holds(URL, "2019")
    wayback.answers(Answer(status=503), times=1)
    wayback.answers(Answer(status=0), times=1)
    assert world.archive().snapshots(URL).count == 1


def test_an_index_that_keeps_failing_rests_while_replay_goes_on(archive, wayback):
    wayback.holds(URL, "2019")
    wayback.answers(Answer(status=503), under="/cdx/")
    for reason in ["HTTP 503"] * 3 + ["resting after 3 failures"]:
        with pytest.raises(NoAnswer, match=reason):
            archive.snapshots(URL)
    assert len(wayback.index_queries) == 3
    assert archive.content(URL).served.capture.time.year == 2019


def test_an_archive_that_keeps_hanging_costs_later_calls_no_time(world, wayback):
    world.stand_in("hung").hangs()
    archive = world.archive()
    details = [archive.snapshots(f"{URL}{number}", timeout=1).failures[0].detail for number in range(4)]
    assert [detail.startswith("resting") for detail in details] == [False, False, False, True]
