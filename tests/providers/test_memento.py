import pytest
from providers import services
from providers.services import PLAIN, SAMPLES, URL, failure, memento, stamp_of, time_of, timemap
from support.answers import fenced
from support.pywb import pywb, write_warc
from support.recordings import recorded
from support.world import UNPACED

from pastweb.errors import NothingToRead
from pastweb.model import times
from pastweb.providers.memento import MementoProvider, MementoSettings
from pastweb.testing import Answer

FIRST, SECOND, THIRD = SAMPLES


@pytest.fixture
def aggregator(world):
    return world.service("memento")


@pytest.fixture
def town(world):
    server = world.server()
    world.provider("town", dialect="memento", timemap=server.url + "/timemap/{url}")
    return server


@pytest.fixture(scope="module")
def real_pywb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pywb")
    pages = [(URL, stamp_of(sample), services.page_of(sample).encode()) for sample in SAMPLES]
    with pywb(folder, [write_warc(folder / "fees.warc.gz", pages)]) as url:
        yield url


@pytest.mark.parametrize(
    "row",
    [
        {"dialect": "memento", "timemap": "/timemap/link/{url}"},
        {"dialect": "memento", "timegate": "/{url}"},
        {"dialect": "memento", "timegate": "/mp_/{url}", "timemap": "/timemap/link/{url}"},
        {"dialect": "cdx", "index": "/cdx", "replay": "/{timestamp}id_/{url}"},
    ],
    ids=" ".join,
)
def test_a_real_pywb_is_listed_and_read_raw(world, real_pywb, row):
    world.provider("town", **{name: real_pywb + to if to[0] == "/" else to for name, to in row.items()})
    client = world.archive()
    for time, sample in (("2018-04", FIRST), ("2020-12", SECOND), ("2001", FIRST), ("", THIRD)):
        text = client.content(URL, provider="town", timestamp=time, format="raw").text()
        assert f"captured: {sample.time}" in text
        assert fenced(text) == services.page_of(sample)
        assert "rendering" not in text
    listed = client.snapshots(URL, provider="town", order="oldest").captures
    assert [times.iso(capture.time) for capture in listed] == [sample.time for sample in SAMPLES]
    assert SECOND.words in client.content(listed[1].snapshot, cache=False).text()
    if list(row) == ["dialect", "timegate"]:
        # Its TimeGate answers a page that it lacks as it does a wrong address.
        assert "HTTP 404" in failure(client.snapshots, URL + "/never", provider="town")
        return
    assert client.snapshots(URL + "/never", provider="town").count == 0
    with pytest.raises(NothingToRead):
        client.content(URL + "/never", provider="town")


def test_commas_in_a_timemap_split_no_url(world, town):
    line = (
        '<http://a.test/20100102030405/http://n.test/0,12;x.html>; rel="first memento"; '
        'datetime="Sat, 02 Jan 2010 03:04:05 GMT", <http://a.test/tg>; rel=timegate'
    )
    town.answers(Answer(line, headers=PLAIN))
    (capture,) = world.archive().snapshots("http://n.test/0,12;x.html").captures
    assert (capture.url, capture.holder) == ("http://n.test/0,12;x.html", "a.test")
    assert capture.snapshot == "http://a.test/20100102030405/http://n.test/0,12;x.html"


@pytest.mark.parametrize(
    ("name", "target", "count", "holder"),
    [
        ("memento/timemap-link-wayback-2013", "gleu.ch", 5, "wayback"),
        ("memento/timemap-link-pywb", "ennejah.info", 7, "swap.stanford.edu"),
        ("other-archives/awa-timemap-link", "www.gov.au", 2, "web.archive.org.au"),
        ("other-archives/nzwa-timemap-link", "natlib.govt.nz", 2, "nlnz"),
        ("other-archives/ukgwa-timemap-link", "nationalarchives.gov.uk", 2, "ukgwa"),
        ("memento/timegate-link-scheme-relative", "example.com", 3, "www.webarchive.org.uk"),
        ("archive-it/timegate-link-header", "iana.org", 5, "archive-it"),
        ("permacc/link-page-headers", "ogp.me", 1, "permacc"),
    ],
)
def test_recorded_links_give_their_mementos_and_name_the_holder(shared, world, name, target, count, holder):
    server, answer = world.server(), recorded(shared, name)
    world.provider(
        "town",
        dialect="memento",
        timemap=server.url + "/web/timemap/link/{url}",
        server="archive" if answer.body else "memgator",
    )
    server.answers(Answer(answer.body or dict(answer.headers)["Link"], headers=PLAIN))
    listing = world.archive().snapshots(target)
    assert [capture.holder for capture in listing.captures] == [holder] * count
    assert "mp_" not in listing.text()
    assert (listing.failures, len(server.requests)) == ([], 1)


