import asyncio
import re
import threading
import zipfile
from datetime import datetime, timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from msgspec.structs import replace
from support import corpus

from pastweb.operations import table
from pastweb.testing import Answer

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

URL = "https://harbour.example/fees"


def fees_page(year):
    fee, data = 4 if year < 2018 else 6, "<p>We sell your data.</p>" if 2016 <= year < 2020 else ""
    rules = "".join(f"<p>Rule {number} of the harbour.</p>" for number in range(10))
    return f"<title>Fees</title><!-- {year} --><p>A berth costs {fee} pounds a night.</p>{rules}{data}"


@pytest.fixture
def held(wayback):
    """The bytes differ every year; the words change in 2016, 2018 and 2020."""
    return {year: wayback.holds(URL, f"{year}-06", fees_page(year)) for year in range(2014, 2023)}


def in_address(page, name):
    return parse_qs(urlsplit(page.url).query).get(name, [None])[0]


def lane(page, name):
    return page.locator(f"[data-lane={name}]")


def point_of(page, year):
    """The captures are a year apart, with a margin of 2.5% at each end."""
    box = lane(page, "wayback").locator("canvas").bounding_box()
    return box["x"] + box["width"] * ((year - 2014) / 8 + 0.025) / 1.05, box["y"] + box["height"] / 2


def opened(page, server, **query):
    page.goto(server.address("/timeline", url=URL, **query))
    expect(page.locator(".headline")).to_contain_text("4 versions")


def test_typing_an_address_shows_its_captures_its_versions_and_its_changelog(held, serve, page):
    page.goto(serve().url)
    page.keyboard.type(f"{URL}\n")
    expect(page.locator(".headline")).to_have_text(
        "9 captures from 1 Jun 2014 to 1 Jun 2022, 4 versions found"
    )
    expect(page.locator(".version-list [data-time]")).to_have_text(
        [f"1 Jun {year}" for year in (2020, 2018, 2016, 2014)]
    )
    expect(page.locator(".redline :is(del, ins)")).to_have_text(
        ["We sell your data.", "4", "6", "We sell your data."]
    )
    page.go_back()
    expect(page.locator("h1")).to_contain_text("What did this page say")


def test_a_clicked_capture_is_read_cited_and_survives_a_reload(held, serve, page):
    opened(page, serve())
    page.mouse.click(*point_of(page, 2015))
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("costs 4 pounds")
    page.get_by_role("link", name="Source").click()
    page.reload()
    expect(page.locator(".words")).to_contain_text("<!-- 2015 -->")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_text("Origin and citation").click()
    page.get_by_role("button", name="Copy citation").click()
    expect(page.locator(".citation button")).to_have_text("Copied")
    cited = (
        f"“Fees.” {URL}. Archived 1 Jun 2015, 00:00:00 UTC, Internet Archive Wayback Machine, {held[2015]}"
    )
    assert page.evaluate("navigator.clipboard.readText()").startswith(cited)


def test_two_picked_captures_are_compared_word_by_word_in_time_order(held, serve, page):
    opened(page, serve())
    page.mouse.click(*point_of(page, 2019))
    page.keyboard.down("Shift")
    page.mouse.click(*point_of(page, 2014))
    page.keyboard.up("Shift")
    expect(page.locator(".comparison del")).to_have_text(["4"])
    expect(page.locator(".comparison ins")).to_have_text(["6", "We sell your data."])
    assert (in_address(page, "before"), in_address(page, "after")) == (held[2014], held[2019])
    for key, words in (("n", "berth"), ("n", "We sell"), ("p", "berth")):
        page.keyboard.press(key)
        expect(page.locator(".change.current")).to_contain_text(words)


def test_the_keyboard_alone_reads_steps_and_compares(held, serve, page):
    opened(page, serve())
    lane(page, "wayback").locator("canvas").focus()
    for key in ("Home", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".capture time")).to_have_text("1 Jun 2015")
    page.keyboard.press("]")
    expect(page.locator(".capture time")).to_have_text("1 Jun 2016")
    page.keyboard.press("c")
    page.get_by_role("link", name="1 Jun 2020").press("Enter")
    expect(page.locator(".side h2")).to_have_text(["Before1 Jun 2016", "After1 Jun 2020"])


def test_unchanged_is_said_only_of_two_different_captures(held, serve, page):
    server = serve()
    opened(page, server, before=held[2014], after=held[2015])
    expect(page.locator(".panel .none")).to_contain_text("No change in the wording")
    opened(page, server, before=held[2014], after=held[2014])
    expect(page.locator(".panel .partial")).to_contain_text("Both sides are the same capture")


