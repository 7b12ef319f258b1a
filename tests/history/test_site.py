"""What a whole site lost, gained and reworded."""

import asyncio
import csv
import gzip
import io
import json
import pickle
import re

import pytest
from providers.services import CommonCrawl

from pastweb import InvalidArgument, NoAnswer
from pastweb.testing.loopback import Answer

SITE = "https://agency.example"
TIMES = {"before": "2025-01-19", "after": "2025-06"}
FLAGS = ("--before", "2025-01-19", "--after", "2025-06")
THEN, NOW = "2025-01-10", "2025-06-10"
OLD_MENU, NEW_MENU = ("Home", "Climate", "Water"), ("Home", "Energy dominance", "Water")
PROSE = (
    "<p>The {0} programme measures what the region's rivers carry, and publishes its readings each month "
    "so that towns can plan their works.</p><p>{1}</p><p>Anyone may ask the {0} office for the raw tables, "
    "which are kept for thirty years and are sent free of charge.</p>"
)
SHELL = '<title>{}</title><div id="root"></div><script src="/app.js"></script>'
SOFT_404 = "<title>Page not found</title><h1>Page not found</h1><p>Sorry, {} is not here.</p>"
KEPT, EDITED = "Climate change raises the risk of floods.", "Weather raises the risk of floods."


def page(name, sentence=KEPT, menu=OLD_MENU):
    """Nothing in its markup says that the menu is one."""
    lines = "".join(f"<p>{item}</p>" for item in menu)
    return f"<title>{name}</title><h1>{name}</h1>{lines}{PROSE.format(name, sentence)}"


def holds(wayback, path, before, after, **later):
    for time, body, options in ((THEN, before, {}), (NOW, after, later)):
        if isinstance(body, int):
            wayback.holds(SITE + path, time, "<p>Error</p>", status=body, **options)
        elif body:
            wayback.holds(SITE + path, time, body, **options)


def redirects(wayback, path, to):
    holds(wayback, path, page(path), 301, headers={"Location": to})


def states(result):
    return {one.url.removeprefix(SITE): one.doubt or one.state for one in result.pages}


@pytest.fixture
def agency(wayback):
    for number in range(6):
        holds(wayback, f"/water/{number}", page(f"w{number}"), page(f"w{number}", menu=NEW_MENU))
    holds(wayback, "/floods", page("floods"), page("floods", EDITED, NEW_MENU))
    holds(wayback, "/same", page("same"), page("same"))
    holds(wayback, "/climate/a", page("a"), 404)
    holds(wayback, "/climate/b", page("b"), 410)
    holds(wayback, "/energy", 404, page("energy"))
    return wayback


def test_a_site_is_totalled_and_a_new_menu_is_named_once(agency, archive):
    result = archive.diff(f"{SITE}/*", **TIMES)
    totals = result.totals
    assert (totals.gone, totals.added, totals.changed, totals.unchanged, totals.unknown) == (2, 1, 1, 7, 0)
    first = result.pages[0]
    assert [(change.before, change.after) for change in first.changes] == [(KEPT, EDITED)]
    assert (first.before.stamp[:8], first.after.stamp[:8]) == ("20250110", "20250610")
    assert {one.pages for one in result.recurring} == {7}
    assert result.text().count("Energy dominance") == 1
    assert [one.word for one in result.words_removed] == ["change", "climate"]
    assert len(agency.index_queries) == 1
    assert not [
        path for path in agency.bodies_served if "/20250610" in path and re.search("/same|/climate/", path)
    ]
    assert pickle.loads(pickle.dumps(result)) == result
    assert len(result.records()) == len(result.data()["pages"]) == 11


def test_format_text_counts_the_menu_too(agency, archive):
    assert archive.diff(f"{SITE}/*", format="text", **TIMES).totals.changed == 7


def test_one_edit_made_on_a_minority_of_pages_is_wording(wayback, archive):
    for number in range(12):
        holds(wayback, f"/a/{number}", page(number), page(number, EDITED if number < 5 else KEPT))
    assert archive.diff(f"{SITE}/*", **TIMES).totals.changed == 5