def test_a_recorded_timegate_leads_to_the_raw_capture(shared, world):
    server = world.server()
    gate = "https://web.archive.org.au/awa/{url}"
    world.provider("trove", dialect="memento", timegate=gate, url=server.url, **UNPACED)
    sample = FIRST._replace(url="http://www.nla.gov.au/", time="2010-02-05T14:47:51Z")
    server.serve("/awa/http://nla.gov.au/", recorded(shared, "other-archives/awa-timegate"))
    server.serve(f"/awa/20100205144751id_/{sample.url}", memento(sample))
    assert f"captured: {sample.time}" in world.archive().content("nla.gov.au", timestamp="2010-02").text()
    assert server.requests[0].headers["accept-datetime"] == "Sun, 28 Feb 2010 23:59:59 GMT"


def test_a_timegate_that_serves_the_capture_itself_can_be_cited(world):
    server = world.server()
    world.provider("town", dialect="memento", timegate=server.url + "/gate/{url}")
    server.handle(lambda seen: memento(FIRST if "2018" in seen.headers["accept-datetime"] else THIRD))
    snapshot = world.archive().content(URL, timestamp="2018").served.capture.snapshot
    assert FIRST.words in world.archive().content(snapshot, cache=False).text()


def page_link(server, sample):
    date = times.http_date(time_of(sample))
    return f'<{server.url}/page/{stamp_of(sample)}>; rel="timemap"; from="{date}"; until="{date}"'


def test_a_paged_timemap_is_followed_as_far_as_the_dates_need(world, town):
    town.serve(f"/timemap/{URL}", timemap([], *(page_link(town, sample) for sample in SAMPLES)))
    for sample in SAMPLES:
        page = timemap([(f"/{stamp_of(sample)}/{URL}", sample)], page_link(town, SECOND))
        town.serve(f"/page/{stamp_of(sample)}", page)
    client = world.archive()
    assert client.snapshots(URL, from_="2019").count == 2
    assert len(town.requests) == 3
    town.answers(Answer("", 503), under=f"/page/{stamp_of(THIRD)}")
    listing = client.snapshots(URL, cache=False)
    assert (listing.count, listing.is_incomplete) == (2, True)


def test_false_dates_are_left_out_and_counted(world, town):
    future = THIRD._replace(time=f"{times.now().year + 3}-01-01T00:00:00Z")
    town.answers(timemap([("/a", FIRST), ("/b", future)], '</c>; rel="memento"; datetime="soon"'))
    listing = world.archive().snapshots(URL)
    assert listing.count == 1
    assert "2 memento(s) with a false date" in listing.text()


def test_a_timemap_with_no_readable_date_is_not_an_empty_one(world, town):
    town.answers(timemap([], '</a>; rel="memento"; datetime="2019-03-01"'))
    assert "false date" in failure(world.archive().content, URL)


def test_a_cached_timemap_is_not_parsed_again(world, town, monkeypatch):
    town.answers(timemap([("/a", FIRST), ("/b", SECOND)]))
    fresh = world.archive().snapshots(URL).text()
    monkeypatch.delattr("pastweb.providers.timemap.parse_links")
    assert world.archive().snapshots(URL).text().replace("; cached", "") == fresh


