"""What is particular to each of the smaller providers."""

import gzip
import json
from datetime import UTC, datetime

import pytest
from providers import services
from providers.services import JSON, PLAIN, SAMPLES, URL, failure, memento, record, stamp_of
from support.answers import fenced
from support.recordings import recorded
from support.world import BUILT_IN

from pastweb.errors import ConfigError
from pastweb.model import times
from pastweb.testing import Answer

FIRST = SAMPLES[0]
KEY = "s3cr3t-perma-key"


@pytest.mark.parametrize(
    ("name", "recording", "target", "count", "oldest"),
    [
        (
            "arquivo",
            "arquivo/cdx-default-cdxj",
            "publico.pt",
            1,
            "/wayback/19961013182712/http://www.publico.pt/",
        ),
        ("vefsafn", "other-archives/vefsafn-cdx", "ruv.is", 3, "/19961223022706/http://www.ruv.is:80/"),
        ("nlnz", "other-archives/nzwa-cdx", "natlib.govt.nz/*", 2, "/20150130060051/http://natlib.govt.nz/"),
        ("ukgwa", "other-archives/ukgwa-timemap-json", "nationalarchives.gov.uk", 1, ".gov.uk:80/"),
        ("ukgwa", "memento/timemap-json-pywb", "nationalarchives.gov.uk", 1, ".gov.uk:80/"),
        ("oszk", "memento/timemap-cdxj-pywb", "bl.uk", 1, "/pywb/20011030000019/http://www.bl.uk/"),
        ("oszk", "other-archives/awa-timemap-json", "aph.gov.au/*", 1, "/uni_finances/report/index.htm"),
        ("archive-today", "archive-today/timemap-single", "twitter.com/SputnikNewsUS", 1, "/SputnikNewsUS"),
        (
            "archive-today",
            "archive-today/timemap-many",
            "kernel.org",
            36,
            "/19980130085039/http://www.kernel.org/",
        ),
    ],
)
def test_a_recorded_listing_is_read(shared, world, name, recording, target, count, oldest):
    server = world.service(name)
    server.answers(recorded(shared, recording))
    listing = world.archive().snapshots(target, order="oldest", limit=100)
    assert (listing.count, listing.failures) == (count, [])
    assert listing.captures[0].snapshot.startswith(server.url)
    assert listing.captures[0].snapshot.endswith(oldest)


@pytest.mark.parametrize(
    ("snapshot", "name", "path"),
    [
        (f"arquivo.pt/wayback/20180301100000/{URL}", "arquivo", f"/noFrame/replay/20180301100000id_/{URL}"),
        (
            f"https://webarchiv.onb.ac.at/web/20180301100000/{URL}",
            "webarchiv",
            f"/web/20180301100000id_/{URL}",
        ),
        (
            f"https://wayback.archive-it.org/12/20180301100000/{URL}",
            "archive-it",
            f"/12/20180301100000id_/{URL}",
        ),
        ("https://archive.ph/30uIj", "archive-today", "/30uIj"),
    ],
)
def test_a_declared_snapshot_url_is_known_when_its_provider_has_moved(world, snapshot, name, path):
    world.service(name).serve(path, memento(FIRST))
    text = world.archive().content(snapshot).text()
    assert text.startswith(f"[provider={name}]")
    assert f"url: {URL}\ncaptured: {FIRST.time}" in text


def test_one_page_from_two_archives_diffs_empty(world):
    services.serve_replay(world.service("arquivo"), "/noFrame/replay/")
    services.serve_replay(world.service("vefsafn"), "/")
    before, after = (f"https://{at}/{stamp_of(FIRST)}/{URL}" for at in ("arquivo.pt/wayback", "vefsafn.is"))
    assert "changes: +0 -0" in world.archive().diff(URL, before=before, after=after).text()