def test_a_line_added_next_to_a_recurring_one_is_not_folded_with_it(wayback, archive):
    for number in range(5):
        own = "<p>This office has closed.</p>" * (number == 0)
        holds(wayback, f"/{number}", page(number), page(number) + own + "<p>Proudly efficient.</p>")
    result = archive.diff(f"{SITE}/*", **TIMES)
    assert [change.after for one in result.pages for change in one.changes] == ["This office has closed."]
    assert [(one.change.after, one.pages) for one in result.recurring] == [("Proudly efficient.", 5)]


def test_a_marked_menu_is_named_too_and_a_heading_with_its_words_is_still_wording(wayback, archive):
    for number in range(6):
        menu = "<nav>{}</nav>" if number else "<p>{}</p>"
        heading = "<h2>Climate</h2>" * (number == 5)
        before = menu.format("Climate") + page(number, menu=()).replace("<p>Anyone", f"{heading}<p>Anyone")
        holds(wayback, f"/{number}", before, menu.format("Energy") + page(number, menu=()))
    result = archive.diff(f"{SITE}/*", **TIMES)
    assert [(one.url, len(one.changes)) for one in result.pages if one.changes] == [(f"{SITE}/5", 1)]
    assert [(one.change.before, one.change.after, one.pages) for one in result.recurring] == [
        ("Climate", "Energy", 6)
    ]


def test_a_folders_own_menu_is_surroundings_too(wayback, archive):
    for number in range(15):
        menu = (*OLD_MENU, "Permits") if number < 5 else OLD_MENU
        holds(wayback, f"/{'water' if number < 5 else 'air'}/{number}", page(number), page(number, menu=menu))
    result = archive.diff(f"{SITE}/*", **TIMES)
    assert (result.totals.unchanged, result.recurring[0].pages) == (15, 5)


def test_nothing_is_claimed_without_captures_that_could_show_it(wayback, archive):
    holds(wayback, "/not-seen-again", page("a"), None)
    holds(wayback, "/down", page("c"), 503)
    holds(wayback, "/forbidden", page("d"), 403)
    holds(wayback, "/challenge", page("e"), "<title>Just a moment...</title><p>Verify you are human</p>")
    holds(wayback, "/shell", page("f"), '<div id="root"></div><script src="/app.js"></script>')
    wayback.holds(f"{SITE}/long-ago", "2019", page("g"))
    holds(wayback, "/long-ago", None, 404)
    wayback.holds(f"{SITE}/early", "2025-01-25", page("h"))
    holds(wayback, "/early", page("h"), None)
    wayback.holds(f"{SITE}/maybe-new", "2019", page("i"))
    wayback.holds(f"{SITE}/maybe-new", "2025-03-01", page("i"))
    holds(wayback, "/maybe-new", None, page("i"))
    result = archive.diff(f"{SITE}/*", **TIMES)
    assert result.totals.unknown == result.totals.pages == 8
    assert result.is_different is None
    assert states(result)["/long-ago"] == "no capture near before"
    assert states(archive.diff(f"{SITE}/*", near=3_000, **TIMES))["/long-ago"] == "gone"


def test_a_site_crawled_once_a_year_gives_exact_totals(wayback, archive):
    crawls = {
        "/same": {2018: KEPT, 2019: KEPT, 2020: KEPT, 2021: KEPT, 2022: EDITED},
        "/reworded": {2019: KEPT, 2021: EDITED},
        "/gone": {2019: KEPT, 2021: 404},
        "/new": {2021: KEPT},
        "/new-and-reworded": {2020: KEPT, 2021: EDITED},
        "/came-and-went": {2020: KEPT, 2021: 404},
        "/long-gone": {2018: KEPT, 2019: 404},
        "/broken-link": {2021: 404},
        "/newer": {2022: KEPT},
        "/ancient": {2009: KEPT},
    }
    for path, years in crawls.items():
        for year, held in years.items():
            status = held if held == 404 else 200
            wayback.holds(SITE + path, f"{year}-03-04", page(path, held), status=status)
    result = archive.diff(f"{SITE}/*", before="2019", after="2021")
    assert states(result) == {
        "/same": "unchanged",
        "/reworded": "changed",
        **dict.fromkeys(["/gone", "/came-and-went"], "gone"),
        **dict.fromkeys(["/new", "/new-and-reworded"], "added"),
    }
    assert result.never_pages == 3
    assert "\n/new; first captured 2021-03-04\n" in result.text()
    assert result.text().count("may be older") == 1
    assert result.text().count("{+Weather+}") == 2
    found = archive.diff(f"{SITE}/*", before="2019", after="2021", find="floods", state="added")
    assert [(one.found_before, one.found_after) for one in found.pages] == [(0, 1)] * 2


