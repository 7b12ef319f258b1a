import json
from urllib.parse import parse_qs, quote

import pytest
from support.answers import fenced
from support.recordings import recorded

from pastweb.config import WebSearchSettings
from pastweb.errors import NoAnswer
from pastweb.live.engines import engine_name
from pastweb.testing import Answer

NO_RESULTS = '<div id=links><div class="result web-result result--no-result">No results.</div></div>'
CHALLENGE = '<div class="anomaly-modal__box"><form id="challenge-form">Pick the ducks</form></div>'


def row(link, title="Harbour fees", snippet="Fees <b>rise</b> in May", kind="web-result"):
    return (
        f'<div class="result {kind}"><a class="result__a" href="{link}">{title}</a>'
        f'<a class="result__snippet">{snippet}</a></div>'
    )


def turn(label, start):
    return (
        f'<div class="nav-link"><form><input type=submit value={label}><input type=hidden name=q value=fees>'
        f"<input type=hidden name=s value={start}><input type=hidden name=vqd value=4-1></form></div>"
    )


def wrapped(link):
    return f"//duckduckgo.com/l/?uddg={quote(link, safe='')}&amp;rut=1"


def searxng_reply(*links, failed=()):
    results = [{"url": link, "title": "Fees", "content": None} for link in links]
    return Answer(json.dumps({"results": results, "unresponsive_engines": failed}))


@pytest.fixture
def duckduckgo(world):
    server = world.server()
    world.configure(web_search={"url": server.url})
    return server


@pytest.fixture
def searxng(world):
    server = world.server()
    world.configure(web_search={"engine": "searxng", "url": f"{server.url}/searx/"})
    return server


@pytest.fixture
def brave(world, monkeypatch):
    monkeypatch.setenv("BRAVE_API_KEY", "k3y-0815")
    server = world.server()
    world.configure(web_search={"engine": "brave", "url": server.url})
    return server


def test_results_are_fenced_kept_and_found_again(world, duckduckgo):
    duckduckgo.serve("/html/", row("https://port.example/fees"))
    archive = world.archive()
    result = archive.web_search("mooring prices")
    assert result.text().startswith(
        f'[engine=duckduckgo] 1 result(s) for "mooring prices"\nid: {result.id}\n'
    )
    assert fenced(result.text()) == "1. Harbour fees\n   https://port.example/fees\n   Fees rise in May"
    assert "https://port.example/fees" in archive.read(result.id).text()
    assert result.id in archive.search("harbour", type="search").text()


def test_the_command_gives_the_librarys_text(world, duckduckgo):
    duckduckgo.serve("/html/", row("https://port.example/fees"))
    assert world.run("web-search", "fees").stdout.strip() == world.archive().web_search("fees").text()


def test_adverts_are_dropped_and_links_unwrapped_once(world, duckduckgo):
    rows = [
        row("https://shop.example/", kind="result--ad"),
        row(wrapped("https://duckduckgo.com/y.js?ad=1")),
        row("javascript:alert(1)"),
        row(wrapped("https://port.example/a%20b?x=1+2&y=3")),
    ]
    duckduckgo.serve("/html/", "".join(rows))
    results = world.archive().web_search("fees").results
    assert [result.url for result in results] == ["https://port.example/a%20b?x=1+2&y=3"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Answer("<p>One moment</p>", 202), "bot check"),
        (Answer(CHALLENGE), "bot check"),
        (Answer("<p>A new design</p>"), "neither results"),
        (Answer(NO_RESULTS, 500), "HTTP 500"),
        (Answer([row("https://a.example/").encode()], headers={"Content-Length": "9999"}), "cut short"),
    ],
)
def test_a_blocked_or_broken_search_is_an_error_and_is_not_kept(world, duckduckgo, answer, cause):
    duckduckgo.answers(answer)
    with pytest.raises(NoAnswer, match=cause):
        world.archive().web_search("fees")
    assert not list(world.archive_dir.glob("*.jsonl"))


