"""Which links are called dead, how sites are asked, and which capture is offered."""

import socket
import threading
import time

import pytest
from support.world import free_port

from pastweb.errors import InvalidArgument, NoAnswer
from pastweb.testing import Answer

FOR_SALE = "<title>Domain</title><p>This domain is for sale.</p>"


def states(report):
    return [link.state for link in report.links]


def public_site(world, names):
    """A loopback site under a name that looks public."""
    name = "www.harbour.test"
    server = world.server()
    names[name] = "127.0.0.1"
    world.configure(fetch={"allow": [*world.settings["fetch"]["allow"], name]})
    server.url = server.url.replace("127.0.0.1", name)
    return server


def redirect(location):
    return Answer(status=301, headers={"Location": location})


@pytest.mark.parametrize(
    ("answer", "state"),
    [
        (Answer("<p>Harbour fees</p>"), "alive"),
        (Answer(b"\0" * 3_000_000), "alive"),
        (redirect("/moved"), "alive"),
        (Answer(status=404), "dead"),
        (Answer(status=410), "dead"),
        (Answer("<h1>Page not found</h1>"), "unknown"),
        (Answer(FOR_SALE), "unknown"),
        (redirect("/gone"), "dead"),
        (redirect("/oops"), "unknown"),
        (redirect("/error"), "unknown"),
        (redirect("/"), "unknown"),
        (redirect("/page"), "unknown"),
        (redirect("mailto:a@a.test"), "unknown"),
        (Answer("<p>Please verify you are a human</p>"), "unknown"),
        (Answer(delay_s=60), "unknown"),
        *((Answer(status=status), "unknown") for status in (0, 401, 403, 429, 500, 503)),
    ],
)
def test_dead_means_proven_dead(site, archive, write, answer, state):
    for path in ("/", "/moved", "/oops", "/error"):
        site.serve(path, "<p>Harbour fees</p>")
    report = archive.links(write(f"{site.serve('/page', answer)} {site.url}/moved"), timeout=1)
    assert states(report) == [state, "alive"]
    assert report.exit_code == (state == "dead")


NOT_FOUND = "<title>Page not found</title><h1>Page not found</h1>"


@pytest.mark.parametrize(
    ("notice", "home"),
    [
        (lambda seen: Answer(f"{NOT_FOUND}<p>No {seen.path} here. Ref {len(seen.path)}"), None),
        (lambda seen: Answer(f"{NOT_FOUND}<script>count()</script>"), "<p>Harbour"),
        (lambda seen: Answer(f"{FOR_SALE}<script>count()</script>"), None),
        (lambda seen: Answer("<p>Hmm") if seen.path == "/oops" else redirect(f"/oops?for={seen.path}"), None),
    ],
)
def test_a_notice_is_believed_when_a_made_up_address_gets_it_too(site, archive, write, notice, home):
    site.handle(lambda seen: Answer(home) if home and seen.path == "/" else notice(seen))
    assert states(archive.links(write(f"{site.url}/news/2019/fees.html"))) == ["dead"]


@pytest.mark.parametrize(
    "answer",
    [
        lambda seen: Answer(f"{NOT_FOUND}<p>Ann opened this issue") if "/12/" in seen.path else None,
        lambda seen: Answer(f"{NOT_FOUND}<p>Ann opened this issue" if "/12/" in seen.path else NOT_FOUND),
        lambda seen: Answer(f"<div id=app></div><div class=off>{NOT_FOUND}</div><script>start()</script>"),
    ],
    ids=["others are 404", "others are soft 404s", "one shell for all"],
)
def test_a_live_page_that_speaks_of_being_missing_is_not_replaced(site, wayback, archive, write, answer):
    site.handle(answer)
    wayback.holds(url := f"{site.url}/issues/12/broken", "2019")
    assert states(archive.links(path := write(url), provider="wayback", fix=True)) == ["unknown"]
    assert path.read_text() == url


