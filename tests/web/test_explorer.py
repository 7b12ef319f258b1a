import re

import pytest

from pastweb.testing import Answer

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

SITE = "https://harbour.example"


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


def test_a_kept_notice_does_not_pass_for_the_page(archive, site, serve, page):
    id = archive.fetch(site.serve("/terms", "<title>Oops</title><h1>Page not found</h1>")).id
    page.goto(serve().address("/archive", id=id))
    expect(page.locator(".reader .failed")).to_contain_text("This is not the page itself")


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
        ("/site", {"url": SITE, "tab": "changes", "before": "2019"}, ".compared"),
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


def test_providers_show_the_last_failure_and_its_cause(wayback, serve, page):
    wayback.answers(Answer(status=503))
    server = serve()
    server.ask("/api/snapshots", target=SITE)
    page.goto(server.address("/providers"))
    expect(page.locator(".cards .badge").first).to_have_text("Failed last time")
    expect(page.locator(".failure")).to_contain_text("503")


@pytest.fixture
def berths(archive, wayback, serve):
    """A server with 120 kept pages of one site, and one of another."""
    for number in range(120):
        wayback.holds(f"{SITE}/{number}", "2019", f"<h1>Berth {number}</h1>" + "<p>Tides vary.</p>" * 60)
    wayback.holds("https://other.example/", "2020", "<p>Berth elsewhere</p>")
    archive.pull("harbour.example/*")
    archive.content("other.example")
    return serve()


@pytest.mark.parametrize("words", ["", "berth"])
def test_all_of_a_sites_kept_pages_are_reached_page_by_page(berths, page, words):
    page.goto(berths.address("/archive", q=words))
    expect(page.locator(".results h2")).to_contain_text("121 ")
    page.get_by_label("Site", exact=True).fill("harbour.example")
    page.keyboard.press("Enter")
    expect(page.locator(".results h2")).to_contain_text("120 ")
    page.get_by_role("button", name="Show more (20 left)").press("Enter")
    expect(page.locator(".entries a").nth(100)).to_be_focused()
    assert len(set(page.locator(".entries .address").all_inner_texts())) == 120
    page.goto(berths.address("/archive", q=words, site="none.example"))
    expect(page.locator(".none")).to_contain_text("Filtered by site none.example")


@pytest.mark.parametrize("width", [1280, 1000, 360])
def test_an_entry_opens_at_its_start_and_back_returns_to_its_place(berths, page, width):
    page.set_viewport_size({"width": width, "height": 740})
    page.goto(berths.address("/archive"))
    page.get_by_role("button", name="Show more").click()
    entry = page.locator(".entries a").nth(110)
    entry.click()
    expect(entry).to_be_in_viewport()
    expect(page.locator(".capture h2")).to_be_in_viewport()
    page.get_by_role("link", name="Show on the timeline").click()
    expect(page.locator(".headline")).to_be_visible()
    page.go_back()
    expect(page.locator(".reader .capture h2")).to_be_in_viewport()
    page.go_back()
    expect(page.locator(".reader")).to_have_count(0)
    expect(entry).to_be_in_viewport()


@pytest.mark.parametrize("width", [1280, 800])
def test_the_keyboard_goes_from_an_entry_to_its_reader_and_back(berths, page, width):
    page.set_viewport_size({"width": width, "height": 740})
    page.goto(berths.address("/archive"))
    entry = page.locator(".entries a").nth(30)
    entry.press("Enter")
    expect(page.locator(".capture")).to_be_visible()
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Close")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".reader")).to_have_count(0)
    expect(entry).to_be_focused()


@pytest.mark.parametrize(
    ("words", "marks"),
    [("ramp crack", ["crack", "ramp"]), ("cafe", ["café"]), ('"rust was found"', ["rust", "was found"])],
    ids=["apart", "unaccented", "across-a-line"],
)
def test_a_search_hit_opens_with_its_words_marked_and_in_view(site, serve, page, words, marks):
    body = "<p>Tides vary.</p>" * 200 + "<p>A crack in the ramp by the café, where rust<br>was found.</p>"
    server = serve()
    server.ask("/api/fetch", "POST", url=site.serve("/notice", body))
    page.goto(server.address("/archive", q=words))
    page.locator(".entries a").click()
    expect(page.locator(".words mark").first).to_be_in_viewport()
    assert " ".join(page.locator(".words mark").all_inner_texts()).split() == " ".join(marks).split()


def test_another_sites_link_still_asks_after_a_visit_elsewhere_and_a_reload(world, wayback, serve, page):
    link = f'<a href="{serve().address("/site", url="harbour.example")}">See</a>'
    page.goto(world.server().serve("/", link).replace("127.0.0.1", "localhost"))
    page.get_by_role("link").click()
    page.get_by_role("link", name="Providers").click()
    page.reload()
    expect(page.locator(".cards").first).to_be_visible()
    page.go_back()
    expect(page.locator(".confirm")).to_contain_text("Look this up in the archives?")
    page.reload()
    expect(page.locator(".confirm")).to_contain_text("Look this up in the archives?")
    assert not wayback.requests


def test_a_token_pasted_with_spaces_round_it_is_taken(serve, page):
    page.goto(serve(token := "a-long-enough-test-token").address("/providers"))
    page.get_by_label("Token").fill(f" {token} ")
    page.keyboard.press("Enter")
    expect(page.locator(".cards").first).to_be_visible()


def test_a_mistyped_path_leads_to_the_first_page(serve, page):
    assert page.goto(serve().address("/archiv")).status == 404
    page.get_by_role("link", name="start from the first page").click()
    expect(page.locator(".home")).to_be_visible()


@pytest.mark.parametrize("path", ["/archive", "/site"])
def test_a_bad_date_names_its_field_and_what_is_taken(serve, page, path):
    page.goto(serve().address(path, url=SITE, **{"from": "soon"}))
    expect(page.locator(".failed h3")).to_have_text("Check “From”")
    expect(page.locator(".failed p")).to_have_text(re.compile("^Expected .*2019.*'soon'"))