def test_no_results_is_an_answer(world, duckduckgo):
    duckduckgo.serve("/html/", NO_RESULTS)
    assert '0 result(s) for "xyzzy"' in world.archive().web_search("xyzzy").text()


def test_results_about_captchas_are_no_challenge(world, duckduckgo):
    duckduckgo.serve("/html/", row("https://a.example/", "CAPTCHA", "anomaly-modal and challenge-form"))
    assert len(world.archive().web_search("captcha").results) == 1


@pytest.mark.parametrize(
    ("answer", "pause_s"), [(Answer(CHALLENGE, 202), 3_600), (Answer("", 429, {"Retry-After": "900"}), 900)]
)
def test_an_engine_that_objects_is_left_alone_by_other_processes_too(world, duckduckgo, answer, pause_s):
    duckduckgo.answers(answer)
    with pytest.raises(NoAnswer, match=r"BRAVE_API_KEY.*SearXNG"):
        world.archive().web_search("fees")
    again = world.run("web-search", "fees")
    assert "BRAVE_API_KEY" in again.stderr
    assert (again.returncode, len(duckduckgo.requests)) == (1, 1)
    assert pause_s / 2 < int(again.stderr.partition("rate limited; retry in ")[2].split()[0]) <= pause_s


def test_the_query_goes_nowhere_but_the_engine(world, duckduckgo):
    elsewhere = world.site()
    duckduckgo.answers(Answer("", 302, {"Location": elsewhere.url}))
    with pytest.raises(NoAnswer, match="HTTP 302"):
        world.archive().web_search("!w a&b=東京")
    assert parse_qs(duckduckgo.requests[0].body.decode())["q"] == ["'!w' a&b=東京"]
    assert not elsewhere.requests


def test_further_pages_are_asked_for_only_as_needed_and_a_failed_one_is_named(world, duckduckgo):
    pages = {
        "0": row("https://a.example/1") + turn("Next", 10),
        "10": row("https://a.example/1")
        + row("https://a.example/2")
        + turn("Next", 25)
        + turn("Previous", 0),
        "25": CHALLENGE,
    }
    duckduckgo.handle(lambda seen: Answer(pages[parse_qs(seen.body.decode()).get("s", ["0"])[0]]))
    archive = world.archive()
    assert archive.web_search("fees", max=2).partial is None
    assert len(duckduckgo.requests) == 2
    result = archive.web_search("fees", max=5)
    assert [found.url for found in result.results] == ["https://a.example/1", "https://a.example/2"]
    assert "partial: further results could not be had: refused" in result.text()
    assert "partial: " in archive.read(result.id).text()


def test_searxng_is_read_until_its_results_end(world, searxng):
    pages = {"1": searxng_reply("https://a.example/"), "2": searxng_reply()}
    searxng.handle(lambda seen: pages[seen.parameter("pageno")] if seen.path == "/searx/search" else None)
    result = world.archive().web_search("fees")
    assert ([found.url for found in result.results], result.partial) == (["https://a.example/"], None)


def test_searxng_with_failed_engines_has_not_found_nothing(world, searxng):
    searxng.answers(searxng_reply(failed=[["brave", "timeout"]]))
    with pytest.raises(NoAnswer, match="engines failed: brave: timeout"):
        world.archive().web_search("fees")
    assert not list(world.archive_dir.glob("*.jsonl"))


def test_searxng_needs_an_address(world):
    world.configure(web_search={"engine": "searxng"})
    with pytest.raises(NoAnswer, match="needs set-up; set `url`"):
        world.archive().web_search("fees")


@pytest.mark.parametrize(
    ("name", "url", "date"),
    [
        ("html-get-uddg", "https://go.dev/", None),
        ("html-post-direct", "https://pkg.go.dev/net/http", "2025-12-02"),
    ],
)
def test_recorded_duckduckgo_pages_are_read(world, duckduckgo, shared, name, url, date):
    duckduckgo.answers(recorded(shared, f"duckduckgo/{name}"))
    results = world.archive().web_search("go").results
    assert (len(results), results[0].url, results[0].date) == (10, url, date)
    assert all(result.title and result.snippet for result in results)