@pytest.mark.parametrize("format", ["article", "text"])
def test_each_side_of_a_comparison_has_its_own_quotes(wayback, serve, page, format):
    sides = ['The "night rate" for a berth is 4 pounds.', "The “night rate” for a berth is 6 pounds."]
    before, after = (wayback.holds(URL, f"{2019 + n}", f"<p>{side}</p>") for n, side in enumerate(sides))
    page.goto(serve().address("/timeline", url=URL, before=before, after=after, format=format))
    expect(page.locator(".change .row p")).to_have_text(sides)


def test_dates_without_captures_lead_to_all_dates(held, serve, page):
    page.goto(serve().address("/timeline", url=URL, to="2001"))
    page.get_by_role("link", name="Ask about all dates").click()
    expect(page.locator(".headline")).to_contain_text("9 captures")


def test_an_edit_is_not_called_adjacent_outright_while_an_archive_has_failed(world, held, serve, page):
    world.stand_in("broken").answers(Answer(status=503))
    opened(page, serve(), find="We sell your data")
    expect(page.locator(".appeared")).to_contain_text("adjacent in the archives that answered")


def test_a_phrase_is_dated_and_its_edit_shown(held, serve, page):
    opened(page, serve())
    page.keyboard.press("f")
    page.keyboard.type("sell your data\n")
    expect(page.locator(".appeared")).to_contain_text("between 1 Jun 2015 and 1 Jun 2016")
    expect(page.locator(".vanished")).to_contain_text("between 1 Jun 2019 and 1 Jun 2020")
    expect(page.locator(".phrase-band")).to_be_visible()
    page.locator(".vanished").get_by_role("link", name="See the edit").click()
    expect(page.locator(".comparison del")).to_have_text(["We sell your data."])


def test_a_phrase_is_not_called_absent_while_an_archive_has_failed(world, held, serve, page):
    opened(page, serve(), find="free parking")
    expect(page.locator(".phrase .none")).to_contain_text("none of the 9 captures")
    world.stand_in("down").answers(Answer(status=503))
    opened(page, serve(), find="free parking")
    expect(page.locator(".phrase")).to_contain_text("It may be in an archive that did not answer")
    expect(page.locator(".phrase .none")).to_have_count(0)


def test_a_slow_archive_holds_nothing_up_and_fills_in_when_it_answers(world, held, serve, page):
    slow, may_answer = world.stand_in("slow"), threading.Event()
    slow.holds(URL, "2010", "<p>Berths are free.</p>")
    slow.handle(lambda seen: may_answer.wait(60) and None)
    world.stand_in("down").answers(Answer(status=503))
    opened(page, serve())
    expect(lane(page, "slow")).to_contain_text("asking…")
    expect(lane(page, "down")).to_contain_text("Could not answer: unavailable; HTTP 503")
    expect(page.locator(".viewer .partial")).to_contain_text("slow had not answered yet")
    may_answer.set()
    expect(page.locator(".headline")).to_contain_text("10 captures from 1 Jan 2010 to 1 Jun 2022, 5 versions")


@pytest.mark.parametrize(
    ("failing", "look", "headline"),
    [
        (0, "none", "No captures"),
        (1, "partial", "None in the archives that answered"),
        (2, "failed", "No answer"),
    ],
)
def test_none_partial_and_failed_look_different(world, serve, page, failing, look, headline):
    for archive in [world.stand_in("one"), world.stand_in("two")][:failing]:
        archive.answers(Answer(status=503))
    page.goto(serve().address("/timeline", url=URL))
    expect(page.locator(".state")).to_have_class(f"state {look}")
    expect(page.locator(".headline")).to_contain_text(headline)


def test_a_lost_server_is_not_taken_for_an_empty_archive(wayback, serve, page):
    wayback.hangs()
    server = serve()
    page.goto(server.address("/timeline", url=URL))
    expect(lane(page, "wayback")).to_contain_text("asking…")
    server.stop()
    expect(lane(page, "wayback")).to_contain_text("The connection to pastweb was lost")