@pytest.mark.parametrize(
    "shell",
    [
        f"<div id=app></div><div class=off>{NOT_FOUND}</div>",
        f"<port-app></port-app><div hidden>{NOT_FOUND}</div>",
        f"<p>Fees</p><div v-if=isLost>{NOT_FOUND}</div>",
    ],
)
def test_an_app_in_a_folder_of_another_site_is_not_dead(site, archive, write, shell):
    site.serve("/", "<p>Harbour")
    site.answers(Answer(f"<title>Port</title>{shell}<script>start()</script>"), under="/app/")
    assert states(archive.links(write(f"{site.url}/app/fees"))) == ["unknown"]


def test_the_report_says_where_why_and_what_instead(site, wayback, archive, write):
    snapshot = wayback.holds(f"{site.url}/gone", "2019-03-01")
    site.serve("/members", Answer(status=403))
    write(f"{site.serve('/', 'Home')}\n{site.url}/gone#fees\n{site.url}/members {site.url}/lost {snapshot}")
    assert archive.links("notes.txt", provider="wayback").text() == (
        "5 link(s) in 1 file(s); 2 dead; 1 unknown; 1 archived; 1 alive\n\n"
        f"dead: {site.url}/gone#fees\n  status 404 Not Found\n  in notes.txt:2\n"
        f"  capture: 2019-03-01T00:00:00Z {snapshot}#fees\n\n"
        f"dead: {site.url}/lost\n  status 404 Not Found\n  in notes.txt:3\n  no good capture\n\n"
        f"unknown: {site.url}/members\n  status 403 Forbidden\n  in notes.txt:3"
    )


def test_a_page_is_requested_once_and_not_kept(world, site, archive, write):
    url = site.serve("/page", "<p>Harbour fees</p>")
    archive.links([write(f"{url} {url}#a"), write(url, "more.txt")])
    assert len(site.requests) == 1
    assert not list(world.archive_dir.rglob("*.jsonl"))


def test_what_the_guard_refuses_is_not_requested_nor_sent_to_an_archive(world, site, wayback, names, write):
    inner = world.server()
    names["inner.harbour.test"] = "127.0.0.1"
    by_name = inner.url.replace("127.0.0.1", "inner.harbour.test")
    text = f"{inner.url}/a {by_name}/a http://wiki/a {site.serve('/out', redirect(inner.url))}"
    report = world.archive().links(write(text), provider="wayback")
    assert states(report) == ["not checked"] * 4
    assert inner.requests == wayback.requests == []


def test_credentials_templates_and_nonsense_are_not_requested(world, site, wayback, write):
    other = world.site()
    world.configure(fetch=world.settings["fetch"] | {"authorization": {other.host: "TOKEN"}})
    text = (
        f"http://me:secret@{site.host}/a {site.url}/{{id}} http://a:b/ {other.url}/a {site.url}/{'a' * 3000}"
    )
    report = world.archive().links(write(text), provider="wayback")
    assert states(report) == ["not checked"] * 5
    assert site.requests == other.requests == wayback.requests == []
    assert "secret" not in report.text() + str(report.data())


def test_your_own_hosts_go_to_no_archive_unless_one_is_named(site, wayback, archive, write):
    text = archive.links(write(f"{site.url}/gone")).text()
    assert "no archive was asked" in text
    assert "unless one is named" in text
    assert wayback.requests == []


def test_a_name_that_does_not_exist_is_dead_while_others_resolve(world, wayback, names, write):
    alive = public_site(world, names).serve("/", "Home")
    names["flaky.test"] = socket.EAI_AGAIN
    snapshot = wayback.holds("http://gone.test/a", "2019")
    report = world.archive().links(write(f"{alive} http://gone.test/a http://flaky.test/a"))
    assert states(report) == ["alive", "dead", "unknown"]
    assert report.links[1].replacement == snapshot


