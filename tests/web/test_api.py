import asyncio
import json
import threading

import pytest

from pastweb.operations import providers
from pastweb.testing import Answer
from pastweb.web import lanes

URL = "https://harbour.example/fees"


@pytest.fixture
def fees(wayback):
    return [wayback.holds(URL, year, f"<p>The fee is {fee}.</p>") for year, fee in (("2019", 4), ("2021", 6))]


def endings(reply):
    return {line["lane"]: line for line in reply.lines() if "state" in line}


@pytest.mark.parametrize(
    ("command", "arguments"),
    [
        ("snapshots", {"target": URL, "provider": "wayback", "limit": 1}),
        ("content", {"target": URL, "timestamp": 2020}),
        ("diff", {"target": URL, "before": 2019, "words": "true"}),
        ("history", {"target": URL, "find": "fee is 6"}),
        ("providers", {}),
        ("search", {"query": "fee"}),
        ("list", {"max": 1}),
    ],
)
def test_a_get_gives_the_text_and_fields_of_the_library(fees, archive, serve, command, arguments):
    archive.history(URL)
    getattr(archive, command)(**arguments)  # so that both of the next two are cached
    expected = getattr(archive, command)(**arguments)
    reply = serve().ask(f"/api/{command}", **arguments)
    assert reply.status == 200
    assert reply.json() == {"text": expected.text(), "data": json.loads(json.dumps(expected.data()))}


def test_a_fetch_needs_a_post_and_can_then_be_read(site, serve):
    url, server = site.serve("/notice", "<p>Closed today.</p>"), serve()
    refused = [server.ask("/api/fetch", method, url=url) for method in ("GET", "HEAD", "PUT")]
    assert [(reply.status, reply.headers["Allow"]) for reply in refused] == [(405, "POST")] * 3
    assert not site.requests
    id = server.ask("/api/fetch", "POST", body=json.dumps({"url": url})).json()["data"]["id"]
    assert "Closed today." in server.ask("/api/read", id=id).json()["text"]


@pytest.mark.parametrize("command", ["rebuild", "web-search"])
def test_other_tools_are_not_served_by_get(serve, command):
    assert serve().ask(f"/api/{command}").status == 405


@pytest.mark.parametrize("after", ["live", " LIVE\n"])
def test_a_diff_against_live_needs_a_post(site, archive, serve, after):
    url = site.serve("/notice", "<p>Closed today.</p>")
    asked = {"target": url, "before": archive.fetch(url).id, "after": after}
    site.serve("/notice", "<p>Open today.</p>")
    server = serve()
    for command in ("diff", "comparison"):
        assert (server.ask(f"/api/{command}", **asked).status, len(site.requests)) == (405, 1)
    assert "+Open today." in server.ask("/api/diff", "POST", **asked).json()["text"]


def test_a_comparison_marks_a_change_of_blank_lines_alone(wayback, serve):
    wayback.holds(URL, "2019", "<h1>Fees</h1>\n<p>Four.</p>\n")
    wayback.holds(URL, "2021", "<h1>Fees</h1>\n\n<p>Four.</p>\n")
    reply = serve().ask("/api/comparison", target=URL, before="2019", after="2021", format="raw")
    assert [one["move"] for one in reply.json()["data"]["passages"]] == [None, "blank lines differ", None]


def test_a_changelog_keeps_the_context_of_an_edit_in_a_script_without_spaces(wayback, serve):
    before, after = "".join(map(chr, range(0x4E00, 0x4F00))), "".join(map(chr, range(0x5000, 0x5100)))
    for year, fee in (("2019", 4), ("2021", 6)):
        wayback.holds(URL, year, f"<h1>Fees</h1><p>{before} EUR {fee}. {after}</p>")
    (passage,) = serve().ask("/api/changelog", target=URL).json()["data"]["versions"][1]["passages"]
    shown = "".join(text for _, text, _ in passage["runs"])
    assert f"{before[-100:]} EUR 46. {after[:100]}" in shown
    assert shown.count("…") == 2


@pytest.mark.parametrize("command", ["forget", "import", "export", "pull", "links", "save", "nothing", ""])
def test_what_agents_are_not_offered_is_not_served(serve, command):
    reply = serve().ask(f"/api/{command}", "POST")
    assert reply.status == 404
    assert "expected one of history, snapshots" in reply.json()["text"]


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ("snapshots", {"target": URL, "limit": "five"}, "limit: expected a whole number"),
        ("snapshots", {"method": "POST", "body": '{"target": {"a": 1}}'}, "target: expected text"),
        ("snapshots", {}, "target: is required"),
        ("providers", {"check": "true"}, "unknown argument 'check'"),
        ("list", {"method": "POST", "body": "max=1"}, "body: expected a JSON object"),
        ("list", {"method": "POST", "body": "[1]"}, "body: expected a JSON object"),
        ("list", {"method": "POST", "body": b'{"max": "\xff"}'}, "body: expected a JSON object"),
        ("list", {"method": "POST", "body": " " * 8_000_001}, "limit of 8,000,000 bytes"),
        ("highlights", {"method": "POST", "text": "a", "word": "a"}, "unknown field `word`"),
        ("report", {"method": "POST", "of": "forget"}, "history or diff"),
        ("report", {"method": "POST", "of": "history", "report": "x"}, "unknown argument"),
        ("lanes", {"target": "harbour.example/*"}, "one page"),
        ("lanes", {"target": URL, "from": "soon"}, "from: expected a time"),
        ("lanes", {"target": URL, "limit": 5}, "got 'limit'"),
    ],
)
def test_a_wrong_call_is_a_400_that_names_the_cause(serve, command, options, cause):
    reply = serve().ask(f"/api/{command}", **options)
    assert (reply.status, reply.json()["data"]) == (400, None)
    assert cause in reply.json()["text"]