def test_a_cut_timemap_is_incomplete(world, town):
    town.answers(Answer(timemap([("/a", FIRST), ("/b", SECOND)]).body[:-12], headers=PLAIN))
    assert world.archive().snapshots(URL).is_incomplete


def test_the_aggregators_404_is_neither_absence_nor_cached(world, aggregator):
    client = world.archive()
    assert "check the aggregator's address" in failure(client.snapshots, URL)
    aggregator.answers(services.NO_MEMENTOS)
    assert "also says when the archives fail" in failure(client.content, URL)
    services.serve_memgator(aggregator)
    assert client.snapshots(URL).count == 3


def test_an_escape_survives_the_aggregator(world, aggregator):
    failure(world.archive().snapshots, "http://harbour.test/a%2Fb")
    assert aggregator.requests[0].target == "/timemap/link/http://harbour.test/a%252Fb"


def test_a_capture_that_its_holder_also_lists_appears_once(world, wayback, aggregator):
    wayback.holds(URL, FIRST.time)
    aggregator.answers(
        timemap([(f"http://web.archive.org/web/{stamp_of(one)}/{URL}", one) for one in SAMPLES])
    )
    listing = world.archive().snapshots(URL)
    assert [(row.provider, row.holder) for row in listing.captures] == [
        *[("memento", "wayback")] * 2,
        ("wayback", None),
    ]


@pytest.mark.parametrize(
    ("holder", "address", "serve", "is_rendering"),
    [
        ("arquivo", "https://arquivo.pt/wayback/{}mp_/{}", "/noFrame/replay/", False),
        ("archive-it", "http://wayback.archive-it.org/all/{}/{}", "/all/", False),
        ("archive-today", "http://archive.md/{}/{}", "/", True),
        ("permacc", "https://perma.cc/AB12-2018", None, False),
    ],
)
def test_a_memento_is_read_in_its_holders_own_way(world, aggregator, holder, address, serve, is_rendering):
    server = world.service(holder)
    services.serve_replay(server, serve) if serve else services.serve_perma(server)
    aggregator.answers(timemap([(address.format(stamp_of(FIRST), URL), FIRST)]))
    client = world.archive()
    content = client.content(URL, provider="memento", max_chars=10)
    assert f"held by: {holder}" in content.text()
    assert ("rendering" in content.text()) == is_rendering
    assert ("12 captures" in client.content(**content.next).text()) == is_rendering
    assert len(server.requests) == 1


def test_a_holders_pause_binds_reads_through_the_aggregator(world, wayback, aggregator):
    wayback.answers(Answer("", 429))
    aggregator.answers(timemap([(f"https://web.archive.org/web/{stamp_of(FIRST)}/{URL}", FIRST)]))
    client = world.archive()
    failure(client.snapshots, URL, provider="wayback")
    assert "rate limited; at wayback" in failure(client.content, URL, provider="memento")
    assert len(wayback.requests) == 1


@pytest.mark.parametrize("path", ["/x9Kq", f"/{stamp_of(FIRST)}/{URL}"])
def test_a_memento_with_no_raw_form_is_a_rendering_that_can_be_cited(world, aggregator, path):
    aggregator.answers(timemap([(world.site().serve(path, memento(FIRST)), FIRST)]))
    content = world.archive().content(URL)
    assert "rendering" in content.text()
    aggregator.stop()
    assert FIRST.words in world.archive().content(content.served.capture.snapshot, cache=False).text()


def test_addresses_in_a_timemap_pass_the_guard(world, aggregator):
    inside = world.server()
    aggregator.answers(timemap([(f"{inside.url}/{stamp_of(FIRST)}/{URL}", FIRST)]))
    assert "is not a public address" in failure(world.archive().content, URL)
    assert not inside.requests


def test_a_memento_whose_host_has_a_brace_is_not_taken_for_a_template():
    settings = MementoSettings(timemap="http://127.0.0.1:9/{url}", server="memgator")
    aggregator, path = MementoProvider("memento", settings), "20190101000000/http://example.org/"
    assert aggregator.recognise(f"http://archive.example/{path}")
    assert not aggregator.recognise(f"http://{{url}}.example/{path}")