@pytest.mark.parametrize(
    ("name", "answer", "is_none"),
    [
        ("arquivo", Answer('{"message": "Not found"}', 404, JSON), True),
        ("arquivo", Answer("<html>Not found</html>", 404), False),
        ("arquivo", Answer('{"message": "Blocked"}', 451, JSON), False),
        ("arquivo", Answer(f'{{"url": "{URL}", "timestamp": "20190101000000", "is_fuzzy": "1"}}\n'), True),
        ("arquivo", Answer(f'{{"url": "{URL}", "timestamp": "2019-01-01T00:00:00Z"}}\n'), False),
        ("webarchiv", Answer("", 404), True),
        ("webarchiv", Answer("<html>This service has moved</html>", 404), False),
        ("archive-today", Answer("Not found", 404, PLAIN), False),
        ("archive-today", Answer("", 200, PLAIN), True),
        ("permacc", Answer("\n", 200, PLAIN), True),
        ("permacc", Answer([b""], 200, {"Content-Length": "900"}), False),
        ("memento", Answer("", 200, PLAIN), False),
        ("permacc", Answer("404 page not found", 404, PLAIN), False),
    ],
)
def test_none_is_told_from_failure(world, name, answer, is_none):
    world.service(name).answers(answer)
    if is_none:
        assert world.archive().snapshots(URL).count == 0
    else:
        assert f"  {name}: " in failure(world.archive().snapshots, URL)


def test_webarchiv_is_asked_only_what_it_understands(world):
    server = world.service("webarchiv")
    server.answers(Answer(""))
    assert "unsupported" in failure(world.archive().snapshots, "harbour.test/*")
    world.archive().snapshots("https://harbour.test")
    assert [seen.query for seen in server.requests] == [
        {"url": ["http://harbour.test/"], "limit": ["1000"], "reverse": ["true"]}
    ]


def test_webarchivs_refusal_is_not_the_page(world):
    server = world.service("webarchiv")
    server.answers(
        Answer(status=302, headers={"Location": server.serve("/error/403", "On site only")}), under="/web/"
    )
    assert "may be restricted" in failure(world.archive().content, URL)


def test_an_index_that_ignores_the_limit_is_not_read_to_its_end(world):
    def endless():
        for second in range(10**9, 0, -1):
            stamp = times.stamp(datetime.fromtimestamp(second, UTC))
            yield f'{{"url": "{URL}", "timestamp": "{stamp}"}}\n'.encode()

    world.service("vefsafn").handle(lambda seen: Answer(endless(), headers=PLAIN))
    listing = world.archive().snapshots(URL)
    assert (listing.count, listing.failures) == (10, [])


def test_a_recorded_challenge_is_not_the_page(shared, world):
    server = world.service("nlnz")
    services.serve_pywb(server, "/webarchive/cdx", "/webarchive/")
    server.answers(recorded(shared, "other-archives/nzwa-replay-challenge"), under="/webarchive/2")
    assert "unsupported; it serves bodies only to a browser" in failure(world.archive().content, URL)
    world.provider("nlnz", **world.settings["providers"]["nlnz"], reads=True)
    assert "instead of a capture" in failure(world.archive().content, URL)


@pytest.mark.parametrize("collection", ["", "../x", "all"])
def test_archive_it_asks_for_a_collection(world, collection):
    server = world.service("archive-it")
    server.answers(Answer("", 403))
    assert "archive-it: needs set-up" in failure(world.archive().snapshots, URL, collection=collection)
    assert len(server.requests) == (collection == "all")


def test_archive_its_web_page_is_throttling(world):
    server = world.service("archive-it")
    server.answers(Answer("<html>Too many requests</html>"))
    client = world.archive()
    assert "rate limited; retry in 1800 s" in failure(client.snapshots, URL, collection="1")
    assert "rate limited" in failure(client.content, URL, collection="1")
    assert len(server.requests) == 1
    assert "resting until" in client.providers().text()


def test_archive_todays_recorded_404_is_none(shared, world):
    world.service("archive-today").answers(recorded(shared, "archive-today/timemap-none"))
    assert world.archive().snapshots(URL).count == 0


def test_archive_today_is_a_labelled_last_resort(world):
    services.serve_archive_today(today := world.service("archive-today"))
    world.stand_in("wayback").holds(URL, "2010")
    client = world.archive()
    assert client.content(URL).served.capture.provider == "wayback"
    assert not today.requests
    assert "rendering" in client.content(f"https://archive.today/2018.03.01-100000/{URL}").text()


