import json
import unicodedata

import pytest
import turbohtml
from support.pictures import png

import pastweb
from pastweb.replay.folder import SiteFolder
from pastweb.testing import Answer

SITE = "http://example.com"
PROSE = "<p>The ferry leaves the north pier at seven, and calls at both islands before noon.</p>" * 20


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "restored" / "site"


@pytest.fixture
def ferries(wayback):
    head = "<link rel=stylesheet href='//cdn.example.net/load.php?v=1'><img src=/logo>"
    wayback.holds(f"{SITE}/", "2015", f"{head}<a href=times/#summer>Times</a><a href=/lost>Lost</a>{PROSE}")
    wayback.holds("https://www.example.com/times/", "2015-06", f"{head}<a href=/>Home</a>{PROSE}")
    wayback.holds(f"{SITE}/logo", "2016", png(), type="image/png")
    wayback.holds(
        "http://cdn.example.net/load.php?v=1", "2014", "a { background: url(i/a.png) }", type="text/css"
    )
    wayback.holds("http://cdn.example.net/i/a.png", "2014", png(2), type="image/png")


def files(folder):
    found = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(name for name in found if name != "pastweb-restore.json")


def links(path):
    return [link.attr("href") for link in turbohtml.parse(path.read_bytes()).select("a")]


def test_a_site_comes_back_at_its_paths_with_parts_from_other_hosts_each_requested_once(
    ferries, wayback, archive, folder
):
    restored = archive.restore("example.com", folder, at="2015")
    sheet = "other-hosts/cdn.example.net/load.php-a798de8e.css"
    assert files(folder) == [
        "index.html",
        "logo.png",
        "other-hosts/cdn.example.net/i/a.png",
        sheet,
        "times/index.html",
    ]
    assert links(folder / "index.html") == ["times/index.html#summer", "#-"]
    assert links(folder / "times/index.html") == ["../index.html"]
    assert 'url("i/a.png")' in (folder / sheet).read_text()
    assert (restored.pages, [(one.role, one.url) for one in restored.missing]) == (
        2,
        [("link", f"{SITE}/lost")],
    )
    assert len(wayback.bodies_served) == 5
    assert json.loads((folder / "pastweb-restore.json").read_bytes())["missing"] == restored.data()["missing"]


def test_the_parked_page_and_the_errors_after_a_sites_end_are_never_restored(
    ferries, wayback, archive, folder
):
    parked = "<title>example.com</title><h1>This domain is for sale</h1>"
    for path in ("/", "/logo", "/casino"):
        wayback.holds(SITE + path, "2021", parked)
    wayback.holds(f"{SITE}/times/", "2021", "Not found", status=404)
    restored = archive.restore("example.com", folder)
    assert not [name for name in files(folder) if b"for sale" in (folder / name).read_bytes()]
    assert {"index.html", "logo.png", "times/index.html"} < set(files(folder))
    assert "parked" in restored.passed_over[f"{SITE}/"]
    assert ("page", f"{SITE}/casino") in [(one.role, one.url) for one in restored.missing]


def test_links_lead_past_redirects_and_the_old_address_shows_the_page(wayback, archive, folder):
    wayback.holds(f"{SITE}/", "2015", "<meta http-equiv=refresh content='0;url=home.php'>")
    wayback.holds(f"{SITE}/home.php", "2015", f"<a href=/>Home</a><a href=/old>Fares</a>{PROSE}")
    wayback.holds(f"{SITE}/old", "2015", "", status=301, headers={"Location": f"{SITE}/new/fares"})
    wayback.holds(f"{SITE}/new/fares", "2015", f"<a href=/>Home</a>{PROSE}")
    restored = archive.restore("example.com", folder)
    assert links(folder / "index.html") == ["home.php.html", "new/fares/index.html"]
    assert links(folder / "old/index.html") == ["../home.php.html"]
    assert (restored.pages, restored.missing) == (2, [])


@pytest.mark.parametrize(
    ("pages", "start"),
    [
        (["a.html", "welcome", "x/y/popular.html"], "welcome/index.html"),
        (["a.html", "welcome", "index.php"], "index.php.html"),
    ],
    ids=["the most linked of the shallowest", "an index"],
)
def test_a_site_with_no_home_page_opens_at_a_page_that_stands_for_it(wayback, archive, folder, pages, start):
    for page in pages:
        own_link = f"<a href=/{page}>Here</a>" * 5
        wayback.holds(
            f"{SITE}/{page}",
            "2015",
            f"{own_link}<a href=/welcome>W</a><a href=/x/y/popular.html>P</a>{PROSE}",
        )
    assert archive.restore("example.com", folder).start == str(folder / start)


