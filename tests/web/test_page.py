"""The reader's Page tab: a capture as it looked."""

import json
import re
import shutil
import threading

import pytest
from support.pictures import png
from support.pywb import pywb, write_warc
from support.world import UNPACED

from pastweb.testing import Answer

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

PROGRAM = shutil.which("chromium") or shutil.which("chromium-browser")
SITE = "https://harbour.example"
URL = f"{SITE}/fees"
PAGE = """<title>Fees</title><link rel=stylesheet href=/s.css><h1>Fees of {year}</h1>
<img id=boat src=/boat.png><img src=/lost.png><a href=/rules target=_blank>Rules</a>"""
CALLS_HOME = """<link rel=preconnect href=HOME><link rel=dns-prefetch href=HOME><link rel=prefetch href=HOME>
<link rel=stylesheet href=HOME><style>@import "HOME"; p { background: url(HOME) }</style>
<script>fetch('HOME')</script><meta http-equiv=refresh content="3;HOME"><p>The words of the page.</p>
<img src=HOME srcset="HOME 2x"><video src=HOME poster=HOME></video><object data=HOME></object>
<iframe src=HOME></iframe><iframe src=/frame></iframe><iframe src=/p.svg></iframe>
<form action=HOME><button>Send</button></form><a href=HOME ping=HOME>Away</a>"""


@pytest.fixture
def site_held(wayback):
    for year in (2015, 2019):
        wayback.holds(URL, f"{year}-06", PAGE.format(year=year))
    wayback.holds(f"{SITE}/s.css", "2019-06", "h1 { color: rgb(1, 2, 3) }", type="text/css")
    wayback.holds(f"{SITE}/boat.png", "2016-06", png(7), type="image/png")


def framed(page):
    return page.frame_locator("iframe")