def test_a_live_page_is_fetched_on_a_click_and_never_by_a_link_or_a_reload(site, serve, page):
    url, server = site.serve("/notice", "<p>The ramp is cracked.</p>"), serve()
    id = server.ask("/api/fetch", "POST", url=url).json()["data"]["id"]
    site.serve("/notice", "<p>The ramp is fine.</p>")
    page.goto(server.address("/timeline", url=url, before=id, after="live"))
    expect(page.locator(".headline")).to_contain_text("1 version")
    assert len(site.requests) == 1
    page.get_by_role("button", name="Fetch the live page and compare").click()
    expect(page.locator(".comparison ins")).to_have_text(["fine"])
    expect(page.locator(".headline")).to_contain_text("2 versions")
    page.reload()
    expect(page.locator(".comparison del")).to_have_text(["cracked"])
    assert len(site.requests) == 2


def test_fifty_thousand_captures_zoom_from_years_to_one_day(wayback, serve, page):
    for number in range(50_000):
        wayback.holds(URL, (datetime(2005, 1, 1) + timedelta(hours=3 * number)).isoformat())  # noqa: DTZ001
    page.goto(serve().address("/timeline", url=URL))
    expect(page.locator(".headline")).to_contain_text(
        "At least 32,500 captures from 1 Jan 2005 to 10 Feb 2022, 1 version"
    )
    page.mouse.move(*point_of(page, 2016))
    page.mouse.down()
    page.mouse.move(*point_of(page, 2017), steps=3)
    page.mouse.up()
    expect(page.locator(".range")).to_have_text(re.compile(r"Apr 2009 – \d+ (May|Jun) 2011"))
    for _ in range(7):
        page.keyboard.press("+")
    page.wait_for_url(re.compile(r"view=2010-05-\d\d.*\.\.2010-05"))
    days = page.locator(".range").inner_text()
    page.reload()
    expect(page.locator(".range")).to_have_text(days)
    page.keyboard.press("0")
    expect(page.locator(".range")).to_be_empty()


def test_stray_errors_are_counted_within_their_version_and_a_loss_is_named(wayback, serve, page):
    for day, status in enumerate((200, 404, 200, 404), 1):
        wayback.holds(URL, f"2020-03-0{day}", fees_page(2020) if status == 200 else "Sorry", status=status)
    page.goto(serve().address("/timeline", url=URL))
    expect(page.locator(".version-list li")).to_contain_text(["status 404", "1 error or redirect between"])
    expect(page.locator(".loss")).to_contain_text("Last seen good on 3 Mar 2020")


def test_a_long_page_says_how_much_is_shown_and_reads_on(wayback, serve, page):
    wayback.holds(URL, "2020", "".join(f"<p>Line {number} {'word ' * 50}</p>" for number in range(1_000)))
    page.goto(serve().address("/timeline", url=URL, format="text"))
    page.get_by_role("button", name=re.compile(r"Read on \(7\d% shown\)")).click()
    expect(page.locator(".words p").last).to_contain_text("Line 999")


def test_a_rewrite_too_long_to_show_is_not_shown_as_a_removal(wayback, serve, page):
    for year in ("2019", "2021"):
        wayback.holds(
            URL, year, "".join(f"<p>{year} {number} {'word ' * 200}</p>" for number in range(1_100))
        )
    page.goto(serve().address("/timeline", url=URL, before="2019", format="text"))
    expect(page.locator(".panel .partial")).to_contain_text("Not every change is shown")
    expect(page.locator(".panel :is(.change, .none)")).to_have_count(0)


def test_a_real_history_is_compared_without_losing_a_word(shared, wayback, archive, serve, page):
    terms = corpus.series(shared, "github-terms")
    corpus.load_into(wayback, terms)
    sides = {"before": terms["versions"][0]["timestamp"], "after": terms["versions"][-1]["timestamp"]}
    patch = archive.diff(terms["url"], **sides, max_chars=200_000).slice.text.split("\n")
    page.goto(serve().address("/timeline", url=terms["url"], format="text", **sides))
    page.locator(".comparison").wait_for()
    for sign, side in (("-", "old"), ("+", "new")):
        lines = [line[1:] for line in patch if line.startswith(sign) and line[1:].strip()]
        assert len(lines) > 50
        shown = page.locator(f".comparison .{side}").all_text_contents()
        assert re.findall(r"\w+", " ".join(shown)) == re.findall(r"\w+", " ".join(lines))


