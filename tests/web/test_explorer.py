import pytest

from pastweb.testing import Answer

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

SITE = "https://harbour.example"


def test_a_sites_pages_are_listed_and_a_lost_one_leads_to_its_last_good_copy(wayback, serve, page):
    for number in range(120):
        wayback.holds(f"{SITE}/page/{number}", "2019")
    wayback.holds(f"{SITE}/audit", "2018", "<p>Two ramps failed.</p>")
    wayback.holds(f"{SITE}/audit", "2021", "Not Found", status=404)
    page.goto(serve().url)
    page.keyboard.type("harbour.example/*\n")
    expect(page.locator(".pages li")).to_have_count(100)
    page.get_by_role("button", name="List more pages").click()
    expect(page.locator(".pages li")).to_have_count(121)
    expect(page.locator(".pages .badge")).to_have_text(["Gone · 404"])
    expect(page.locator(".totals")).to_have_text("121 pages: 1 gone, 120 alive")
    page.get_by_role("link", name="Last good copy").click()
    expect(page.locator(".words")).to_have_text("Two ramps failed.")


@pytest.mark.parametrize(("failing", "look"), [(0, "none"), (1, "partial"), (2, "failed")])
def test_a_site_with_none_partial_and_failed_answers(world, serve, page, failing, look):
    for archive in [world.stand_in("one"), world.stand_in("two")][:failing]:
        archive.answers(Answer(status=503))
    page.goto(serve().address("/site", url="harbour.example"))
    expect(page.locator(".state").first).to_have_class(f"state {look}")


def test_the_local_archive_is_browsed_searched_and_read(site, serve, page):
    server = serve()
    page.goto(server.address("/archive"))
    expect(page.locator(".none")).to_contain_text("Nothing kept yet")
    for title, text in (("Notice", "🚢 A crack in the ramp."), ("Menu", "Soup of the day.")):
        server.ask("/api/fetch", "POST", url=site.serve(f"/{title}", f"<title>{title}</title><p>{text}</p>"))
    page.reload()
    expect(page.locator(".entries li")).to_have_count(2)
    page.keyboard.press("/")
    page.keyboard.type("ramp crack\n")
    expect(page.locator(".passage mark")).to_have_text(["crack", "ramp"])
    page.locator(".entries a").click()
    page.reload()
    expect(page.locator(".words")).to_have_text("🚢 A crack in the ramp.")
    page.goto(server.address("/archive", q="submarine"))
    expect(page.locator(".none")).to_contain_text("2 entries searched")


def test_providers_show_who_is_resting(wayback, serve, page):
    wayback.answers(Answer(status=429, headers={"Retry-After": "600"}))
    server = serve()
    server.ask("/api/snapshots", target=SITE)
    page.goto(server.address("/providers"))
    expect(page.locator(".group").first.locator(".badge")).to_have_text(["Resting", "Can be asked"])


def test_every_view_fits_a_phone(wayback, serve, page):
    url = f"{SITE}/{'long' * 60}"
    for year in ("2019", "2021"):
        wayback.holds(url, year, f"<title>{'Long' * 60}</title><p>fees {year * 80}</p>")
    server = serve()
    page.set_viewport_size({"width": 360, "height": 740})
    for path, query, last_to_load in (
        ("/timeline", {"url": url, "find": "fees"}, ".edges"),
        ("/timeline", {"url": url, "before": "2019", "format": "raw"}, ".comparison"),
        ("/", {}, ".recent li"),
        ("/site", {"url": SITE}, ".pages"),
        ("/archive", {"q": "fees"}, ".entries"),
        ("/providers", {}, ".cards"),
    ):
        page.goto(server.address(path, **query))
        page.locator(last_to_load).first.wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_the_theme_follows_the_system_until_it_is_switched(serve, page):
    page.emulate_media(color_scheme="dark")
    page.goto(serve().url)
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "light")


def test_a_server_error_is_not_called_gone(wayback, serve, page):
    wayback.holds(f"{SITE}/audit", "2018")
    wayback.holds(f"{SITE}/audit", "2021", "Busy", status=503)
    page.goto(serve().address("/site", url="harbour.example"))
    expect(page.locator(".pages .badge")).to_have_text(["Error · 503"])


def test_a_search_with_more_pages_than_are_shown_goes_on_to_them(archive, wayback, serve, page):
    for number in range(101):
        wayback.holds(f"{SITE}/{number}", "2019", f"<p>Berth {number}</p>")
    archive.pull("harbour.example/*")
    page.goto(serve().address("/archive", q="berth"))
    expect(page.locator(".results h2")).to_contain_text("101 pages")
    page.get_by_role("button", name="Show more pages").click()
    expect(page.locator(".entries li")).to_have_count(101)