def test_archive_today_may_redirect_to_an_alias_but_not_elsewhere(world):
    server, site = world.service("archive-today"), world.site()
    server.serve("/aaaaa", Answer(status=302, headers={"Location": "https://archive.md/bbbbb"}))
    server.serve("/bbbbb", memento(FIRST))
    server.serve("/ccccc", Answer(status=302, headers={"Location": site.url}))
    server.serve("/ddddd", "<html>One more step</html>")
    client = world.archive()
    assert FIRST.words in client.content("archive.is/aaaaa").text()
    assert "redirected away" in failure(client.content, "archive.is/ccccc")
    assert "refused; blocked by a bot check" in failure(client.content, "archive.is/ddddd")
    assert not site.requests


def test_the_perma_key_is_reported_and_written_nowhere(world, monkeypatch):
    server, storage = world.service("permacc"), world.site()
    services.serve_perma_account(server, KEY)
    stored = storage.serve("/warc", Answer(record(FIRST), headers={}))
    server.serve("/v1/archives/AB12-2018/download", Answer(status=302, headers={"Location": stored}))
    client = world.archive()
    assert "(key not set)" in client.providers().text()
    monkeypatch.setenv("PERMA_CC_API_KEY", KEY)
    texts = [
        client.providers().text(),
        client.snapshots(URL).text(),
        client.content(URL, timestamp="2018").text(),
    ]
    assert "(key set)" in texts[0]
    assert FIRST.words in texts[2]
    assert "authorization" not in storage.requests[0].headers
    monkeypatch.setenv("PERMA_CC_API_KEY", KEY + "-wrong")
    texts.append(failure(client.snapshots, URL, provider="permacc"))
    assert "needs set-up" in texts[3]
    files = [path for path in world.folder.rglob("*") if path.is_file()]
    written = [
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in files
    ]
    assert KEY.encode() not in b"".join(written) + "".join(texts).encode()


def test_permas_documented_listing_is_read(shared, world, monkeypatch):
    monkeypatch.setenv("PERMA_CC_API_KEY", KEY)
    server = world.service("permacc")
    server.answers(Answer(json.dumps({"objects": []}), headers=JSON))
    server.answers(recorded(shared, "permacc/list-documented"), times=1)
    text = world.archive().snapshots("example.com").text()
    assert f"2018-05-15T18:13:52Z [permacc] - {server.url}/W6PY-UZ99" in text


def test_someone_elses_perma_link_is_read_with_a_key_set(world, monkeypatch):
    monkeypatch.setenv("PERMA_CC_API_KEY", KEY)
    services.serve_perma(world.service("permacc"))
    assert FIRST.words in world.archive().content("https://perma.cc/AB12-2018").text()


def test_a_perma_link_shows_the_page_that_its_url_led_to(world):
    services.serve_perma(server := world.service("permacc"))
    secure = FIRST._replace(url=URL.replace("http:", "https:"))
    warc = record(FIRST, b"", status="301 Moved", http=[f"Location: {secure.url}"]) + record(secure)
    server.serve("/AB12-2018?type=warc_download", Answer(warc, headers={}))
    assert FIRST.words in fenced(world.archive().content(URL, timestamp="2018").text())


def perma_with(world, guid, warc, original=URL):
    server = world.service("permacc")
    server.serve(f"/{guid}", memento(FIRST._replace(url=original), "<p>The player</p>"))
    server.serve(f"/{guid}?type=warc_download", Answer(warc, headers={}))
    listed = services.timemap([(f"https://perma.cc/{guid}", FIRST)]).body.replace(URL, original)
    server.answers(Answer(listed, headers=PLAIN), under="/timemap/")
    return server


@pytest.mark.parametrize("target", ["https://perma.cc/0abCDefGH12", URL])
def test_an_old_perma_id_is_read_in_its_own_case(world, target):
    perma_with(world, "0abCDefGH12", record(FIRST))
    assert FIRST.words in world.archive().content(target).text()


def test_an_upload_to_perma_is_read_and_is_not_passed_off_as_the_sites(world):
    perma_with(world, "AB12-2018", record(FIRST._replace(url="file:///AB12-2018/upload.pdf")))
    text = world.archive().content("https://perma.cc/AB12-2018").text()
    assert FIRST.words in text
    assert "uploaded by whoever made the link" in text


