"""The service's replies here are made up, after its documentation."""

import json
from urllib.parse import parse_qs

import pytest
from support.answers import next_call

from pastweb.config import load_config
from pastweb.errors import InvalidArgument, NoAnswer
from pastweb.operations import table
from pastweb.providers import save_page
from pastweb.testing import Answer

URL = "https://port.example/fees?a=1&b=2"
STATUS = "/save/status/spn2-1"


def reply(status_code=200, **fields):
    return Answer(json.dumps(fields), status_code, {"Content-Type": "application/json"})


def submissions(service):
    return [seen for seen in service.requests if seen.method == "POST"]


@pytest.fixture
def service(world, monkeypatch):
    monkeypatch.setenv("IA_ACCESS_KEY", "access-4711")
    monkeypatch.setenv("IA_SECRET_KEY", "secret-0815")
    monkeypatch.setattr(save_page, "FIRST_POLL_S", 0.01)
    world.configure(retries=2)
    server = world.service("wayback")
    server.serve("/save", reply(url=URL, job_id="spn2-1"))
    done = reply(status="success", timestamp="20260301120000", original_url=URL, http_status=200)
    server.serve(STATUS, done)
    return server


def test_a_job_is_followed_past_bad_polls_to_its_snapshot(world, service):
    for answer in (reply(status="pending"), Answer("<p>Sorry</p>"), Answer(""), Answer("", 502)):
        service.answers(answer, under=STATUS, times=1)
    shown = []
    text = world.archive(progress=lambda label, *_: shown.append(label)).save(URL).text()
    assert "captured: 2026-03-01T12:00:00Z; status 200" in text
    assert f"snapshot: {service.url}/web/20260301120000/{URL}" in text
    [submission] = submissions(service)
    assert parse_qs(submission.body.decode()) == {"url": [URL]}
    assert submission.headers["authorization"] == "LOW access-4711:secret-0815"
    assert shown[:2] == ["Submitting", "Saving"]


def test_credentials_in_the_url_are_not_published(world, service):
    done = world.run("save", URL.replace("//", "//ann:hunter2@"))
    assert done.returncode == 0
    assert parse_qs(submissions(service)[0].body.decode()) == {"url": [URL]}


@pytest.mark.parametrize(
    "host", ["127.0.0.1:8001", "localhost", "wiki", "a.internal", "in.example", "key.example"]
)
def test_a_private_url_is_refused_before_anything_is_sent(world, service, host):
    world.configure(fetch={"allow": ["in.example"], "authorization": {"key.example": "TOKEN"}})
    with pytest.raises(InvalidArgument, match="Nothing was sent"):
        world.archive().save(f"https://{host}/plans")
    assert not service.requests


def test_without_keys_nothing_is_sent(world, service, monkeypatch):
    monkeypatch.delenv("IA_SECRET_KEY")
    with pytest.raises(NoAnswer, match="needs set-up; set IA_ACCESS_KEY and IA_SECRET_KEY"):
        world.archive().save(URL)
    assert not service.requests


@pytest.mark.parametrize(
    ("path", "answer", "cause"),
    [
        ("/save", reply(401, message="You need to be logged in."), "did not accept the keys"),
        ("/save", reply(status="error", status_ext="error:too-many-daily-captures"), "captures for today"),
        ("/save", reply(status="error", status_ext="error:blocked-url"), "excluded"),
        (STATUS, reply(status="error", status_ext="error:unauthorized"), "your keys are not at fault"),
        (STATUS, reply(status="error", status_ext="error:novel", message="Odd"), '"novel".*"Odd"'),
    ],
)
def test_a_failure_names_its_cause(world, service, path, answer, cause):
    service.serve(path, answer)
    with pytest.raises(NoAnswer, match=f"could not save .*{cause}"):
        world.archive().save(URL)
    assert len(submissions(service)) == 1


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        ("/save", Answer(status=0)),
        ("/save", Answer("", 504)),
        ("/save", Answer("", 523)),
        (STATUS, reply(status="pending")),
        (STATUS, reply(status="success")),
    ],
)
def test_an_unknown_outcome_is_said_and_never_resubmitted(world, service, monkeypatch, path, answer):
    monkeypatch.setattr(save_page, "FOLLOW_FOR_S", 0.1)
    service.serve(path, answer)
    with pytest.raises(NoAnswer, match="not known whether") as raised:
        world.archive().save(URL)
    assert next_call(str(raised.value)) == {"target": URL, "provider": "wayback", "cache": False}
    assert len(submissions(service)) == 1


def test_throttling_pauses_reads_of_the_archive_too(world, service):
    service.serve("/save", Answer("", 429, {"Retry-After": "90"}))
    archive = world.archive()
    with pytest.raises(NoAnswer, match="rate limited; retry in 90 s"):
        archive.save(URL)
    with pytest.raises(NoAnswer, match="rate limited"):
        archive.snapshots(URL, provider="wayback")
    assert len(service.requests) == 1


def test_the_keys_reach_no_answer_file_or_other_host(world, service):
    elsewhere = world.site()
    service.serve("/save", reply(job_id="spn2-1", message="Seen before by access-4711:secret-0815"))
    service.answers(Answer("", 302, {"Location": elsewhere.url}), under=STATUS, times=1)
    text = world.archive().save(URL).text()
    assert "Seen before" in text
    written = text.encode() + b"".join(
        path.read_bytes() for path in world.folder.rglob("*") if path.is_file()
    )
    assert b"access-4711" not in written
    assert b"secret-0815" not in written
    assert not elsewhere.requests


def test_agents_are_offered_it_only_when_the_config_says_so(world):
    assert "archives_save" not in table.tools(load_config())
    world.configure(save={"tool": True})
    assert "archives_save" in table.tools(load_config())


def test_a_page_that_has_had_its_captures_for_today_is_pointed_to(world, service):
    service.serve("/save", reply(status="error", status_ext="error:too-many-daily-captures"))
    with pytest.raises(NoAnswer, match="continue with archives_snapshots"):
        world.archive().save(URL)


def test_a_save_that_was_never_sent_is_not_in_doubt(world, service):
    service.answers(Answer("", 502), under="/web/")
    world.configure(retries=0)
    archive = world.archive()
    for _ in range(3):
        with pytest.raises(NoAnswer):
            archive.content(URL)
    with pytest.raises(NoAnswer, match=r"could not save .*resting"):
        archive.save(URL)
    assert not submissions(service)


def test_saves_keep_to_their_own_slower_pace(world, service, monkeypatch):
    turns = []

    async def note_turn(pacer, lane, patience_s):
        turns.append(lane.per_minute)

    monkeypatch.setattr("pastweb.net.pace.Pacer.wait_turn", note_turn)
    world.provider("wayback", url=service.url)
    world.archive().save(URL)
    assert turns.count(6) == 1


@pytest.mark.parametrize("message", ["The same snapshot had been made 2 minutes ago.", "Saving is paused."])
def test_a_reply_with_no_job_gives_the_archives_own_explanation(world, service, message):
    service.serve("/save", reply(url=URL, job_id=None, message=message))
    with pytest.raises(NoAnswer, match=f'could not save .*the archive says: "{message}"'):
        world.archive().save(URL)
