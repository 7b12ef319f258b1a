import re
from zipfile import ZipFile

import pytest

from pastweb.testing import Answer

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

SITE = "https://harbour.example"
CHANGES = {"url": "harbour.example", "tab": "changes", "before": "2018", "after": "2021"}


def hold_pages(archive, count, at="2018", numbers=slice(None), **options):
    for number in range(count)[numbers]:
        archive.holds(f"{SITE}/page/{number:03}", at, **options)


def list_to_the_end(page):
    page.locator(".pages").wait_for()
    while (more := page.get_by_role("button", name=re.compile("(List|Show) more"))).count():
        more.click()
        expect(page.locator(".loading")).to_have_count(0)
    return page.locator(".pages .address").all_inner_texts()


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
    page.get_by_role("link", name="Last good copy").click()
    expect(page.locator(".capture time").first).to_contain_text("2018")


@pytest.mark.parametrize(("failing", "look"), [(0, "none"), (1, "partial"), (2, "failed")])
def test_a_site_with_none_partial_and_failed_answers(world, serve, page, failing, look):
    for archive in [world.stand_in("one"), world.stand_in("two")][:failing]:
        archive.answers(Answer(status=503))
    page.goto(serve().address("/site", url="harbour.example"))
    expect(page.locator(".state").first).to_have_class(f"state {look}")


def test_a_server_error_is_not_called_gone(wayback, serve, page):
    wayback.holds(f"{SITE}/audit", "2018")
    wayback.holds(f"{SITE}/audit", "2021", "Busy", status=503)
    page.goto(serve().address("/site", url="harbour.example"))
    expect(page.locator(".pages .badge")).to_have_text(["Error · 503"])


def test_a_large_site_opens_with_its_totals_and_lists_only_the_gone_on_request(wayback, serve, page):
    hold_pages(wayback, 380)
    hold_pages(wayback, 380, "2021", slice(1, None, 2), status=404)
    page.goto(serve().address("/site", url="harbour.example"))
    expect(page.locator(".totals nav a")).to_have_text(["380 pages", "190 gone", "190 alive"])
    page.get_by_role("link", name="190 gone").click()
    expect(page.locator(".totals [aria-current]")).to_have_text("190 gone")
    assert list_to_the_end(page) == [f"harbour.example/page/{number:03}" for number in range(1, 380, 2)]


@pytest.mark.parametrize("query", [{"url": "harbour.example"}, CHANGES], ids=["pages", "changes"])
def test_back_from_a_page_finds_the_same_place_in_the_list(wayback, serve, page, query):
    hold_pages(wayback, 220)
    hold_pages(wayback, 220, "2021", status=404)
    page.goto(serve().address("/site", **query))
    list_to_the_end(page)
    row = page.get_by_role("link", name="page/170")
    row.scroll_into_view_if_needed()
    place = row.bounding_box()
    row.click()
    expect(page.locator(".headline")).to_contain_text("2 captures")
    page.go_back()
    expect(row).to_be_in_viewport()
    expect(row).to_be_focused()
    assert row.bounding_box() == place


def test_an_archive_that_hangs_is_named_above_the_rows_of_the_others(world, wayback, serve, page):
    hold_pages(wayback, 120)
    world.stand_in("slow").hangs()
    page.goto(serve().address("/site", url="harbour.example"))
    assert len(list_to_the_end(page)) == 120
    expect(page.locator(".totals nav a").first).to_have_text("120 pages so far")
    expect(page.locator(".partial").first).to_contain_text("slow")


@pytest.mark.parametrize(("state", "rows"), [("", 150), ("gone", 149)])
def test_an_archive_that_fails_on_one_batch_leaves_one_verdict_a_page(
    world, wayback, serve, page, state, rows
):
    hold_pages(wayback, 150)
    hold_pages(wayback, 150, "2020", status=404)
    late = world.stand_in("late")
    late.holds("http://www.harbour.example/page/005", "2022")
    late.answers(Answer(status=503), times=1)
    page.goto(serve().address("/site", url="harbour.example", state=state))
    assert len(list_to_the_end(page)) == rows
    expect(page.locator(".pages .badge")).to_have_count(149)
    expect(page.locator(".totals nav a")).to_have_text(["150 pages", "149 gone", "1 alive"])
    expect(page.locator(".partial")).to_have_count(0)


def test_an_archive_that_fails_half_way_can_be_tried_again(wayback, serve, page):
    hold_pages(wayback, 60)
    wayback.rows_per_page, is_down = 30, True
    wayback.handle(lambda seen: Answer(status=503) if is_down and seen.parameter("resumeKey") else None)
    page.goto(serve().address("/site", url="harbour.example"))
    expect(page.locator(".partial")).to_contain_text("wayback")
    is_down = False
    page.get_by_role("button", name="Try again for the rest").click()
    expect(page.locator(".pages li")).to_have_count(60)