def test_pages_that_forward_to_each_other_are_missing_and_the_rest_is_restored(wayback, archive, folder):
    for page, other in ("ab", "ba"):
        wayback.holds(f"{SITE}/{page}", "2015", f"<meta http-equiv=refresh content='0;url=/{other}'>")
    wayback.holds(f"{SITE}/", "2015", PROSE)
    restored = archive.restore("example.com", folder)
    assert (restored.pages, [one.url for one in restored.missing]) == (1, [f"{SITE}/a", f"{SITE}/b"])


def test_awkward_addresses_get_distinct_portable_names_inside_the_folder(wayback, archive, chromium, folder):
    paths = [
        *(
            "a.png?v=1",
            "a.png?v=2",
            "a.png",
            "A.png",
            "a.png/b.png",
            "caf%C3%A9.png",
            "cafe%CC%81.png",
            "%F4.png",
        ),
        *(
            "a%20b%23.png",
            "c:*%22%3C.png",
            "CON.png",
            "dot./x.png",
            "x" * 300 + ".png",
            ("y" * 99 + "/") * 15 + "deep.png",
            "%2e%2e%2f%2e%2e%2fout.png",
        ),
        *("..%5Cout.png", ".htaccess", "picture.html", "%00.png", "pastweb-restore.json/a.png"),
    ]
    wayback.holds(f"{SITE}/", "2015", "".join(f'<img src="/{path}">' for path in paths))
    for width, path in enumerate(paths, 1):
        wayback.holds(f"{SITE}/{path}", f"2015-01-{width:02}", png(width), type="image/png")
    archive.restore("example.com", folder)
    names = files(folder)
    assert files(folder.parent) == sorted(f"site/{name}" for name in [*names, "pastweb-restore.json"])
    assert len({unicodedata.normalize("NFC", name).lower() for name in names}) == len(paths) + 1
    assert max(map(len, names)) < 700
    for segment in (segment for name in names for segment in name.split("/")):
        assert len(segment.encode()) < 256 and not set(segment) & set('\\:*?"<>|\0')
        assert segment == segment.strip(". ") and not segment.startswith("CON.")
    with chromium() as tab:
        tab.goto((folder / "index.html").as_uri())
        assert tab.evaluate("[...document.images].map(one => one.naturalWidth)") == [
            *range(1, len(paths) + 1)
        ]


def test_a_dry_run_lists_and_neither_reads_nor_writes(ferries, wayback, world, folder):
    done = world.run("restore", "example.com", folder, "--at", "2015", "--dry-run")
    assert (done.returncode, wayback.bodies_served, folder.parent.exists()) == (0, [], False)
    assert "2 address(es)" in done.stdout and "wayback: 2 request(s)" in done.stdout


def test_the_same_command_completes_what_got_no_answer_and_requests_nothing_twice(
    ferries, wayback, archive, folder
):
    is_down = True
    wayback.handle(lambda seen: Answer(status=500) if is_down and seen.target.endswith("/times/") else None)
    first = archive.restore("example.com", folder)
    assert (first.exit_code, {one.reason for one in first.missing}) == (1, {"no answer"})
    is_down = False
    second = archive.restore("example.com", folder)
    assert (second.exit_code, second.left_alone) == (0, [])
    assert links(folder / "index.html")[0] == "times/index.html#summer"
    assert len(wayback.bodies_served) == 5 + 1  # the one that failed