def test_an_archives_own_name_can_show_that_names_resolve(world, names, write):
    names["archive.test"] = "127.0.0.1"
    server = world.server()
    world.service("wayback", url=server.url.replace("127.0.0.1", "archive.test"))
    assert states(world.archive().links(write("http://gone.test/a"))) == ["dead"]


def test_no_name_is_dead_while_none_resolves(site, wayback, archive, names, write):
    report = archive.links(write(f"{site.serve('/', 'Home')} http://gone.test/a"))
    assert states(report) == ["alive", "unknown"]


def test_with_the_network_down_it_says_so_and_changes_nothing(world, site, wayback, archive, names, write):
    wayback.holds("http://gone.test/a", "2019")
    wayback.stop()
    site.stop()
    path = write(text := f"http://gone.test/a {site.url}/a")
    with pytest.raises(NoAnswer, match="the network seems to be down"):
        archive.links(path, fix=True)
    assert path.read_text() == text


def test_a_refused_connection_is_unknown(world, wayback, write):
    world.configure(fetch={"allow": [host := f"127.0.0.1:{free_port()}"]})
    assert states(world.archive().links(write(f"http://{host}/a"))) == ["unknown"]


def test_hosts_are_asked_at_once_and_each_two_requests_at_a_time(world, write):
    sites = [world.site() for _ in range(3)]
    together, under_way, crowded = threading.Barrier(6, timeout=20), [], []
    for site in sites:

        @site.handle
        def answer(seen):
            under_way.append(host := seen.headers["host"])
            together.wait()
            crowded.append(under_way.count(host))
            under_way.remove(host)
            return Answer("Here")

    text = " ".join(f"{site.url}/{number}" for site in sites for number in range(6))
    assert set(states(world.archive().links(write(text)))) == {"alive"}
    assert max(crowded) == 2


def test_a_public_host_is_paced(world, names, write):
    site = public_site(world, names)
    started = time.monotonic()
    world.archive().links(write(" ".join(site.serve(f"/{number}", "Here") for number in range(6))))
    assert time.monotonic() - started >= 0.9


def test_a_short_pause_is_waited_out(site, archive, write):
    url = site.serve("/a", "Here")
    site.answers(Answer(status=429, headers={"Retry-After": "1"}), times=1)
    assert states(archive.links(write(url))) == ["alive"]


def test_a_long_pause_is_kept_to_by_this_call_and_the_next(site, archive, write):
    site.answers(Answer(status=429, headers={"Retry-After": "600"}))
    path = write(" ".join(f"{site.url}/{number}" for number in range(20)))
    for _ in range(2):
        report = archive.links(path)
        assert set(states(report)) == {"unknown"}
        assert "rate limited; retry in" in report.links[-1].reason
    assert len(site.requests) <= 2


def test_a_host_that_hangs_is_given_up(site, wayback, archive, write):
    site.hangs()
    report = archive.links(write(" ".join(f"{site.url}/{number}" for number in range(20))), timeout=1)
    assert set(states(report)) == {"unknown"}
    assert len(site.requests) <= 4


@pytest.mark.parametrize("links_neighbours", [True, False])
@pytest.mark.parametrize(
    ("at", "year"),
    [
        *((at, "2010") for at in ("1999", "2011")),
        *((at, "2015") for at in ("2014", "2015")),
        *((at, "2018") for at in ("", "2017-09", "20210101000000", "2999")),
    ],
)
def test_the_nearest_good_capture_is_offered(site, wayback, archive, write, at, year, links_neighbours):
    url, wayback.links_neighbours = f"{site.url}/gone", links_neighbours
    good = {year: wayback.holds(url, year, f"<p>Fees of {year}</p>") for year in ("2010", "2015", "2018")}
    wayback.holds(url, "2017-11", "<h1>Page not found</h1>")
    wayback.holds(url, "2021", status=404)
    wayback.holds(url, "2023", FOR_SALE)
    for _ in range(2):  # the second time from what was kept
        assert archive.links(write(url), at=at, provider="wayback").links[0].replacement == good[year]