@pytest.mark.parametrize("token", [None, "a-long-enough-test-token"])
def test_a_page_has_its_parts_and_says_which_are_missing_or_from_another_time(site_held, serve, page, token):
    page.add_init_script(f"if (top === self) sessionStorage.token = {json.dumps(token or '')}")
    page.goto(serve(token).address("/timeline", url=URL))
    page.get_by_role("link", name="Newest capture").click()
    expect(framed(page).locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
    expect(framed(page).locator("#boat")).to_have_js_property("naturalWidth", 7)
    page.get_by_text("2 parts found · 1 from another time, up to 3.0 years away").click()
    expect(page.locator(".parts tr")).to_contain_text(
        ["lost.pngNot found", "boat.png3.0 years before", "s.csswith the page"]
    )


def test_the_text_shows_before_the_styles_and_the_styles_before_the_pictures(wayback, site_held, serve, page):
    arrivals = {"s.css": threading.Event(), "boat.png": threading.Event()}
    wayback.handle(lambda seen: (late := arrivals.get(seen.path.split("/")[-1])) and late.wait(60) and None)
    page.goto(serve().address("/timeline", url=URL, near="2019-06-01"))
    expect(framed(page).locator("h1")).to_be_visible()
    arrivals["s.css"].set()
    expect(framed(page).locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
    expect(framed(page).locator("#boat")).to_have_js_property("naturalWidth", 0)
    arrivals["boat.png"].set()
    expect(framed(page).locator("#boat")).to_have_js_property("naturalWidth", 7)
    assert sum("boat" in path for path in wayback.bodies_served) == 1


def test_links_lead_to_the_capture_nearest_the_time_asked_which_does_not_drift(
    wayback, site_held, serve, page
):
    for at in ("2010", "2018"):
        wayback.holds(f"{SITE}/rules", at, f"<h1>Rules of {at}</h1><a href=/fees>Fees</a>")
    page.goto(serve().address("/timeline", url=URL, near="2015-01-01"))
    for link, heading in (("Rules", "Rules of 2018"), ("Fees", "Fees of 2015")):
        page.locator(".parts :is(details, :text('no pictures'))").wait_for()
        framed(page).get_by_role("link", name=link).press("Enter")
        expect(framed(page).locator("h1")).to_have_text(heading)
    assert "via" not in page.url
    page.reload()
    expect(framed(page).locator("h1")).to_have_text("Fees of 2015")


def test_no_archive_is_asked_for_the_parts_of_your_own_copy(wayback, site, serve):
    wayback.holds("https://cdn.example/me.png", "2020", png(), type="image/png")
    url, server = site.serve("/inbox", "<img src=https://cdn.example/me.png>"), serve()
    id = server.ask("/api/fetch", "POST", url=url).json()["data"]["id"]
    found = server.ask("/api/page", target=url, provider="wayback,local", at=id).lines()[-1]["data"]
    assert (len(found["missing"]), wayback.requests) == (1, [])


def test_a_comparison_shows_both_pages(site_held, serve, page):
    page.goto(serve().address("/timeline", url=URL, before="2015", after="2019"))
    page.get_by_role("link", name="Pages", exact=True).click()
    for place, year in enumerate((2015, 2019)):
        expect(page.locator("iframe").nth(place).content_frame.locator("h1")).to_have_text(f"Fees of {year}")


def test_pictures_and_pdfs_are_shown_as_themselves_and_other_files_as_text(shared, wayback, serve, page):
    pdf = (shared / "corpus/documents/pdf/multicolumn.pdf").read_bytes()
    wayback.holds(f"{SITE}/a", "2020", png(9), type="image/png")
    wayback.holds(f"{SITE}/b", "2020", pdf, type="application/pdf")
    wayback.holds(f"{SITE}/c", "2020", "# Not *Markdown*", type="text/plain")
    server, pictures = serve(), page.locator(".pictures img")
    page.goto(server.address("/timeline", url=f"{SITE}/a"))
    expect(pictures).to_have_js_property("naturalWidth", 9)
    page.goto(server.address("/timeline", url=f"{SITE}/b"))
    expect(pictures).to_have_count(3)
    expect(pictures.first).to_have_js_property("naturalHeight", 2_000)
    page.get_by_role("link", name="Text").click()
    expect(page.locator(".words p:not(.page-break)")).to_have_count(3)
    page.goto(server.address("/timeline", url=f"{SITE}/c"))
    expect(page.locator(".words pre")).to_have_text("# Not *Markdown*")


def test_archived_bytes_are_served_only_with_a_key_and_in_a_sandbox(site_held, serve):
    server = serve()
    frame = [line["frame"] for line in server.ask("/api/page", target=URL).lines() if "frame" in line][-1]
    served = server.ask(frame)
    sheet = server.ask(re.search(r'href="(/replay/[^"]+)"', served.body.decode())[1])
    for reply in (served, sheet):
        [policy] = reply.headers.get_all("Content-Security-Policy")
        assert policy.startswith("sandbox allow-top-navigation-by-user-activation; default-src 'none'")
        assert (reply.status, reply.headers["X-Content-Type-Options"]) == (200, "nosniff")
    assert server.ask("/replay/guess/page").status == 404
    assert server.ask(frame, headers={"Host": "rebound.example"}).status == 403
    foreign = {"Sec-Fetch-Site": "cross-site"}
    assert server.ask("/api/page", headers=foreign, target=URL).status == 403
    assert b'data-opened-by="foreign"' in server.ask("/timeline", headers=foreign, via="guess").body


@pytest.mark.parametrize("where", ["as it was archived", "in the app"])
def test_a_page_built_to_call_home_does_so_only_outside_the_app(
    world, wayback, serve, chromium, tmp_path, where
):
    home, log = world.server(), tmp_path / "net-log.json"
    address = home.url.replace("127.0.0.1", "calling-home.test")
    svg = """<svg xmlns="http://www.w3.org/2000/svg" onload="fetch('HOME')"><image href="HOME"/></svg>"""
    source = CALLS_HOME.replace("HOME", address)
    wayback.holds(URL, "2020", source)
    wayback.holds(f"{SITE}/frame", "2020", f"<link rel=preconnect href={address}><iframe src={address}>")
    wayback.holds(f"{SITE}/p.svg", "2020", svg.replace("HOME", address), type="image/svg+xml")
    names = "MAP calling-home.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    flags = ["--no-proxy-server", f"--host-resolver-rules={names}", f"--log-net-log={log}"]
    # With a profile, since a private window ignores hints to look up and connect.
    with chromium.browser_type.launch_persistent_context("", executable_path=PROGRAM, args=flags) as browser:
        tab = browser.new_page()
        if where == "in the app":
            tab.goto(serve().address("/timeline", url=URL))
            tab.locator(".parts details").wait_for()
            framed(tab).get_by_text("Send").press("Enter")
            assert tab.frames[1].evaluate("origin") == "null"
            framed(tab).get_by_text("Away").press("Enter")
            expect(tab.locator(".state.none")).to_be_visible()
        else:
            tries = 300
            tab.goto(world.server().serve("/", source))
            while not home.connections_opened and (tries := tries - 1):
                tab.wait_for_timeout(100)
    is_named = bool(
        re.search(r"//calling-home|\"calling-home", log.read_text(encoding="utf-8").partition('"events"')[2])
    )
    assert (home.connections_opened > 0, is_named) == (where != "in the app",) * 2


def test_an_archive_with_real_delays_and_habits_gives_a_changelog_and_a_page(wayback, serve, page):
    wayback.holds(URL, "2015", "<h1>Fees</h1><p>A berth costs 4 pounds.</p>")
    wayback.holds(URL, "2016", "<h1>Fees</h1><p>A berth costs 4 pounds.</p>", revisit=True)
    wayback.holds(URL.replace("https", "http"), "2017", "", status=301, headers={"Location": URL})
    wayback.holds(URL, "2018", "<p>Withheld.</p>")
    wayback.holds(URL, "2019", "<h1>Fees</h1><p>A berth costs 6 pounds.</p>")
    wayback.answers(Answer("", 403), under="/web/2018")
    wayback.rows_per_page, wayback.index_delay_s, wayback.replay_delay_s = 3, 2, 0.8
    page.goto(serve().address("/timeline", url=URL))
    expect(page.locator(".headline")).to_contain_text("5 captures")
    expect(page.locator(".changelog .redline")).to_have_text(["A berth costs 46 pounds."], timeout=90_000)
    expect(page.locator(".changelog .when").first).to_contain_text("between 1 Jan 2016 and 1 Jan 2019")
    page.locator(".changelog h3").get_by_role("link", name="1 Jan 2015").click()
    page.keyboard.press("]")
    expect(page.locator(".capture time")).to_have_text("1 Jan 2016")
    expect(framed(page).locator("p")).to_have_text("A berth costs 4 pounds.")
    assert any(seen.parameter("resumeKey") for seen in wayback.index_queries)


def test_a_real_pywb_gives_a_changelog_and_a_page(world, serve, page, tmp_path):
    pages = [(URL, f"{year}0601000000", PAGE.format(year=year).encode()) for year in (2015, 2019)]
    pages.append((f"{SITE}/boat.png", "20190601000000", png(7)))
    url = world.stack.enter_context(pywb(tmp_path, [write_warc(tmp_path / "fees.warc.gz", pages)]))
    world.provider("town", dialect="cdx", index=f"{url}/cdx", replay=url + "/{timestamp}id_/{url}", **UNPACED)
    page.goto(serve().address("/timeline", url=URL))
    expect(page.locator(".changelog .redline ins")).to_have_text(["2019"])
    page.get_by_role("link", name="Newest capture").click()
    expect(framed(page).locator("#boat")).to_have_js_property("naturalWidth", 7)