def test_nothing_to_read_and_no_answer_have_different_statuses(wayback, serve):
    server = serve()
    assert server.ask("/api/content", target=URL).status == 404
    wayback.answers(Answer(status=503))
    reply = server.ask("/api/content", target=f"{URL}/other")
    assert reply.status == 502
    assert "wayback: unavailable" in reply.json()["text"]


def test_a_client_that_hangs_up_cancels_its_call(serve, monkeypatch):
    started, cancelled = threading.Event(), threading.Event()

    async def wait_for_ever(ctx):
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    server = serve()
    providers.providers.arguments  # noqa: B018 - taken from the real function before it is replaced
    monkeypatch.setattr(providers.providers, "function", wait_for_ever)
    connection = server.send("/api/providers")
    assert started.wait(30)
    connection.close()
    assert cancelled.wait(30)


def test_lanes_tell_complete_none_partial_and_failed_apart(world, fees, serve):
    world.stand_in("empty")
    world.stand_in("down").answers(Answer(status=503))
    broken = world.stand_in("broken")
    broken.rows_per_page = 1
    for year in ("2015", "2016"):
        broken.holds(URL, year)
    broken.handle(lambda seen: Answer(status=503) if seen.parameter("resumeKey") else None)
    reply = serve().ask("/api/lanes", target=URL)
    states = {name: line["state"] for name, line in endings(reply).items()}
    assert states == {
        "wayback": "complete",
        "empty": "none",
        "down": "failed",
        "broken": "partial",
        "local": "none",
    }
    assert endings(reply)["down"]["failures"] == [
        {"provider": "down", "reason": "unavailable", "detail": "HTTP 503"}
    ]
    rows = [
        row for line in reply.lines() if line.get("lane") == "wayback" for row in line.get("captures", [])
    ]
    assert rows == [[1546300800, 200, fees[0], None, False], [1609459200, 200, fees[1], None, False]]


def test_a_rate_limited_lane_says_so_instead_of_waiting(wayback, world, serve):
    world.configure(retries=2)
    wayback.answers(Answer(status=429, headers={"Retry-After": "200"}))
    (failure,) = endings(serve().ask("/api/lanes", target=URL))["wayback"]["failures"]
    assert failure["reason"] == "rate limited"


def test_a_lane_past_the_limit_goes_on_thinly(fees, serve, monkeypatch):
    monkeypatch.setattr(lanes, "MAX_CAPTURES", 1)
    reply = serve().ask("/api/lanes", target=URL)
    assert sum(len(line.get("captures", [])) for line in reply.lines()) == 2
    assert endings(reply)["wayback"]["state"] == "complete"
    assert "one capture a day" in endings(reply)["wayback"]["notes"][0]


def test_lanes_keep_private_addresses_and_entry_ids_from_public_archives(wayback, site, archive, serve):
    url = site.serve("/memo", "<p>Internal.</p>")
    id, server = archive.fetch(url).id, serve()
    for target in (url, id, "http://wiki.internal/plans"):
        assert list(endings(server.ask("/api/lanes", target=target))) == ["local"]
    assert not wayback.requests


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_sdks_client_works_over_http(fees, serve, mode):
    from mcp import Client

    server = serve()

    async def talk():
        async with Client(f"{server.url}/mcp", mode=mode) as client:
            tools = [tool.name for tool in (await client.list_tools()).tools]
            calls = [await client.call_tool("archives_content", given) for given in ({"target": fees[0]}, {})]
        return tools, *calls

    tools, answer, refusal = asyncio.run(talk())
    assert {"archives_history", "web_fetch"} <= set(tools)
    assert (answer.is_error, refusal.is_error) == (False, True)
    # The API goes on working after an MCP client has left.
    assert answer.content[0].text == server.ask("/api/content", target=fees[0]).json()["text"]


def test_lines_are_sent_to_whoever_accepts_them_and_end_with_the_reply(fees, serve):
    server, lines = serve(), {"Accept": "application/x-ndjson"}
    *updates, last = server.ask("/api/history", headers=lines, target=URL).lines()
    assert updates
    assert all(set(update) in ({"progress"}, {"found"}) for update in updates)
    assert (last["status"], len(last["data"]["versions"])) == (200, 2)
    (refused,) = server.ask("/api/history", headers=lines, target=URL, to="soon").lines()
    assert (refused["status"], refused["data"]) == (400, None)


@pytest.mark.parametrize("name", ["to", "end_date", "AFTER"])
def test_a_diff_against_live_needs_a_post_under_any_name(site, serve, name):
    assert serve().ask("/api/diff", url=site.serve("/", "Open"), since=2019, **{name: "live"}).status == 405
    assert not site.requests


@pytest.mark.parametrize("is_own", [False, True], ids=["an archive's", "your own"])
def test_a_page_that_was_opened_is_not_served_once_it_is_forgotten(world, wayback, site, serve, is_own):
    url = site.serve("/fees", "<p>A secret.</p>") if is_own else "https://harbour.example/fees"
    server = serve()
    if is_own:
        at = server.ask("/api/fetch", "POST", url=url).json()["data"]["id"]
    else:
        at = wayback.holds(url, "2019", "<p>A secret.</p>")
    frame = [line for line in server.ask("/api/page", target=url, at=at).lines() if "frame" in line][-1]
    assert b"A secret" in server.ask(frame["frame"]).body
    assert world.run("forget", url, "--yes").returncode == 0
    assert server.ask(frame["frame"]).status == 404