def test_the_recorded_challenge_is_known_even_as_a_200(world, duckduckgo, shared):
    duckduckgo.answers(recorded(shared, "duckduckgo/html-challenge", status=200))
    with pytest.raises(NoAnswer, match="bot check"):
        world.archive().web_search("why is the sky blue")


def test_recorded_searxng_results_name_the_engine_that_failed(world, searxng, shared):
    searxng.answers(recorded(shared, "searxng/results"))
    text = world.archive().web_search("example").text()
    assert "2. Café & more" in text
    assert "partial: engines failed: limited: too many requests" in text


@pytest.mark.parametrize(
    ("name", "cause"),
    [("json-disabled", "search.formats"), ("empty-engine-suspended", "Suspended"), ("no-query", "HTTP 400")],
)
def test_recorded_searxng_failures_name_their_cause(world, searxng, shared, name, cause):
    searxng.answers(recorded(shared, f"searxng/{name}"))
    with pytest.raises(NoAnswer, match=cause):
        world.archive().web_search("example")


def test_searxngs_limiter_is_named_with_its_cure_which_works_at_once(world, searxng):
    searxng.answers(searxng_reply())
    searxng.answers(Answer("Too Many Requests", 429), times=1)
    with pytest.raises(NoAnswer, match=r"needs set-up; .*`server.limiter: false`"):
        world.archive().web_search("fees")
    assert world.archive().web_search("fees").results == []


def test_searxng_is_sent_words_and_no_operators(world, searxng):
    searxng.answers(searxng_reply())
    world.archive().web_search("!!g css :not <3 a<b site:a.example")
    assert searxng.requests[0].parameter("q") == "'!!g' css ':not' '<3' a<b site:a.example"


def test_a_login_in_the_engines_address_is_refused_and_not_shown(world, searxng):
    world.configure(web_search={"engine": "searxng", "url": searxng.url.replace("//", "//ann:hunter2@")})
    with pytest.raises(NoAnswer, match="take the login out") as raised:
        world.archive().web_search("fees")
    assert ("hunter2" in str(raised.value), searxng.requests) == (False, [])


@pytest.mark.parametrize(
    ("key", "settings", "name"),
    [
        ("", {}, "duckduckgo"),
        ("k3y", {}, "brave"),
        ("k3y", {"engine": "duckduckgo"}, "duckduckgo"),
        ("k3y", {"url": "http://127.0.0.1:9"}, "duckduckgo"),
    ],
)
def test_a_key_chooses_brave_only_where_no_engine_is_configured(monkeypatch, key, settings, name):
    monkeypatch.setenv("BRAVE_API_KEY", key)
    assert engine_name(WebSearchSettings(**settings)) == name


def test_recorded_brave_results_are_read_after_its_pause_of_a_second(world, brave, shared):
    brave.answers(recorded(shared, "brave/web-search", status=200))
    brave.answers(recorded(shared, "brave/rate-limited"), times=1)
    result = world.archive().web_search("Blue tack", max=1)
    assert result.text().startswith("[engine=brave] 1 result(s)")
    assert "2023-11-23\n   Blu Tack is a reusable putty-like" in result.text()
    assert brave.requests[-1].headers["x-subscription-token"] == "k3y-0815"
    assert not any(b"k3y-0815" in path.read_bytes() for path in world.folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [
        (422, "SUBSCRIPTION_TOKEN_INVALID", "did not accept the key"),
        (429, "QUOTA_LIMITED", "used up"),
        (200, "", "not that engine's JSON"),
        (302, "", "HTTP 302"),
    ],
)
def test_braves_failures_name_their_cause_and_its_key_goes_nowhere_else(world, brave, status, code, cause):
    elsewhere = world.site()
    body = json.dumps({"error": {"code": code, "detail": "k3y-0815"}})
    brave.answers(Answer(body, status, {"Location": elsewhere.url}))
    with pytest.raises(NoAnswer, match=cause) as raised:
        world.archive().web_search("fees")
    assert ("k3y" in str(raised.value), elsewhere.requests) == (False, [])