def test_a_slow_archive_that_holds_nothing_is_no_longer_said_to_be_awaited(world, held, serve, page):
    slow, may_answer = world.stand_in("slow"), threading.Event()
    slow.handle(lambda seen: may_answer.wait(60) and None)
    opened(page, serve(), find="free parking")
    expect(page.locator(".phrase")).to_contain_text("slow had not answered yet")
    may_answer.set()
    expect(page.locator(".phrase .none")).to_contain_text("In no capture")
    expect(page.locator(".workspace .partial")).to_have_count(0)


def test_pages_that_scripts_build_are_unknown_and_not_unchanged(wayback, serve, page):
    for year in ("2019", "2021"):
        shell = f'<script src="/{year}.js"></script><div id="root"></div>'
        wayback.holds(
            URL, year, f"{shell}<noscript>You need to enable JavaScript to run this app.</noscript>"
        )
    page.goto(serve().address("/timeline", url=URL, find="fees", before="2019", after="2021"))
    expect(page.locator(".phrase .partial")).to_contain_text("No capture could be checked")
    expect(page.locator(".panel .partial")).to_contain_text("It cannot be said whether")
    expect(page.locator(".workspace .none")).to_have_count(0)
    page.get_by_role("link", name="Changelog").click()
    expect(page.locator(".panel .partial").last).to_contain_text("No version can be told")


def test_a_phrase_is_not_called_absent_from_captures_that_were_left_out(wayback, held, serve, page):
    wayback.holds(URL, "2023", "<p>Free parking.</p>")
    [rows] = wayback._held.values()
    rows[-1] = replace(rows[-1], stamp="20231399000000")
    opened(page, serve(), find="free parking")
    expect(page.locator(".phrase .partial")).to_contain_text("It may be in the other 1")


def test_a_pattern_dates_each_distinct_match(held, serve, page):
    opened(page, serve())
    page.get_by_label("Pattern").check()
    page.get_by_label("Phrase").fill(r"costs \d pounds")
    page.keyboard.press("Enter")
    page.reload()
    expect(page.locator(".matches li")).to_have_text(
        ["costs 4 poundsfrom 1 Jun 2014 to 1 Jun 2017", "costs 6 poundsfrom 1 Jun 2018 to 1 Jun 2022"]
    )
    page.locator(".matches a").last.click()
    expect(page.locator(".words mark")).to_have_text(["costs 6 pounds"])
    page.get_by_label("Pattern").uncheck()
    expect(page.locator(".phrase .none")).to_contain_text("In no capture")


def test_a_finding_shows_as_text_while_the_history_runs(held, serve, page, monkeypatch):
    history, was_seen = table.load("history"), threading.Event()
    run, _ = history.function, history.arguments

    async def finding(ctx, **arguments):
        ctx.found("<b>changed</b> in 2016")
        await asyncio.to_thread(was_seen.wait, 60)
        return await run(ctx, **arguments)

    monkeypatch.setattr(history, "function", finding)
    page.goto(serve().address("/timeline", url=URL))
    expect(page.locator(".viewer .found")).to_have_text("<b>changed</b> in 2016")
    was_seen.set()
    expect(page.locator(".headline")).to_contain_text("4 versions")
    expect(page.locator(".found")).to_have_count(0)


def test_a_phrase_on_a_lost_page_is_last_seen_and_not_still_there(wayback, serve, page):
    wayback.holds(URL, "2016", fees_page(2016))
    wayback.holds(URL, "2019", "Not Found", status=404)
    page.goto(serve().address("/timeline", url=URL, find="sell your data"))
    expect(page.locator(".edges h3")).to_have_text(["Already there", "Last seen"])
    expect(page.locator(".phrase blockquote mark")).to_have_text("sell your data")


def test_the_changelog_has_headings_counts_what_it_folds_and_shows_it_on_request(wayback, serve, page):
    story = "".join(
        f"<p>The harbour board agreed to keep the fee for berth {n} as it is.</p>" for n in range(9)
    )
    for year, days in (("2017", 30), ("2019", 30), ("2021", 14)):
        refunds = f"<h2>Refunds</h2><p>Ask within {days} days of your visit.</p>"
        wayback.holds(URL, year, f"<nav><a href=/>Offers for {year}</a></nav><main>{story}{refunds}</main>")
    page.goto(serve().address("/timeline", url=URL))
    newest = page.locator(".changelog li").first
    expect(newest).to_contain_text("Changed between 1 Jan 2019 and 1 Jan 2021")
    expect(newest.locator(".section, .redline > *")).to_have_text(["Refunds", "30", "14"])
    expect(page.locator(".folded").first).to_contain_text("2 in menus, footers")
    page.get_by_role("link", name="Show them").first.click()
    expect(page.locator(".headline")).to_contain_text("3 versions")
    expect(page.locator(".redline ins")).to_have_text(["2021", "14", "2019"])


