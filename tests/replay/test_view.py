import asyncio
import os
import threading
import webbrowser
from pathlib import Path
from unittest import mock

import pytest
from support.pictures import WOFF, png

import pastweb
from pastweb.config import load_config
from pastweb.model import times
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.document import Document
from pastweb.net.network import Network
from pastweb.progress import no_progress
from pastweb.providers.cdx import CdxProvider
from pastweb.replay import single_file
from pastweb.replay.live_parts import gather_live
from pastweb.testing import Answer, StandInArchive

PAGE = "http://example.com/news/"
WIDTHS = "[...document.images].map(one => one.naturalWidth)"
PNG = {"Content-Type": "image/png"}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "page.html"


def holds_pictures(archive, at="2020-03", **widths):
    for name, width in widths.items():
        archive.holds(f"{PAGE}{name}.png", at, png(width), type="image/png")


def names(parts):
    return [part.url.rpartition("/")[2] for part in parts]


def test_each_part_is_the_nearest_on_either_side_and_its_distance_is_told(wayback, archive, out):
    wayback.holds(PAGE, "2020-03", "<img src=a.png><img src=b.png><img src=c.png><img src=d.png>")
    holds_pictures(wayback, "2012", a=1, b=1)
    holds_pictures(wayback, "2020-03-11", a=2)
    wayback.holds(f"{PAGE}c.png", "2020-03", "<h1>Welcome</h1>")
    viewed = archive.view(PAGE, at="2020", out=out)
    assert [asset.offset_s // 86_400 for asset in viewed.assets] == [10, -2_982]
    assert [one.reason for one in viewed.missing] == ["not usable", "not found"]
    assert f"10 days after: image {PAGE}a.png" in viewed.text()
    assert f"image {PAGE}c.png: not usable (text/html was sent in its place)" in viewed.text()


def test_a_part_whose_nearest_capture_is_an_error_comes_from_the_one_beside_it(wayback, archive, out):
    wayback.holds(PAGE, "2020-03", "<img src=a.png>")
    wayback.holds(f"{PAGE}a.png", "2020-03", "Busy", status=503)
    holds_pictures(wayback, "2019", a=1)
    assert [asset.capture.time.year for asset in archive.view(PAGE, out=out).assets] == [2019]


def test_another_archive_is_asked_only_for_what_the_pages_own_lacks(world, wayback, out):
    other = world.stand_in("other")
    wayback.holds(PAGE, "2020-03", "<img src=a.png><img src=b.png><img src=http://intranet/c.png>")
    holds_pictures(wayback, "2019", a=1)
    holds_pictures(other, a=2, b=2)
    viewed = world.archive().view(PAGE, out=out)
    assert [asset.capture.provider for asset in viewed.assets] == ["wayback", "other"]
    assert not [seen for seen in other.requests if "a.png" in seen.target or "intranet" in seen.target]


def test_a_part_that_an_archive_does_not_answer_for_is_not_called_absent(wayback, archive, out):
    wayback.holds(PAGE, "2020-03", "<img src=a.png><img src=b.png>")
    holds_pictures(wayback, b=1)
    wayback.handle(lambda seen: Answer(status=0, delay_s=60) if "a.png" in seen.target else None)
    viewed = archive.view(PAGE, at="2020-03", out=out, timeout=4)
    assert (names(viewed.assets), [one.reason for one in viewed.missing]) == (["b.png"], ["no answer"])


def test_parts_are_requested_side_by_side_and_once_ever(wayback, archive, out):
    wayback.holds(PAGE, "2020-03", "".join(f"<img src=p{number % 4}.png>" for number in range(12)))
    holds_pictures(wayback, p0=1, p1=2, p2=3, p3=4)
    all_four = threading.Barrier(4, timeout=20)
    wayback.handle(lambda seen: None if ".png" not in seen.target or all_four.wait() >= 0 else Answer())
    assert len(archive.view(PAGE, out=out).assets) == 4
    assert len(archive.view(PAGE, out=out.with_name("again.html")).assets) == 4
    assert sum(".png" in seen.target for seen in wayback.requests) == 4


def test_only_the_backgrounds_and_fonts_that_the_page_can_show_are_requested(wayback, archive, out):
    sheet = """@import "../news/s.css"; @namespace svg url(http://www.w3.org/2000/svg);
    @media screen { .used:hover > a::before, .other { background: url(a.png) } }
    .unused { background: url(b.png) }
    @font-face { font-family: "Text"; src: url(t.eot); src: url(t.eot?#x),
        url(t.ttf), url(t.woff) format("woff") }
    @font-face { font-family: Text; src: url(greek.woff); unicode-range: U+370-3FF }
    @font-face { font-family: Spare; src: url(spare.woff) } p { font: 1em Text; fill: url(#paint) }"""
    wayback.holds(PAGE, "2020-03", "<link rel=stylesheet href=/old.css><p class=used><a>Words</a>")
    wayback.holds(
        "http://example.com/old.css", "2020-03", "", status=301, headers={"Location": f"{PAGE}s.css"}
    )
    wayback.holds(f"{PAGE}s.css", "2020-03", sheet, type="text/plain")
    wayback.holds(f"{PAGE}t.woff", "2020-03", WOFF, type="application/octet-stream")
    holds_pictures(wayback, a=1, b=1)
    viewed = archive.view(PAGE, out=out)
    assert (names(viewed.assets), viewed.missing) == (["a.png", "s.css", "t.woff", "old.css"], [])


def test_a_frame_left_open_in_noscript_does_not_swallow_the_page(wayback, archive, out):
    page = '<head><noscript><iframe src="/count" /></noscript></head><body><h1>Privacy</h1></body>'
    wayback.holds("http://example.com/", "2020-03", page)
    archive.view("example.com", out=out)
    assert "<h1>Privacy</h1>" in out.read_text(encoding="utf-8")


def test_pictures_show_however_the_page_names_them(wayback, archive, chromium, out):
    page = """<base href="/news/"><img srcset="gone.png 1x, w_1,h_1.png 2x">
    <img src="data:image/gif;base64,R0lGODlhAQABAAAAACw=" data-src=b.png>
    <img data-lazy-src=c.png><noscript><img src=c.png></noscript>
    <picture><source srcset=d.png type=image/png><img src=gone.png></picture>
    <object data=e.svg></object><svg><use href="e.svg#box"/></svg><img src=gone.png alt=Lost>"""
    picture = '<svg width="5" height="5"><rect id="box" width="7" height="7"/></svg>'
    wayback.holds("http://example.com/", "2020-03", page)
    wayback.holds(f"{PAGE}e.svg", "2020-03", picture, type="text/xml")
    holds_pictures(wayback, **{"w_1,h_1": 1}, b=2, c=3, d=4)
    archive.view("example.com", out=out)
    with chromium() as tab:
        tab.goto(out.as_uri())
        assert tab.evaluate(WIDTHS) == [1, 2, 3, 4, 5, 0]
        assert tab.evaluate("document.querySelector('use').getBBox().width") == 7


def test_an_old_page_keeps_its_frames_its_letters_and_its_quirks(wayback, archive, chromium, out):
    old = '<!DOCTYPE HTML PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN">'
    inner = f"""{old}<meta http-equiv=content-type content="text/html; charset=koi8-r"><title>Я</title>
    <link rel=stylesheet href=s.css integrity=sha256-x crossorigin>
    <p>Привет<img src=a.png><iframe src=./></iframe>"""
    wayback.holds(PAGE, "2020-03", "<frameset cols=*><frame src=inner.html></frameset>")
    wayback.holds(
        f"{PAGE}inner.html", "2020-03", inner.encode("cp1251"), type="text/html; charset=windows-1251"
    )
    wayback.holds(f"{PAGE}s.css", "2020-03", "@media (1px<width) { p { color: #f00 } }", type="text/css")
    wayback.holds(f"{PAGE}a.png", "2020-03", png(3), type="image/png")
    archive.view(PAGE, out=out)
    with chromium() as tab:
        tab.goto(out.as_uri())
        frame = tab.frames[1]
        assert (frame.inner_text("p"), frame.evaluate(WIDTHS)) == ("Привет", [3])
        assert frame.evaluate("document.compatMode") == "BackCompat"
        assert frame.evaluate("getComputedStyle(document.querySelector('p')).color") == "rgb(255, 0, 0)"


@pytest.mark.parametrize(
    "page", ["<frameset cols=*><frame src=inner></frameset>", "<iframe src=inner></iframe>"]
)
def test_a_frame_with_megabytes_of_pictures_shows(wayback, archive, chromium, out, page):
    wayback.holds(PAGE, "2020-03", page)
    wayback.holds(f"{PAGE}inner", "2020-03", "<img src=a.png>")
    wayback.holds(f"{PAGE}a.png", "2020-03", png(3) + bytes(3_000_000), type="image/png")
    archive.view(PAGE, out=out)
    with chromium() as tab:
        tab.goto(out.as_uri())
        assert tab.frames[1].evaluate(WIDTHS) == [3]
        assert tab.frames[1].evaluate("innerWidth") == (1280 if "frameset" in page else 300)


def test_a_part_that_is_used_without_end_does_not_fill_the_memory(wayback, archive, out, monkeypatch):
    monkeypatch.setattr(single_file, "MAX_INLINE_BYTES", 10_000)
    wayback.holds(PAGE, "2020-03", "<img src=a.png>" * 1_000)
    holds_pictures(wayback, a=1)
    assert [one.reason for one in archive.view(PAGE, out=out).missing] == ["past the limit"]
    assert out.stat().st_size < 40_000


def test_a_picture_or_a_text_is_shown_as_itself(wayback, archive, out):
    holds_pictures(wayback, a=1)
    wayback.holds(f"{PAGE}a.txt", "2020", "1 <b> 2", type="text/plain")
    archive.view(f"{PAGE}a.png", out=out)
    archive.view(f"{PAGE}a.txt", out=out.with_name("text.html"))
    assert '<img src="data:image/png;base64,iVBOR' in out.read_text()
    assert "1 &lt;b&gt; 2</pre>" in out.with_name("text.html").read_text()


def test_a_page_that_only_forwarded_says_where_to_and_does_not_go_there(wayback, archive, out):
    wayback.holds(PAGE, "2020", "<meta http-equiv=refresh content='0; URL=today.html'>")
    assert f"note: this page forwarded to {PAGE}today.html" in archive.view(PAGE, out=out).text()
    assert f">{PAGE}today.html</a>" in out.read_text() and "refresh" not in out.read_text()


def test_with_no_file_named_it_opens_in_the_browser_and_goes_with_the_page(wayback, archive, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    wayback.holds(PAGE, "2020", "<p>Tides")
    viewed = archive.view(PAGE)
    assert opened == [Path(viewed.out).as_uri()]
    assert "<p>Tides" in Path(viewed.out).read_text()
    assert "no browser could be opened" in viewed.text()
    os.utime(viewed.out, (0, 0))
    again = Path(archive.view(PAGE).out)
    assert list(again.parent.iterdir()) == [again]
    archive.forget(PAGE, yes=True)
    assert not again.exists()


def test_a_file_is_never_overwritten_and_a_wrong_name_costs_no_request(wayback, archive, out):
    out.write_text("mine")
    for name in (out, out.with_suffix(".docx"), out.parent / "none" / out.name):
        with pytest.raises(pastweb.InvalidArgument):
            archive.view(PAGE, out=name)
    assert (out.read_text(), wayback.requests) == ("mine", [])


def test_a_live_page_fetched_with_its_assets_is_viewed_when_the_site_has_gone(world, site, out):
    unlisted = world.server()
    url = site.serve("/", f"<link rel=stylesheet href=s.css><p><img src=moved><img src={unlisted.url}/a.png>")
    site.serve("/s.css", Answer("p { background: url(a.png) }", headers={"Content-Type": "text/css"}))
    site.serve("/moved", Answer(status=302, headers={"Location": "/b.png"}))
    site.serve("/a.png", Answer(png(1), headers=PNG))
    site.serve("/b.png", Answer(png(2), headers=PNG))
    archive = world.archive()
    archive.fetch(url)
    assert archive.view(url, out=out.with_name("bare.html")).assets == []
    assert len(site.requests) == 1
    fetched = archive.fetch(url, assets=True)
    assert "also kept: 3 part(s); 1 missing" in fetched.text()
    assert "refused" in fetched.missing[0].detail and not unlisted.connections_opened
    site.stop()
    for number, target in enumerate((url, fetched.id)):
        viewed = archive.view(target, out=out.with_name(f"{number}.html"))
        assert names(viewed.assets) == ["a.png", "moved", "s.css"]
    assert len(archive.list().entries) == 1


@pytest.mark.usefixtures("chromium")
def test_a_browsed_page_is_viewed_with_what_the_browser_loaded(world, site, out):
    url = site.serve("/", "<p>Tides<script>document.body.innerHTML += '<img src=moved>'</script>")
    site.serve("/moved", Answer(status=302, headers={"Location": "/b.png"}))
    site.serve("/b.png", Answer(png(2), headers=PNG))
    archive = world.archive()
    viewed = archive.view(archive.browse(url).id, out=out)
    assert (names(viewed.assets), viewed.missing) == (["moved"], [])


def test_a_public_page_cannot_have_its_parts_fetched_from_an_allowed_host(site):
    body = f"<img src={site.serve('/a.png', Answer(png(), headers=PNG))}>".encode()
    page = Document(
        Capture(LOCAL, PAGE, times.now(), "", "", ""), (("content-type", "text/html"),), body, body
    )

    async def gather():
        network = Network(load_config())
        try:
            return await gather_live(network, page, 5, no_progress)
        finally:
            await network.close()

    (missing,) = asyncio.run(gather()).missing
    assert "a public page may not load from a private address" in missing.detail
    assert not site.connections_opened


def test_an_archive_that_only_has_an_index_gives_its_own_pages_parts_and_no_others(world, wayback, out):
    indexed = world.server(StandInArchive)
    indexed.holds(PAGE, "2020-03", "<img src=a.png><img src=b.png>")
    holds_pictures(indexed, "2012", a=1)
    holds_pictures(indexed, "2020-04", a=2)
    wayback.holds(PAGE, "2020-03", "<img src=a.png>")
    world.provider("indexed", **indexed.row, index_per_minute=0, replay_per_minute=0)
    with mock.patch.object(CdxProvider, "pointer", return_value=None):
        archive = world.archive()
        other = archive.view(PAGE, provider="wayback,indexed", out=out.with_name("other.html"))
        viewed = archive.view(PAGE, provider="indexed", out=out)
    assert (other.served.capture.provider, other.assets) == ("wayback", [])
    assert [asset.capture.time.year for asset in viewed.assets] == [2020]
    assert [(names([one]), one.reason) for one in viewed.missing] == [(["b.png"], "not found")]


def test_a_part_that_is_listed_but_not_served_gives_way_to_the_next_nearest(wayback, archive, out):
    wayback.holds(PAGE, "2020-03", "<img src=a.png><img src=b.png>")
    holds_pictures(wayback, "2019", a=1)
    holds_pictures(wayback, "2020-04", a=2, b=2)
    wayback.answers(Answer(status=404), under="/web/202004")
    with mock.patch.object(CdxProvider, "pointer", return_value=None):
        viewed = archive.view(PAGE, out=out)
    assert [asset.capture.time.year for asset in viewed.assets] == [2019]
    assert [(names([one]), one.reason) for one in viewed.missing] == [(["b.png"], "no answer")]


@pytest.mark.usefixtures("chromium")
def test_a_bar_pinned_to_the_window_is_drawn_once_at_the_end(wayback, archive, out):
    bar = "<div style='position:fixed;bottom:0;background:#fff'>We use cookies</div>"
    wayback.holds(PAGE, "2020", f"<!DOCTYPE html>{bar}{'<p>The tide turns.</p>' * 150}")
    archive.view(PAGE, out=(pdf := out.with_suffix(".pdf")))
    wayback.holds(f"{PAGE}drawn.pdf", "2020", pdf.read_bytes(), type="application/pdf")
    read = archive.content(f"{PAGE}drawn.pdf", find="cookies").excerpt
    assert [passage.section for passage in read.passages] == [f"page {read.pages}"] != ["page 1"]