def test_a_first_capture_is_no_new_page_if_the_site_is_new_or_another_archive_had_it(world, wayback):
    city = world.stand_in("city")
    holds(wayback, "/a", None, page("a"))
    assert states(world.archive().diff(f"{SITE}/*", **TIMES)) == {"/a": "no capture near before"}
    holds(wayback, "/b", None, page("b"))
    city.holds(f"{SITE}/a", "2009", page("a"))
    result = world.archive().diff(f"{SITE}/*", cache=False, **TIMES)
    assert states(result) == {"/a": "no capture near before", "/b": "added"}
    holds(city, "/c", None, page("c"))
    wayback.answers(Answer(status=503))
    assert not world.archive().diff(f"{SITE}/*", cache=False, **TIMES).totals.added


@pytest.mark.parametrize(
    ("body", "state"),
    [('<div id="root"></div><script src="/app.js"></script>', "unknown"), (page("one"), "unchanged")],
)
def test_bytes_that_many_addresses_share_are_read_once_in_case_they_are_a_shell(
    wayback, archive, body, state
):
    for number in range(9):
        holds(wayback, f"/{number}", body, body)
    assert [one.state for one in archive.diff(f"{SITE}/*", **TIMES).pages] == [state] * 9
    assert len(wayback.bodies_served) == 1


def test_an_agent_learns_what_went_in_6000_characters_however_long_the_paths(world, wayback):
    folders = ("en/topics/climate-change", "en/topics/drinking-water", "en/newsroom/releases")
    for number in range(380):
        path = f"/{folders[number % 3]}/{'final-report-on-greenhouse-gas-' * 4}{number}"
        wayback.holds(SITE + path, f"2025-01-{number % 18 + 1:02}", page(number))
        wayback.holds(SITE + path, NOW, page(number), status=404 if number % 6 in (0, 1, 3) else 200)

    async def ask():
        async with world.mcp() as client:
            calls = {"archives_diff": TIMES, "archives_snapshots": {"state": "gone"}}
            return [await client.call_tool(name, {"target": f"{SITE}/*", **calls[name]}) for name in calls]

    for text in (reply.content[0].text for reply in asyncio.run(ask())):
        assert len(text) < 6_000
        assert "380 page(s): 191 gone" in text
        assert "folder: /en/topics/climate-change/ 127 of 127, /en/topics/drinking-water/ 64 of 127\n" in text
        assert "continue: " in text


def test_common_crawl_is_asked_for_the_crawls_near_the_two_times(world):
    crawls = CommonCrawl(world.service("commoncrawl"))
    for year in range(2008, 2026):
        crawls.crawl(year)
    world.archive().diff(f"{SITE}/*", before="2019", after="2021")
    assert {"2019", "2020", "2021"} <= {seen.path.split("-")[2] for seen in crawls.queries}


def test_what_stands_in_a_pages_place_is_no_rewording(wayback, archive):
    holds(wayback, "/soft", page("a"), "<title>Page not found</title><p>Sorry, page not found.</p>")
    holds(wayback, "/parked", page("b"), "<title>For sale</title><p>This domain is for sale.</p>")
    holds(wayback, "/never", 404, "<title>Page not found</title><p>Sorry, page not found.</p>")
    redirects(wayback, "/to-home", f"{SITE}/")
    redirects(wayback, "/renamed", f"{SITE}/new-name")
    for number in range(3):
        redirects(wayback, f"/hub{number}", f"{SITE}/topics")
    holds(wayback, "/old", page("same bytes"), 404)
    holds(wayback, "/new", None, page("same bytes"))
    wayback.holds(f"{SITE}/logo.png", THEN, b"\x89PNG", type="image/png")
    result = archive.diff(f"{SITE}/*", **TIMES)
    gone = {path for path, state in states(result).items() if state == "gone"}
    assert gone == {"/soft", "/parked", "/to-home", "/hub0", "/hub1", "/hub2"}
    assert [one.moved_to for one in result.pages if one.state == "moved"] == [
        f"{SITE}/new",
        f"{SITE}/new-name",
    ]
    assert (result.assets, result.never_pages) == (1, 1)