def test_the_next_and_previous_version_are_a_key_away(held, serve, page):
    opened(page, serve(), at=held[2017])
    for key, year in (("}", 2018), ("{", 2016), ("{", 2014)):
        page.keyboard.press(key)
        expect(page.locator(".capture time")).to_have_text(f"1 Jun {year}")
    page.get_by_role("link", name="Changelog").click()
    page.get_by_role("link", name="Side by side").first.click()
    page.get_by_role("button", name="Older version").click()
    expect(page.locator(".side h2")).to_have_text(["Before1 Jun 2017", "After1 Jun 2018"])


def test_each_key_acts_from_where_the_user_is(wayback, held, serve, page):
    opened(page, serve(), at=held[2014])
    shown, wayback.latency_s = page.locator(".capture time"), 0.2
    for _ in range(8):
        page.keyboard.press("]")
    expect(shown).to_have_text("1 Jun 2022")
    page.evaluate("scrollTo(0, 0)")
    page.mouse.click(*point_of(page, 2015))
    for key in ("ArrowRight", "Enter", "ArrowLeft", "ArrowLeft", "+", "+"):
        page.keyboard.press(key)
    expect(shown).to_have_text("1 Jun 2016")
    expect(page.locator(".range")).to_contain_text("May 2014 –")
    page.get_by_role("button", name="Later").focus()
    for year in (2017, 2018):
        page.keyboard.press("Enter")
        expect(shown).to_have_text(f"1 Jun {year}")
    page.keyboard.press("g")
    page.locator(":focus").fill("2021-01-20")
    page.keyboard.press("Enter")
    expect(shown).to_have_text("1 Jun 2021")
    page.keyboard.press("[")
    expect(shown).to_have_text("1 Jun 2020")


def test_earlier_passes_a_redirect_to_a_later_capture_a_shared_second_and_a_refusal(wayback, serve, page):
    plain = URL.replace("https", "http")
    captures = [
        wayback.holds(URL, "2015"),
        wayback.holds(URL, "2016", "<p>Withheld.</p>"),
        wayback.holds(plain, "2017", "<p>Plain.</p>"),
        wayback.holds(URL, "2017", "<p>Secure.</p>"),
        wayback.holds(plain, "2018-12", "", status=301, headers={"Location": URL}),
        wayback.holds(URL, "2019", "<p>Last.</p>"),
    ]
    wayback.answers(Answer("", 403), under="/web/2016")
    page.goto(serve().address("/timeline", url=URL, at=captures.pop()))
    expect(page.locator(".headline")).to_contain_text("found")
    visited = []
    for _ in captures:
        page.locator(".panel :is(.capture, .state)").first.wait_for()
        page.get_by_role("button", name="Earlier").click()
        visited.append(in_address(page, "at"))
    assert sorted(visited) == sorted(captures)


@pytest.mark.parametrize("opens", ["at", "before"])
def test_on_a_phone_a_shared_link_opens_at_its_start(held, serve, page, opens):
    page.set_viewport_size({"width": 390, "height": 700})
    opened(page, serve(), **{opens: held[2015]})
    expect(page.locator(".capture h2, .sides")).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("Go to date")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_edit_is_marked_and_in_view_across_lines_unaccented_and_in_a_footer(wayback, serve, page):
    for year, footer in (("2019", ""), ("2021", "<p>The café is</p><p>closed today.</p>")):
        rules = "".join(f"<p>Rule {number} of {year}.</p>" for number in range(80))
        wayback.holds(URL, year, f"<main>{rules}</main><footer>{footer}</footer>")
    page.goto(serve().address("/timeline", url=URL, find="cafe is closed"))
    for link, shown in (("See the edit", ".comparison"), ("Newest capture", ".words")):
        page.get_by_role("link", name=link).click()
        expect(page.locator(f"{shown} mark")).to_have_text(["café is", "closed"])
        expect(page.locator(f"{shown} mark").first).to_be_in_viewport()


