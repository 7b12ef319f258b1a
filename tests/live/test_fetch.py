import asyncio
import gzip
import itertools
import time

import pytest
from support.answers import fenced, next_call

from pastweb.config import load_config
from pastweb.errors import InvalidArgument, NoAnswer
from pastweb.live.fetch import fetch_page
from pastweb.net.network import Network
from pastweb.testing import Answer

PAGE = "<title>Fees</title><h1>Harbour fees</h1><p>See <a href='/tariff'>the tariff</a>.</p>"


def redirect(to):
    return Answer(status=302, headers={"Location": to})


def stored_bytes(world):
    files = [path for path in world.archive_dir.rglob("*") if path.is_file()]
    return b"".join(
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in files
    )


def test_a_page_comes_back_as_markdown_and_is_new_only_once(archive, site):
    final = site.serve("/fees", PAGE)
    url = site.serve("/old", redirect("/fees"))
    first, second = archive.fetch(url), archive.fetch(url)
    assert first.text().splitlines()[:3] == [f'fetched "{url}"; new', f"id: {first.id}", f"url: {final}"]
    assert f"[the tariff]({site.url}/tariff)" in fenced(first.text())
    assert "; unchanged since 20" in second.text()
    assert site.requests[0].headers["user-agent"].startswith("pastweb/")


def test_paging_reads_the_kept_entry_and_never_fetches_again(archive, site):
    fetched = archive.fetch(site.serve("/fees", PAGE), max_chars=10)
    assert "continue with archive_read: " in fetched.text()
    rest = archive.read(**next_call(fetched.text()))
    assert fenced(fetched.text()) + fenced(rest.text()) == fenced(archive.read(fetched.id).text())
    assert len(site.requests) == 1


def test_a_takedown_notice_is_kept_and_no_archive_is_asked(archive, wayback, site):
    url = site.serve("/fees", Answer("<p>Removed after a complaint</p>", 410))
    text = archive.fetch(url).text()
    assert "error (status 410" in text
    assert f'continue with archives_content: {{"target": "{url}"}}' in text
    assert url in archive.search("complaint").text()
    assert not wayback.requests


def test_the_local_archive_is_a_provider(archive, site):
    for words in ("A", "B", "A"):
        archive.fetch(url := site.serve("/page", f"<p>{words}</p>"))
    site.stop()
    assert archive.snapshots(url, per="change").count == 3
    assert [version.same_as for version in archive.history(url).versions] == [None, None, 1]
    assert fenced(archive.content(url).text()).strip() == "A"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "0x7f.1", "2130706433"])
def test_a_loopback_address_is_refused_however_it_is_written(world, host):
    server = world.server()
    with pytest.raises(NoAnswer, match="is not a public address"):
        world.archive().fetch(server.serve("/", PAGE).replace("127.0.0.1", host))
    assert not server.requests


def test_every_hop_is_guarded_and_a_providers_host_is_not_fetchable(archive, wayback, site):
    for url in (site.serve("/out", redirect(f"{wayback.url}/x")), wayback.url):
        with pytest.raises(NoAnswer, match="is not a public address"):
            archive.fetch(url)
    assert not wayback.requests


def test_only_http_and_https_are_fetched(archive, site):
    with pytest.raises(InvalidArgument, match="url: expected an http or https URL"):
        archive.fetch("file:///notes.txt")
    with pytest.raises(NoAnswer, match="not http or https"):
        archive.fetch(site.serve("/out", redirect("file:///notes.txt")))


def test_a_redirect_loop_names_the_limit(archive, site):
    with pytest.raises(NoAnswer, match="limit of 20"):
        archive.fetch(site.serve("/loop", redirect("/loop")))


def test_cookies_last_for_one_chain_of_redirects_and_stay_with_their_host(world, site):
    other = world.server()
    elsewhere = other.serve("/", PAGE).replace("127.0.0.1", "localhost")
    world.configure(fetch={"allow": [site.host, "localhost"]})
    cookie = "pass=secret/1=="
    site.handle(lambda seen: redirect(elsewhere if seen.headers.get("cookie") == cookie else "/auth"))
    site.serve("/auth", Answer("", 302, {"Location": "/a", "Set-Cookie": f"{cookie}; Path=/; HttpOnly"}))
    archive = world.archive()
    for _ in range(2):
        assert "Harbour fees" in archive.fetch(f"{site.url}/a").text()
    assert [seen.headers.get("cookie") for seen in site.requests] == [None, None, cookie] * 2
    assert "cookie" not in other.requests[0].headers
    assert b"secret" not in stored_bytes(world)