def test_an_outage_or_a_redirect_to_https_does_not_hide_the_page(wayback, archive):
    holds(wayback, "/a", page("a"), page("a", EDITED))
    wayback.holds(f"{SITE}/a", "2025-06-20", status=503)
    wayback.holds("http://agency.example/a", "2025-06-25", "", status=301, headers={"Location": f"{SITE}/a"})
    holds(wayback, "/b", page("b"), page("b"), revisit=True)
    assert states(archive.diff(f"{SITE}/*", **TIMES)) == {"/a": "changed", "/b": "unchanged"}


def test_without_after_each_pages_newest_capture_is_taken(agency, archive):
    totals = archive.diff(f"{SITE}/*", before="2025-01-19").totals
    assert (totals.gone, totals.changed, totals.unchanged) == (2, 1, 7)


def test_a_phrase_is_counted_before_and_after_on_each_page(agency, archive):
    result = archive.diff(f"{SITE}/*", find="climate change", **TIMES)
    counts = {one.url.removeprefix(SITE): (one.found_before, one.found_after) for one in result.pages}
    assert [counts[path] for path in ("/floods", "/same", "/climate/a", "/energy")] == [
        (1, 0),
        (1, 1),
        (1, 0),
        (0, 1),
    ]
    assert "before, 10 time(s) on 10 page(s); after, 8 on 8" in result.text()


def test_a_dry_run_counts_the_requests_that_a_run_then_makes(agency, archive):
    [demand] = archive.diff(f"{SITE}/*", dry_run=True, **TIMES).demands
    assert not agency.bodies_served
    archive.diff(f"{SITE}/*", **TIMES)
    assert demand.requests == len(agency.bodies_served) == 18
    assert archive.diff(f"{SITE}/*", dry_run=True, **TIMES).demands == []


def test_a_capture_that_fails_is_unknown_and_is_tried_again(agency, archive):
    failing = [True]
    agency.handle(
        lambda seen: (
            Answer(status=500) if failing and "id_/" in seen.target and "floods" in seen.target else None
        )
    )
    result = archive.diff(f"{SITE}/*", **TIMES)
    assert (states(result)["/floods"], result.totals.is_final) == ("could not be read", False)
    failing.clear()
    assert states(archive.diff(f"{SITE}/*", **TIMES))["/floods"] == "changed"


def test_a_failed_index_is_no_empty_site(wayback, archive):
    wayback.handle(lambda seen: Answer(status=503))
    with pytest.raises(NoAnswer):
        archive.diff(f"{SITE}/*", **TIMES)


def test_archives_complete_each_other_and_one_that_hangs_leaves_time_to_read(world, wayback):
    city, silent = world.stand_in("city"), world.stand_in("silent")
    holds(wayback, "/a", page("a"), None)
    holds(city, "/a", None, page("a", EDITED))
    silent.hangs()
    result = world.archive().diff(f"{SITE}/*", timeout=6, **TIMES)
    assert (states(result), result.totals.is_final) == ({"/a": "changed"}, False)
    assert [failure.provider for failure in result.failures] == ["silent"]


def test_a_page_at_which_the_listing_broke_off_is_unknown(wayback, archive):
    for path in ("/a", "/b"):
        holds(wayback, path, page(path), 404)
    wayback.holds(f"{SITE}/b", "2025-06-20", page("/b"))
    wayback.rows_per_page = 4
    wayback.handle(lambda seen: Answer(status=500) if seen.parameter("resumeKey") else None)
    result = archive.diff(f"{SITE}/*", **TIMES)
    assert (states(result), result.totals.is_final) == ({"/a": "gone", "/b": "listing broke off"}, False)