def test_nothing_of_the_users_is_overwritten_and_no_link_is_followed_out(ferries, archive, folder, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    folder.mkdir(parents=True)
    (folder / "times").symlink_to(outside)
    (folder / "logo.png").write_text("mine")
    assert sorted(archive.restore("example.com", folder).left_alone) == ["logo.png", "times/index.html"]
    (folder / "index.html").write_text("edited")
    assert "index.html" in archive.restore("example.com", folder).left_alone
    with pytest.raises(pastweb.InvalidArgument, match="never overwritten"):
        archive.restore("example.com", folder, at="2015")
    assert [(folder / name).read_text() for name in ("logo.png", "index.html")] == ["mine", "edited"]
    assert not list(outside.iterdir())


def test_a_later_capture_does_not_replace_what_was_restored(ferries, wayback, archive, folder):
    archive.restore("example.com", folder)
    wayback.holds(f"{SITE}/", "2019", f"<p>New fares.</p>{PROSE}")
    assert archive.restore("example.com", folder, cache=False).left_alone == ["index.html"]
    assert "New fares" not in (folder / "index.html").read_text()


def test_a_folder_of_a_site_is_restored_alone_with_the_parts_that_it_needs(ferries, archive, folder):
    assert archive.restore("example.com/times", folder).start == str(folder / "times/index.html")
    assert "logo.png" in files(folder) and "index.html" not in files(folder)


def test_a_site_that_nobody_holds_is_told_from_one_that_nobody_answered_for(wayback, archive, folder):
    with pytest.raises(pastweb.NothingToRead):
        archive.restore("example.com", folder)
    wayback.answers(Answer(status=500))
    with pytest.raises(pastweb.NoAnswer):
        archive.restore("example.org", folder)
    assert not folder.exists()


@pytest.fixture
def signed_in(world, tmp_path):
    """A browser's record of a session, imported."""

    def entry(path):
        body = {"mimeType": "text/html", "text": f"<p>Balance of account 4711.</p>{PROSE}"}
        headers = [{"name": "Content-Type", "value": "text/html"}]
        return {
            "startedDateTime": "2015-09-01T00:00:00Z",
            "request": {"method": "GET", "url": SITE + path, "headers": []},
            "response": {"status": 200, "headers": headers, "content": body},
        }

    (har := tmp_path / "session.har").write_text(
        json.dumps({"log": {"entries": [entry(path) for path in ("/", "/account", "/inbox")]}})
    )
    assert world.run("import", har).returncode == 0


def holding(folder, words):
    return [name for name in files(folder) if words in (folder / name).read_bytes()]


def test_your_own_copies_are_restored_only_when_local_is_named(ferries, signed_in, wayback, archive, folder):
    wayback.holds(f"{SITE}/help", "2015", f"<iframe src=/inbox></iframe>{PROSE}")
    restored = archive.restore("example.com", folder)
    assert (restored.pages, holding(folder, b"4711")) == (3, [])
    assert "2 address(es) in the local archive were left out" in restored.text()
    archive.restore("example.com", mine := folder.with_name("mine"), provider="all,local")
    assert holding(mine, b"4711") == ["account/index.html", "inbox/index.html", "index.html"]


def test_an_archives_page_is_never_shown_with_a_part_of_your_own(signed_in, wayback, archive, tmp_path):
    for year in ("2015", "2016"):
        wayback.holds(f"{SITE}/help", year, f"<iframe src=/inbox></iframe><p>Fares of {year}.</p>{PROSE}")
    archive.view(f"{SITE}/help", out=tmp_path / "page.html")
    archive.diff(f"{SITE}/help", before="2015", after="2016", report=tmp_path / "report")
    pages = [tmp_path / "page.html", *tmp_path.glob("report/pages/*")]
    assert [b"4711" in page.read_bytes() for page in pages] == [False] * 3


def test_what_was_read_from_an_archive_that_is_not_named_is_left_out(ferries, world, folder):
    world.stand_in("other").holds(f"{SITE}/", "2016", f"<p>From the other.</p>{PROSE}")
    archive = world.archive()
    archive.content(f"{SITE}/", provider="other")
    assert archive.restore("example.com", folder, provider="wayback").pages == 2
    assert holding(folder, b"From the other") == []


def test_no_redirect_leads_to_a_later_page_and_no_frame_to_a_parked_one(wayback, archive, folder):
    wayback.holds(f"{SITE}/", "2015", f"<iframe src=//ads.example.net/></iframe>{PROSE}")
    wayback.holds("http://ads.example.net/", "2021", "<h1>This domain is for sale</h1>")
    wayback.holds(f"{SITE}/old", "2015", "", status=301, headers={"Location": f"{SITE}/new"})
    wayback.holds(f"{SITE}/new", "2021", f"<p>Casino.</p>{PROSE}")
    archive.content(f"{SITE}/old", timestamp="2015")
    archive.restore("example.com", folder, at="2015")
    assert files(folder) == ["index.html"]


def test_a_killed_run_still_keeps_another_time_out_of_its_folder(ferries, archive, folder, monkeypatch):
    def look(self, *_):
        with pytest.raises(pastweb.InvalidArgument, match="never overwritten"):
            SiteFolder(str(folder), "example.com/*", "2019", folder.with_name("archive"))
        return True

    monkeypatch.setattr(SiteFolder, "write", look)
    assert archive.restore("example.com", folder, at="2015").pages == 2