LONG_URL = f"{URL}?q={'a' * 600}"


@pytest.mark.parametrize("target", ["https://perma.cc/AB12-2018", LONG_URL], ids=["link", "page"])
def test_a_url_that_perma_cuts_short_is_read_whole(world, target):
    perma_with(world, "AB12-2018", record(FIRST._replace(url=LONG_URL)), LONG_URL[:500])
    assert world.archive().content(target).served.capture.url == LONG_URL


def test_a_deleted_perma_link_is_called_deleted(world):
    world.service("permacc").answers(Answer("<p>Gone</p>", 410))
    assert "has been deleted" in failure(world.archive().content, "https://perma.cc/AB12-2018")


def test_a_perma_warc_that_is_cut_or_missing_does_not_say_what_the_link_holds(world):
    services.serve_perma(server := world.service("permacc"))
    moved = record(FIRST, b"", status="301 Moved", http=["Location: http://harbour.test/new"])
    client, download = world.archive(), "/AB12-2018?type=warc_download"
    server.serve(download, Answer([moved], headers={"Content-Length": "9999"}))
    assert "its WARC was cut short" in failure(client.content, URL, timestamp="2018")
    server.serve(download, Answer('{"detail": "Try later"}', headers=JSON))
    assert "instead of the link's WARC" in failure(client.content, URL, timestamp="2018")


@pytest.mark.parametrize(
    ("collection", "answer", "said"),
    [
        ("", None, "needs set-up"),
        ("port/other", None, "no such public collection"),
        ("port/notices", Answer("<html>Conifer has closed</html>"), "retired"),
        ("port/notices", Answer("Not found", 404), "retired"),
        ("port/notices", Answer('{"results": [{"uri": "elsewhere"}]}'), "none of its results"),
        ("port/notices", Answer(b'{"results": [{"url": "\xff"}]}'), "instead of results"),
    ],
)
def test_conifer_says_why_it_cannot_list(world, collection, answer, said):
    services.serve_conifer(server := world.service("conifer"))
    server.handle(lambda seen: answer)
    assert said in failure(world.archive().snapshots, URL, collection=collection)


def test_webcite_says_that_it_has_no_listing(world):
    server = world.service("webcite")
    assert "webcite: unsupported; it has no listing" in failure(world.archive().snapshots, URL)
    assert not server.requests


def test_the_check_reports_each_service(world):
    for name in BUILT_IN:
        world.service(name).answers(Answer("", 502))
    world.stand_in("wayback").holds("http://example.com/", "2019")
    result = world.run("providers", "--check")
    checks = {line.partition(":")[0]: line.partition("check: ")[2] for line in result.stdout.splitlines()[1:]}
    assert checks["wayback"].startswith("works; read")
    assert all(
        "FAILED" in checks[name] and "HTTP 502" in checks[name] for name in set(BUILT_IN) - {"wayback"}
    )
    assert checks["webcite"].startswith("FAILED: reading")
    assert result.returncode == 1
    assert not world.archive().list().entries


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ({"dialect": "memento"}, "timemap"),
        ({"dialect": "memento", "timemap": "https://a.test/"}, "{url}"),
        ({"dialect": "cdx", "index": "https://a.test/", "replay": "https://a.test/{url}"}, "{timestamp}"),
        ({"dialect": "permacc", "key": "x"}, "unknown setting `key`"),
        ({"dialect": "nope"}, "expected one of"),
    ],
)
def test_a_wrong_row_is_refused_by_name(world, row, said):
    world.provider("town", **row)
    with pytest.raises(ConfigError, match=r"\[providers.town\]") as raised:
        world.archive().providers()
    assert said in str(raised.value)


def test_a_login_in_a_rows_address_is_refused_and_not_shown(world):
    server = world.stand_in("wayback")
    server.holds(URL, "2019")
    world.provider("wayback", url=f"http://ann:hunter2@{server.host}")
    done = world.run("snapshots", URL)
    assert done.returncode == 2
    assert "hunter2" not in done.stdout + done.stderr
