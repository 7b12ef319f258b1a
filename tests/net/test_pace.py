import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pastweb.errors import NoAnswer, Reason
from pastweb.net.pace import CONNECTIONS, Lane, Ledger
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
    asked_at = []
    stand_in.handle(lambda seen: asked_at.append(time.time()))
    archive, started = world.archive(), time.time()
    for number in range(7):
        archive.snapshots(f"{URL}{number}")
    assert asked_at[-1] - started >= 0.5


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


MONTH_S = 30 * 86_400
BLOCK = Answer("<p>Your request is being blocked as suspected abusive\nbot traffic.</p>", 429)


@pytest.mark.parametrize(
    "bar",
    [
        lambda ledger: ledger.pause(LANE, 60),
        lambda ledger: ledger.block(LANE, 60),
        lambda ledger: [ledger.record(LANE, has_failed=True) for _ in range(3)],
        lambda ledger: [ledger.take(LANE) for _ in range(2)],
    ],
    ids=["pause", "block", "rest", "pace"],
)
@pytest.mark.parametrize("step_s", [600, MONTH_S])
def test_no_wait_grows_when_the_clock_is_set_back(tmp_path, monkeypatch, bar, step_s):
    ledger, now = Ledger(tmp_path), time.time()
    monkeypatch.setattr(time, "time", lambda: now + step_s)
    bar(ledger)
    monkeypatch.setattr(time, "time", lambda: now)
    assert 0 < ledger.take(LANE)[0] <= 60.001
    monkeypatch.setattr(time, "time", lambda: now + 61)
    assert ledger.take(LANE)[0] == 0


def test_a_listing_cached_in_the_future_is_not_believed(world, wayback):
    world.archive().snapshots(URL)
    wayback.holds(URL, "2019")
    for path in (world.cache_dir / "listings").iterdir():
        os.utime(path, (time.time() + MONTH_S,) * 2)
    assert world.archive().snapshots(URL).count == 1


def test_a_pause_until_a_date_is_measured_by_the_servers_clock(archive, wayback):
    dates = {"Date": "Mon, 01 Jan 2091 10:00:00 GMT", "Retry-After": "Mon, 01 Jan 2091 10:02:00 GMT"}
    wayback.answers(Answer("", 429, dates))
    with pytest.raises(NoAnswer, match="retry in 120 s"):
        archive.snapshots(URL)


def test_a_bot_block_is_named_and_bars_only_its_own_pool(world, wayback):
    snapshot = f"{wayback.url}/web/20190101000000/{URL}"
    wayback.holds(URL, "2019")
    wayback.answers(BLOCK, under="/web/")
    for _ in range(2):
        with pytest.raises(NoAnswer, match="wayback: refused; its replay has blocked your address"):
            world.archive().content(snapshot)
    assert world.archive().snapshots(URL).count == 1
    assert sum(seen.path.startswith("/web/") for seen in wayback.requests) == 1


@pytest.mark.parametrize(
    ("answer", "reason", "cause"),
    [
        (Answer("", 503), Reason.UNAVAILABLE, "HTTP 503"),
        (Answer("<html>Just a moment</html>"), Reason.REFUSED, "bot check"),
        (Answer("<html>We have moved</html>"), Reason.UNAVAILABLE, "a web page"),
    ],
)
def test_a_providers_last_failure_is_shown_until_it_next_succeeds(world, wayback, answer, reason, cause):
    def state():
        return next(state for state in world.archive().providers().providers if state.name == "wayback")

    wayback.answers(answer, times=1)
    with pytest.raises(NoAnswer):
        world.archive().snapshots(URL)
    assert (state().last_failure.reason, cause in state().last_failure.detail) == (reason, True)
    assert "; last failed 20" in str(state())
    assert "example.org" not in str(state())
    world.archive().snapshots(URL)
    assert state().last_failure is None


def test_resting_does_not_hide_the_failure_that_caused_it(archive, wayback):
    wayback.answers(Answer(status=502))
    for _ in range(4):
        with pytest.raises(NoAnswer):
            archive.snapshots(URL)
    assert ": unavailable; HTTP 502" in archive.providers().text()


def test_clients_share_an_archives_new_connections_and_reuse_their_own(world):
    wayback = world.stand_in("wayback", replay_per_minute=60_000)
    wayback.replay_delay_s, wayback.max_connections = 0.3, 15
    opened = []
    for client in range(3):
        years = range(1996 + 8 * client, 2004 + 8 * client)
        for year in years:
            wayback.holds(URL, str(year), f"<p>Fees of {year}</p>")
        snapshots = [f"{wayback.url}/web/{year}0101000000/{URL}" for year in years]
        with ThreadPoolExecutor(8) as threads:
            pages = threads.map(world.archive().content, snapshots)
            assert [page.served.capture.time.year for page in pages] == list(years)
        opened.append(wayback.connections_opened)
    assert opened[0] > 2, "the first client's reads went side by side"
    assert opened[2] <= 12


def test_with_no_connection_to_be_had_the_answer_says_when_to_retry(world):
    wayback = world.stand_in("wayback", index_per_minute=600)
    ledger = Ledger(world.cache_dir)
    for _ in range(14):
        ledger.take(Lane(wayback.host, CONNECTIONS, 14))
    with pytest.raises(NoAnswer, match="14 new connections a minute; retry in"):
        world.archive().snapshots(URL)
    assert wayback.connections_opened == 0