def test_another_archive_is_used_when_it_is_nearer(world, site, wayback, write):
    city, url = world.stand_in("city"), f"{site.url}/gone"
    wayback.holds(url, "2010")
    nearer = city.holds(url, "2016")
    report = world.archive().links(write(url), at="2015", provider="wayback,city")
    assert report.links[0].replacement == nearer


def test_an_image_is_replaced_by_its_bytes_and_not_by_a_page_that_frames_it(site, wayback, archive, write):
    wayback.holds(url := f"{site.url}/map.png", "2019", b"\x89PNG\r\n", type="image/png")
    archive.links(file := write(f"![Map]({url})", "notes.md"), provider="wayback", fix=True)
    assert file.read_text() == f"![Map]({wayback.url}/web/20190101000000id_/{url})"
    assert states(archive.links(file)) == ["archived"]


def test_a_failed_archive_is_not_taken_for_an_empty_one(site, wayback, archive, write):
    wayback.answers(Answer(status=503))
    text = archive.links(write(f"{site.url}/gone"), provider="wayback").text()
    assert "an archive failed and may hold one\n  failed: wayback: unavailable; HTTP 503" in text
    assert "no good capture" not in text


def test_only_bad_captures_and_your_own_copy_are_no_replacement(site, wayback, archive, write):
    archive.fetch(url := site.serve("/page", "<p>Harbour fees</p>"))
    site.serve("/page", Answer(status=404))
    wayback.holds(url, "2023", FOR_SALE)
    assert "no good capture" in archive.links(write(url), provider="wayback,local").text()


@pytest.mark.parametrize("provider", ["local", "archive-today", "commoncrawl"])
def test_an_archive_without_pages_to_link_to_is_refused(archive, write, provider):
    with pytest.raises(InvalidArgument, match="an archive to link to: wayback"):
        archive.links(write(""), provider=provider)


def test_archives_without_pages_to_link_to_are_not_asked(world, wayback, names, write):
    others = [world.service(name) for name in ("archive-today", "commoncrawl")]
    alive = public_site(world, names).serve("/", "Home")
    assert "no good capture" in world.archive().links(write(f"{alive} http://gone.test/a")).text()
    assert [other.requests for other in others] == [[], []]


def test_progress_is_reported(world, site, wayback, write):
    told = []
    archive = world.archive(progress=lambda *report: told.append(report))
    archive.links(write(f"{site.serve('/', 'Home')} {site.url}/gone"), provider="wayback")
    assert told == [("Checking links", 1, 2), ("Checking links", 2, 2), ("Finding captures", 1, 1)]


def test_drift_is_wording_that_has_gone_since_the_page_was_cited(site, wayback, archive, write):
    page = "<nav><a href=/>{}</a></nav><main><h1>Fees</h1><p>A berth costs {} euros a night.</p>{}</main>"
    now = {
        "reworded": page.format("Home", 55, ""),
        "grown": page.format("Start", 40, "<p>Showers are free."),
        "far": page.format("Home", 55, ""),
        "undated": page.format("Home", 55, ""),
    }
    lines = []
    for name, body in now.items():
        url = site.serve(f"/{name}", body)
        wayback.holds(url, "2020" if name == "far" else "2012-04", page.format("Home", 40, ""))
        lines.append(f"- {url}" + ", accessed 2012-04-02" * (name != "undated"))
    path = write(text := "\n".join(lines), "a.md")

    report = archive.links(path, provider="wayback", drift=True, fix=True)

    assert [link.drift.state for link in report.links] == ["drifted", "unchanged", "unknown", "unknown"]
    assert "4 alive; 1 drifted; 2 not compared; 1 as cited" in report.text()
    assert "[-40-]{+55+}" in report.text()
    assert (path.read_text(), report.exit_code) == (text, 0)