def test_a_type_may_be_a_file_ending_and_a_filter_that_matches_nothing_is_named(wayback, serve, page):
    wayback.holds(f"{SITE}/", "2019")
    wayback.holds(f"{SITE}/fares.pdf", "2019", type="application/pdf")
    wayback.holds(f"{SITE}/quay.jpg", "2019", type="image/jpeg")
    server = serve()
    for name in ("fares.pdf", "quay.jpg"):
        page.goto(server.address("/site", url="harbour.example", type=name[-4:]))
        expect(page.locator(".pages .address")).to_have_text([f"harbour.example/{name}"])
    page.goto(server.address("/site", url="harbour.example", type="video"))
    expect(page.locator(".none h3")).to_have_text("No page matches: type video")
    page.get_by_role("link", name="List all pages").click()
    expect(page.locator(".pages li")).to_have_count(3)


@pytest.mark.parametrize("path", ["/terms.html", "/terms?lang=en"])
def test_a_pasted_page_is_listed_or_leads_to_its_site(wayback, serve, page, path):
    wayback.holds(SITE + path, "2019")
    server = serve()
    page.goto(server.address("/site", url=SITE + path))
    expect(page.locator(".pages .address")).to_have_text([f"harbour.example{path}"])
    page.goto(server.address("/site", url=f"{SITE}/old{path}"))
    page.get_by_role("link", name="List all of harbour.example").click()
    expect(page.locator(".pages li")).to_have_count(1)


def test_a_private_site_says_why_no_archive_was_asked(wayback, serve, page):
    page.goto(serve().address("/site", url="intranet.local"))
    expect(page.locator(".none h3")).to_have_text("No public archive was asked")
    assert not wayback.requests
    wayback.holds("http://intranet.local/", "2019")
    page.get_by_label("Providers").fill("wayback")
    page.keyboard.press("Enter")
    expect(page.locator(".pages li")).to_have_count(1)


@pytest.fixture
def reworded(wayback):
    for path, before, after in (
        ("fees", "A berth costs ten pounds a night.", "A berth costs twelve pounds a night."),
        ("rules", "Dogs are welcome on the quay.", "Dogs are not allowed anywhere on the quay."),
        ("tides", "Tides vary.", "Tides vary."),
        ("audit", "Two ramps failed.", None),
    ):
        wayback.holds(f"{SITE}/{path}", "2018-06", f"<p>{before}</p>")
        wayback.holds(f"{SITE}/{path}", "2021-06", f"<p>{after}</p>", status=200 if after else 404)


def test_a_sites_changes_come_with_totals_and_redlines_and_lead_to_each_page(reworded, serve, page):
    page.goto(serve().address("/site"))
    page.keyboard.type("harbour.example")
    page.get_by_role("link", name="What changed").click()
    page.keyboard.type("2018")
    page.keyboard.press("Tab")
    page.keyboard.type("2021\n")
    expect(page.locator(".totals nav a")).to_have_text(["4 pages", "2 changed", "1 gone", "1 unchanged"])
    expect(page.locator(".compared .address")).to_contain_text(["rules", "fees", "audit"])
    expect(page.locator(".compared li", has_text="fees").locator("ins").last).to_have_text("twelve")
    page.get_by_role("link", name="harbour.example/fees").click()
    expect(page.locator(".viewer ins", has_text="twelve")).to_be_visible()
    page.go_back()
    page.get_by_role("link", name="1 gone").click()
    page.locator(".compared .address").click()
    expect(page.locator(".capture time").first).to_contain_text("2018")


def test_a_phrase_is_counted_across_a_site_and_marked_in_a_page(reworded, serve, page):
    page.goto(serve().address("/site", **CHANGES))
    page.get_by_label("Phrase").fill("are welcome")
    page.keyboard.press("Enter")
    found = page.locator(".group", has_text="“are welcome”")
    expect(found.locator("h2")).to_contain_text("1 time on 1 page before · 0 times on 0 pages after")
    expect(found.locator("li")).to_contain_text(["phrase 1 → 0"])
    found.get_by_role("link", name="rules").click()
    expect(page.locator(".comparison mark").last).to_contain_text("welcome")


def test_a_comparison_that_meets_its_deadline_says_so_and_goes_further(world, reworded, wayback, serve, page):
    is_slow = True
    hang = Answer(status=0, delay_s=3_600)
    wayback.handle(lambda seen: hang if is_slow and seen.path.endswith("/rules") else None)
    page.route(
        "**/api/comparison?*", lambda route: route.continue_(url=f"{route.request.url}&timeout=5"), times=1
    )
    # Listed beforehand, so that the deadline can fall only on the page that hangs.
    world.archive().diff("harbour.example/*", before="2018", after="2021", dry_run=True)
    page.goto(serve().address("/site", **CHANGES))
    expect(page.locator(".partial").first).to_contain_text("still to be read")
    expect(page.locator(".totals nav a").first).to_have_text("4 pages so far")
    is_slow = False
    page.get_by_role("button", name="Read the rest").click()
    expect(page.locator(".totals nav a")).to_have_text(["4 pages", "2 changed", "1 gone", "1 unchanged"])
    expect(page.locator(".partial")).to_have_count(0)


def test_a_sites_comparison_is_downloaded_as_a_report(reworded, serve, page):
    page.goto(serve().address("/site", **CHANGES))
    with page.expect_download() as download:
        page.get_by_role("button", name="Download report").click()
    with ZipFile(download.value.path()) as folder:
        (report,) = (name for name in folder.namelist() if name.endswith("report.html"))
        assert "twelve" in folder.read(report).decode()