def test_an_agent_gets_totals_so_far_and_a_repeat_goes_further(world, agency):
    agency.replay_delay_s = 0.6

    async def ask():
        texts, arguments = [], {"target": f"{SITE}/*", **TIMES}
        async with world.mcp() as client:
            for timeout in (1, 45):
                reply = await client.call_tool("archives_diff", arguments | {"timeout": timeout})
                texts.append(reply.content[0].text)
        return texts

    first, second = asyncio.run(ask())
    assert "totals so far" in first
    assert "continue: " in first
    assert "totals: 11 page(s): 2 gone, 1 added, 0 moved, 1 changed, 7 unchanged, 0 unknown" in second


def test_continue_lines_list_every_gone_page_once(wayback, archive):
    for number in range(150):
        holds(wayback, f"/reports/annual-report-{number:03}", page(number), 404)
    call, text = {"target": f"{SITE}/*", **TIMES}, ""
    while call:
        result = archive.diff(**call, max_chars=2_000)
        assert len(result.text()) <= 2_000
        call, text = result.next, text + result.text()
    assert [text.count(f"annual-report-{number:03}") for number in range(150)] == [1] * 150


def test_the_command_prints_a_table_or_json(world, agency):
    table = world.run("diff", f"{SITE}/*", *FLAGS, "--csv")
    rows = list(csv.DictReader(io.StringIO(table.stdout)))
    assert (len(rows), rows[0]["state"], rows[0]["before_time"]) == (11, "changed", "2025-01-10T00:00:00Z")
    assert "[-Climate change-]" in rows[0]["changes"]
    assert "totals: 11 page(s)" in table.stderr
    done = world.run("diff", f"{SITE}/*", *FLAGS, "--json", "--state", "gone", "--exit-code")
    assert (done.returncode, [one["state"] for one in json.loads(done.stdout)["pages"]]) == (1, ["gone"] * 2)


@pytest.mark.parametrize(
    ("target", "wrong"),
    [
        ("/*", {"after": "live"}),
        ("/*", {"after": "2025-01-19"}),
        ("/*", {"section": "Fees"}),
        ("/*", {"state": "lost"}),
        ("/a", {"find": "fee"}),
    ],
)
def test_what_does_not_apply_is_refused(archive, target, wrong):
    with pytest.raises(InvalidArgument):
        archive.diff(SITE + target, **TIMES | wrong)


def test_real_pages_under_a_changed_menu_give_exact_totals(shared, wayback, archive):
    files = sorted((shared / "corpus/pages/articles").glob("*.html.gz"))[:16]
    for number, file in enumerate(files):
        body = gzip.decompress(file.read_bytes())

        def under(menu, body=body):
            return body.replace(b"</h1>", b"</h1><div>%s</div>" % menu, 1)

        edited = body.replace(b" the ", b" one ") if number % 4 == 1 else body
        holds(wayback, f"/{number}", under(b"Climate"), under(b"Energy", edited) if number % 2 else 404)
    totals = archive.diff(f"{SITE}/*", **TIMES).totals
    assert (totals.gone, totals.changed, totals.unchanged) == (8, 4, 4)


def test_a_soft_404_that_new_addresses_share_is_read_once_and_is_not_added(wayback, archive):
    holds(wayback, "/old", page("old"), page("old", EDITED))
    holds(wayback, "/new", None, page("new"))
    for number in range(6):
        holds(wayback, f"/{number}", None, SOFT_404.format("it"))
    result = archive.diff(f"{SITE}/*", **TIMES)
    assert [one.url for one in result.pages if one.state == "added"] == [f"{SITE}/new"]
    assert len(wayback.bodies_served) == 4


def test_a_lone_shell_or_soft_404_is_not_unchanged_added_or_gone(wayback, archive):
    frames = '<frameset><frame src="/inner"></frameset>'
    holds(wayback, "/frames", frames, frames)
    holds(wayback, "/shell", SHELL.format("a"), SHELL.format("a"))
    holds(wayback, "/new-shell", None, SHELL.format("b"))
    holds(wayback, "/never-came", None, SOFT_404.format("a"))
    holds(wayback, "/never-was", SOFT_404.format("b"), 404)
    result = archive.diff(f"{SITE}/*", **TIMES)
    assert states(result) == {
        **dict.fromkeys(["/frames", "/shell"], "cannot be compared"),
        "/new-shell": "not the page",
    }
    assert (result.never_pages, result.is_different) == (2, None)