def test_a_search_hit_has_its_words_marked_in_all_their_forms(wayback, archive, serve, page):
    wayback.holds(
        URL,
        "2019",
        "<p>Berths.</p>" + "<p>Nothing.</p>" * 80 + "<ul><li>The café<ul><li>ramps cracked</ul></ul>",
    )
    archive.content(URL)
    page.goto(serve().address("/archive", q="cafe ramp"))
    page.locator(".entries a").first.click()
    expect(page.locator(".words mark")).to_have_text(["café", "ramps"])
    expect(page.locator(".words mark").first).to_be_in_viewport()


def test_tables_lists_and_emphasis_are_set_as_such(wayback, serve, page):
    table = "<table><tr><th>Berth<th>Fee<tr><td>A|1<td><b>4</b></table>"
    wayback.holds(URL, "2019", f"{table}<ol start=3><li>Pay 2*3*4</ol><p><b>Late.</b>Not &lt;em&gt; this</p>")
    page.goto(serve().address("/timeline", url=URL, format="text"))
    expect(page.locator(".words :is(th, td)")).to_have_text(["Berth", "Fee", "A|1", "4"])
    expect(page.locator(".words ol[start='3']")).to_have_text("Pay 2*3*4")
    expect(page.locator(".words strong")).to_have_text(["4", "Late."])
    expect(page.locator(".words p")).to_have_text("Late.Not <em> this")


def test_what_a_phrase_reads_is_counted_and_the_phrase_outlives_new_dates(wayback, serve, page):
    wayback.holds_many(URL, 200, lambda n: f"<p>Day {n}. {'Shut.' * (n > 130)}</p>", every_s=86_400)
    page.goto(serve().address("/timeline", url=URL))
    expect(lane(page, "local")).to_contain_text("60 captures")
    page.get_by_label("Phrase").fill("shut")
    page.keyboard.press("Enter")
    expect(page.locator(".appeared")).to_contain_text("adjacent captures")
    expect(page.locator(".headline")).not_to_contain_text("60 versions")
    expect(lane(page, "local")).not_to_contain_text("60 captures")
    page.get_by_text("Dates and archives").click()
    page.get_by_label("From").fill("2005-03")
    page.keyboard.press("Enter")
    expect(page.locator(".headline")).to_contain_text("from 1 Mar 2005")
    expect(page.locator(".appeared")).to_be_visible()


def test_a_live_page_joins_the_chart_whoever_is_named(wayback, site, serve, page):
    url = site.serve("/notice", "<p>The ramp is fine.</p>")
    wayback.holds(url, "2019", "<p>The ramp is cracked.</p>")
    page.goto(serve().address("/timeline", url=url, provider="wayback"))
    page.get_by_role("button", name="Compare with live").click()
    expect(lane(page, "local")).to_contain_text("2 captures")
    expect(page.locator(".comparison ins")).to_have_text(["fine"])


def test_a_private_address_says_why_nobody_was_asked_and_is_kept_on_a_click(wayback, site, serve, page):
    site.serve("/s.css", Answer("h1 { color: rgb(1, 2, 3) }", headers={"Content-Type": "text/css"}))
    url = site.serve("/memo", "<link rel=stylesheet href=/s.css><h1>Plans</h1>")
    page.goto(serve().address("/timeline", url=url))
    expect(page.locator(".state.none")).to_contain_text("No public archive was asked")
    assert not site.requests
    page.get_by_role("button", name="Keep the live page").click()
    expect(page.frame_locator("iframe").locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
    page.reload()
    expect(page.locator(".headline")).to_contain_text("1 capture")
    assert (len(site.requests), wayback.requests) == (2, [])


def test_a_bad_date_and_a_mistyped_path_are_said_plainly(serve, page):
    server = serve()
    page.goto(server.address("/timeline", url=URL, to="soon"))
    expect(page.locator(".failed")).to_contain_text("Check “To”Expected a time")
    assert page.goto(server.address("/timelnie")).status == 404
    expect(page.locator("main")).to_contain_text(re.compile("no such page", re.IGNORECASE))


@pytest.mark.parametrize("query", [{}, {"before": "2015"}, {"find": "costs 6"}], ids=str)
def test_a_report_is_downloaded_with_its_captures_and_hashes(held, serve, page, query):
    opened(page, serve(), **query)
    with page.expect_download() as started:
        page.locator(".phrase" if "find" in query else ".viewer").get_by_text("Download report").click()
    folder = zipfile.Path(started.value.path(), started.value.suggested_filename.replace(".zip", "/"))
    assert "pounds" in (folder / "report.html").read_text(encoding="utf-8")
    assert "report.html" in (folder / "SHA256SUMS").read_text(encoding="utf-8")