def test_a_pause_that_a_site_asks_for_holds_for_every_client(world, site):
    site.answers(Answer("<p>Slow down</p>", 429, {"Retry-After": "120"}))
    assert "status 429" in world.archive().fetch(site.url).text()
    with pytest.raises(NoAnswer, match=r"rate limited; retry in 1\d\d s"):
        world.archive().fetch(f"{site.url}/other")
    assert len(site.requests) == 1


def test_a_batch_asks_a_site_for_one_page_at_a_time(world, site):
    site.answers(Answer(PAGE, delay_s=0.05))

    async def batch():
        network = Network(load_config())
        await asyncio.gather(*(fetch_page(network, f"{site.url}/{n}", 30, paced=True) for n in range(5)))
        await network.close()

    asyncio.run(batch())
    assert (len(site.requests), site.connections_opened) == (5, 1)


def test_authorization_goes_to_its_host_alone_and_no_secret_is_stored(world, site, monkeypatch):
    other = world.site()
    world.configure(fetch=world.settings["fetch"] | {"authorization": {site.host: "WIKI_TOKEN"}})
    url = site.serve("/", redirect(other.serve("/", Answer(PAGE, headers={"Set-Cookie": "id=secret"}))))
    with pytest.raises(NoAnswer, match="WIKI_TOKEN"):
        world.archive().fetch(url)
    monkeypatch.setenv("WIKI_TOKEN", "Bearer secret")
    text = world.archive().fetch(url.replace("//", "//ann:secret@")).text()
    assert site.requests[0].headers["authorization"] == "Bearer secret"
    assert "authorization" not in other.requests[0].headers
    assert b"secret" not in stored_bytes(world) + text.encode()


def drip():
    while True:
        yield b"x"
        time.sleep(1)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (
            lambda: Answer(gzip.compress(bytes(10**6)) * 2_000, headers={"Content-Encoding": "gzip"}),
            "25,000,000 bytes",
        ),
        (lambda: Answer(itertools.repeat(bytes(65_536))), "25,000,000 bytes"),
        (lambda: Answer(drip()), "timeout of 3 s"),
    ],
    ids=["bomb", "endless", "dripping"],
)
def test_a_body_without_bounds_is_refused_naming_the_limit(archive, site, answer, reason):
    with pytest.raises(NoAnswer, match=reason):
        archive.fetch(site.serve("/", answer()), timeout=3)


def test_a_body_that_ends_early_is_partial(archive, site):
    url = site.serve(
        "/", Answer([b"<p>Half"], headers={"Content-Length": "500", "Content-Type": "text/html"})
    )
    assert "partial: the reply ended early" in archive.fetch(url).text()


@pytest.mark.parametrize(("size", "is_partial"), [(900, True), (7, False)])
def test_a_range_of_a_page_is_partial_whether_live_or_replayed(archive, wayback, site, size, is_partial):
    headers = {"Content-Type": "text/html", "Content-Range": f"bytes 0-6/{size}"}
    live = archive.fetch(site.serve("/", Answer("<p>Half", 206, headers)))
    wayback.answers(Answer("<p>Half", 206, headers | {"Memento-Datetime": "Tue, 01 Jan 2019 00:00:00 GMT"}))
    replayed = archive.content(f"{wayback.url}/web/20190101000000/https://example.org/")
    assert ["partial: only a range" in result.text() for result in (live, replayed)] == [is_partial] * 2


def test_an_empty_script_shell_names_browse(archive, site):
    url = site.serve("/", '<div id="root"></div><script src="/app.js"></script>')
    assert "browse" in archive.fetch(url).text()


@pytest.mark.parametrize(
    "markup",
    ["Fees <b>rose,&nbsp;</b>sadly", "Fees<em>&nbsp;rose,</em> sadly", "Fees <img alt=chart> rose, sadly"],
)
def test_a_phrase_is_found_whatever_markdown_puts_inside_it(archive, site, markup):
    url = site.serve("/", f"<p>{markup}</p>")
    assert archive.fetch(url, find="fees rose, sadly").excerpt.matches == 1
    assert archive.history(url, find="fees rose, sadly", format="markdown").first_seen
    assert bool(archive.search('"fees rose sadly"').hits) == ("img" not in markup)
    assert not archive.search("strong").hits