def test_the_index_is_checked_by_a_few_reads_and_what_stays_presumed_is_said(wayback, archive):
    for number in range(30):
        holds(wayback, f"/same/{number}", page(number), page(number))
        holds(wayback, f"/new/{number}", None, page(f"n{number}"))
        holds(wayback, f"/gone/{number}", page(f"g{number}"), 404)
        wayback.holds(f"{SITE}/gone/{number}.pdf", THEN, b"%%PDF-%d" % number, type="application/pdf")
        wayback.holds(f"{SITE}/gone/{number}.pdf", NOW, status=404)
    result = archive.diff(f"{SITE}/*", **TIMES)
    assert (result.totals.unchanged, result.totals.added, result.totals.gone) == (30, 30, 60)
    assert len(wayback.bodies_served) == 15
    assert result.presumed == sum(one.is_presumed for one in result.pages) == 75
    for state in ("unchanged", "added", "gone"):
        assert f"25 {state} page(s) were not read" in result.text()
    assert archive.diff(f"{SITE}/*", **TIMES).pages == result.pages
    assert len(wayback.bodies_served) == 15


@pytest.mark.parametrize(("pages", "is_different"), [(5, False), (6, None)])
def test_a_site_is_known_to_be_unchanged_only_if_no_page_is_presumed(wayback, archive, pages, is_different):
    for number in range(pages):
        holds(wayback, f"/{number}", page(number), page(number))
    assert archive.diff(f"{SITE}/*", **TIMES).is_different is is_different


def test_where_a_check_shows_that_the_index_misleads_all_such_pages_are_read(wayback, archive):
    for number in range(30):
        holds(wayback, f"/same/{number}", page(number), page(number))
        holds(wayback, f"/new/{number}", None, SOFT_404.format(number) if number % 3 else page(f"n{number}"))
    result = archive.diff(f"{SITE}/*", **TIMES)
    assert (result.totals.added, result.never_pages) == (10, 20)
    assert len(wayback.bodies_served) == 35


def test_a_check_that_cannot_be_made_leaves_the_page_presumed(wayback, archive):
    holds(wayback, "/a", page("a"), 404)
    wayback.handle(lambda seen: Answer(status=500) if "id_/" in seen.target else None)
    result = archive.diff(f"{SITE}/*", **TIMES)
    assert [(one.state, one.is_presumed) for one in result.pages] == [("gone", True)]
    assert [failure.provider for failure in result.failures] == ["wayback"]


def test_equal_digests_say_nothing_of_another_capture_that_replay_serves(wayback, archive):
    other = wayback.holds(f"{SITE}/a", "2025-01-09", page("a", EDITED))
    holds(wayback, "/a", page("a"), page("a"))
    wayback.answers(Answer(status=302, headers={"Location": other}), under="/web/20250110")
    (found,) = archive.diff(f"{SITE}/*", **TIMES).pages
    assert (found.before.snapshot, found.state) == (other, "changed")


def test_a_pages_words_are_counted_as_in_its_changelog(wayback, archive):
    holds(
        wayback,
        "/a",
        page("a", "Towns must pay what the state asks."),
        page("a", "The state must pay what towns ask."),
    )
    [one] = archive.diff(f"{SITE}/*", **TIMES).pages
    assert f"changed (+{one.words_added} -{one.words_removed} words)" in archive.history(f"{SITE}/a").text()


def test_a_phrase_is_not_called_absent_from_a_shell_because_something_is_ignored(wayback, archive):
    shell = '<nav>Home</nav><div id="root"></div><script src="/app.{}.js"></script>'
    holds(wayback, "/a", shell.format(1), shell.format(2))
    [one] = archive.diff(f"{SITE}/*", find="floods", ignore="Updated.*", **TIMES).pages
    assert (one.found_before, one.found_after) == (None, None)
