import json
from itertools import count, pairwise

import pytest
from text.pages import corpus_pages, corpus_series, document, read

from pastweb.query.judge import judge, profile, replaced
from pastweb.query.likeness import is_thin

URL = "https://example.org/page"
MENU = "<nav>" + "".join(f"<a href=/{number}>Section {number}</a> " for number in range(60)) + "</nav>"
FOOTER = "".join(
    f"<p>Legal notice {number} applies to all who use this site, wherever they live." for number in range(30)
)
NOTICE = "<p>Hesap askıya alındı. Lütfen sağlayıcınızla iletişime geçin."


def article(topic, paragraphs=20):
    lines = (
        f"<p>Point {n} on {topic} was agreed by the board after a long debate." for n in range(paragraphs)
    )
    return f"<h1>On {topic}</h1>{''.join(lines)}"


def in_site(content):
    return f"<title>Harbour</title>{MENU}<div>{content}</div><footer>{FOOTER}</footer>"


@pytest.mark.parametrize("links_neighbours", [True, False])
@pytest.mark.parametrize("notices", [1, 2, 3])
@pytest.mark.parametrize("notice", [NOTICE, in_site(NOTICE)], ids=["bare", "in the site's menus"])
def test_a_read_passes_over_what_replaced_the_page(archive, wayback, notice, notices, links_neighbours):
    wayback.links_neighbours = links_neighbours
    wayback.holds(URL, "2015", in_site(article("fees")))
    for number in range(notices):
        wayback.holds(URL, f"2020-0{number + 1}", notice)
    text = archive.content(URL, find="Point 3").text()
    assert "captured: 2015" in text
    assert "replaced (" in text
    assert 'it opens "Hesap askıya' in text


@pytest.mark.parametrize("box", ["class=site-footer", "id=CookieNotice", "role=dialog"])
def test_paragraphs_in_a_box_beside_a_notice_do_not_make_it_an_article(archive, wayback, box):
    menu = "".join(f"<p><a href=/{number}>All about section {number}</a>" for number in range(120))
    for year, content in (("2015", article("fees")), ("2020", NOTICE)):
        wayback.holds(URL, year, f"<nav>{menu}</nav><div>{content}</div><div {box}>{FOOTER}</div>")
    assert archive.content(URL).served.capture.time.year == 2015


def test_the_quick_look_for_an_article_agrees_with_the_profile_of_every_real_page(shared):
    notices = (document(read(path)) for path in (shared / "corpus/not-the-page").glob("*.gz"))
    for page in (*notices, *(page for _, page in corpus_pages(shared))):
        assert is_thin(page) == profile(page).is_thin, page.capture.url


def test_no_phrase_is_called_absent_from_what_replaced_the_page(archive, wayback):
    wayback.holds(URL, "2015", in_site(article("fees")))
    content = archive.content(wayback.holds(URL, "2020", NOTICE), find="Point 3")
    assert content.served.flaw_kind == "replaced"
    assert "is not in this page" not in content.text()


def test_one_archives_only_capture_is_judged_by_anothers(world, wayback):
    wayback.holds(URL, "2015", in_site(article("fees")))
    world.stand_in("city").holds(URL, "2020", NOTICE)
    assert world.archive().content(URL).served.capture.time.year == 2015


@pytest.mark.parametrize(("years", "side"), [(("2015", "2020"), "after"), (("2020", "2015"), "before")])
def test_either_side_of_a_diff_may_have_replaced_the_page(archive, wayback, years, side):
    wayback.holds(URL, years[0], in_site(article("fees")))
    wayback.holds(URL, years[1], NOTICE)
    assert getattr(archive.diff(URL, before="2015"), side).flaw_kind == "replaced"


def test_a_live_page_is_judged_by_its_kept_sightings(archive, site):
    assert not archive.fetch(site.serve("/page", in_site(article("fees")))).flaw
    for _ in range(2):
        assert archive.fetch(site.serve("/page", NOTICE)).flaw.startswith("replaced")


def test_an_ordinary_page_costs_no_further_request(archive, wayback):
    for year in ("2015", "2020"):
        wayback.holds(URL, year, in_site(article(year)))
    archive.content(URL)
    assert len(wayback.bodies_served) == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (article("fees"), article("moorings")),
        (article("fees", 40), article("fees", 3)),
        ("<p>We open at nine.", "<p>Closed for the winter."),
    ],
    ids=["rewritten", "cut down", "short and rewritten"],
)
def test_a_change_however_large_is_still_the_page(archive, wayback, before, after):
    wayback.holds(URL, "2019", in_site(before))
    wayback.holds(URL, "2020", in_site(after))
    served = archive.content(URL).served
    assert (served.capture.time.year, served.flaw) == (2020, None)


def test_a_page_that_has_long_been_short_is_the_page(archive, wayback):
    for year in range(2010, 2021):
        wayback.holds(URL, str(year), article("fees") if year < 2013 else "<p>Harbour office: open daily.")
    assert not archive.content(URL).served.skipped


@pytest.mark.parametrize(("first", "flaw"), [(None, None), (article("fees"), "soft 404")])
def test_a_short_page_about_404s_is_the_page_if_it_always_was(archive, wayback, first, flaw):
    page = f"<title>404 Not Found</title>{article('this status', 4)}"
    for year in range(2010, 2020):
        last = wayback.holds(URL, str(year), first if first and year == 2010 else page)
    assert archive.content(last).served.flaw_kind == flaw


@pytest.mark.parametrize(("topic", "year"), [("fees", 2020), ("casinos", 2015)])
def test_the_same_name_on_another_site_is_a_move_only_with_the_same_words(archive, wayback, topic, year):
    wayback.holds(URL, "2015", article("fees"))
    wayback.holds(URL, "2020", "", status=301, headers={"Location": "https://buyer.example/page"})
    wayback.holds("https://buyer.example/page", "2020", article(topic))
    assert archive.content(URL).served.capture.time.year == year


def test_strangers_on_a_shared_host_are_two_sites_whatever_their_pages_are_named():
    def flaw(url):
        return judge(document(article("fees"), url=url, asked="https://alice.github.io/post"))

    assert flaw("https://bob.github.io/post").detail == "led to another site"
    assert not flaw("https://alice.example/post")


def test_real_notices_after_real_pages_are_never_served_as_the_page(shared, archive, wayback):
    folder, numbers = shared / "corpus/not-the-page", count()
    pages = [page for _, page in corpus_pages(shared)]
    for number, row in enumerate(json.loads((folder / "index.json").read_bytes())["pages"]):
        for page in pages[number::72]:
            wayback.holds(url := f"{URL}/{next(numbers)}", "2019", page.body, type="text/html")
            notice = wayback.holds(
                url, "2020", read(folder / row["file"]), status=row["status"], type="text/html"
            )
            assert archive.content(notice).served.flaw, (row["file"], page.capture.url)


def test_no_real_version_is_taken_for_a_notice(shared):
    for _, versions in corpus_series(shared):
        for one, other in pairwise(map(profile, versions)):
            assert not replaced(one, [other])
            assert not replaced(other, [one])


def test_a_short_page_is_not_blamed_for_the_notice_that_follows_it(archive, wayback):
    wayback.holds(URL, "2015", "<title>Terms</title><p>Disputes go to arbitration.")
    wayback.holds(URL, "2020", NOTICE)
    diff = archive.diff(URL, before="2015")
    assert (diff.before.flaw_kind, diff.after.flaw_kind) == (None, "replaced")
