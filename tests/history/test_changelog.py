import re
from collections import Counter
from itertools import pairwise

import pytest
from support import corpus
from support.answers import fenced, next_call
from support.pdf import pdf

from pastweb.errors import InvalidArgument

URL = "https://example.org/terms"
CLAUSES = {
    "Fees": "Mooring costs 40 euros a night, and the fee is due at the harbour office "
    "before the boat leaves its berth.",
    "Liability": "The harbour answers for damage that its staff cause, "
    "up to the value of the boat on the day of the damage.",
    "Privacy": "We never sell the names of our guests, and we delete the register of arrivals "
    "at the end of each season.",
    "Pets": "Dogs are welcome on the pontoons if they are on a lead, "
    "and their owners must clean up after them at once.",
    "Disputes": "The courts of the county hear any dispute, "
    "after both sides have tried for thirty days to settle it by talking.",
    "Fuel": "Fuel may only be taken on at the station by the east mole, "
    "with the engine stopped and everyone else ashore.",
}


def terms(clauses=CLAUSES, *, around="", extra=""):
    sections = "".join(f"<h2>{name}</h2><p>{text}</p>" for name, text in clauses.items())
    main = f"<main><h1>Terms</h1>{sections}{extra}</main>"
    return f"<nav><a href=/>Home</a> {around}</nav>{main}<footer>Harbour {around}</footer>"


def edited(old, new):
    assert old in terms()
    return terms().replace(old, new)


@pytest.fixture
def changelog(archive, wayback):
    def of(*bodies, **arguments):
        for year, body in enumerate(bodies, 2015):
            wayback.holds(URL, str(year), body)
        return archive.history(URL, **arguments)

    return of


def test_a_change_has_its_dates_its_heading_and_a_redline(changelog):
    history = changelog(terms(), terms(around="Sale!"), edited("never sell", "may share"))
    (change,) = history.data()["versions"][1]["changes"]
    assert (change["kind"], change["section"], change["before"]) == (
        "reworded",
        "Privacy",
        CLAUSES["Privacy"],
    )
    assert fenced(history.text()) == (
        "2. changed (+2 -2 words) between 2016-01-01 and 2017-01-01\n"
        "§ Privacy\n  We [-never sell-]{+may share+} the names of our guests, and we delete…"
    )
    assert "not counted as changes: 4 in menus, footers, banners or counters; format=text" in history.text()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (terms(), terms(around="<a href=/sale>Sale</a>")),
        (
            terms(),
            terms()
            + "<div class='cookie-bar'>We use cookies to count our visitors. <button>OK</button></div>",
        ),
        (terms(), edited("never sell", "<b>NEVER</b>  <a href=/x>sell</a>")),
        (terms(), edited("a night, and", "a night,</p><p>and")),
        (terms(), terms({f"{n}. {name}": text for n, (name, text) in enumerate(CLAUSES.items(), 1)})),
        (terms(), terms(dict(sorted(CLAUSES.items())))),
        (
            terms(extra="<p>Posted 3 days ago · 12 comments"),
            terms(extra="<p>Posted 2 years ago · 90 comments"),
        ),
        (terms(extra="<p>Show comments (20)<p>0shares"), terms(extra="<p>Show comments (31)<p>4shares")),
    ],
)
def test_what_is_not_wording_is_folded_and_counted(changelog, archive, before, after):
    history = changelog(before, after)
    assert len(history.versions) == 1
    assert history.folded
    assert archive.diff(URL, before="2015", format="article").is_different is False


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (terms(), edited("40 euros", "45 euros")),
        (terms(), edited("its staff", "its Staff")),
        (terms(), edited("</p><h2>Fuel", " Cats, too.</p><h2>Fuel")),
        *(
            (terms(extra=extra.format(*old)), terms(extra=extra.format(*new)))
            for extra, old, new in [
                ("<p>{} million boats", ["1.5"], ["2.5"]),
                ("<p>Up to {} followers", [500], [100]),
                ("<p>{}. März 2020", [12], [13]),
                ("<p>{}. Smith was charged", "A", "B"),
                ("<p>({}) 555-0100", [212], [646]),
                ("<p>Bids close at {}:00:00", [17], [12]),
                ("<table><tr><td>Smith<td>{} votes<tr><td>Jones<td>9 votes</table>", [120], [190]),
                ("<p>SHA-256: {}a7bd3e2360a3d29eea436fcfb7e44c7", "3", "4"),
                ("<p>Uploads of 5 {}", ["MB"], ["Mb"]),
                ("<p>Chair<p>{}<p>Treasurer<p>{}", ["Ann Lee", "Bo Chan"], ["Bo Chan", "Ann Lee"]),
                ("<ol><li>{}<li>{}<li>Cy</ol>", ["Ann", "Bo"], ["Bo", "Ann"]),
                ("<h2><a class=toc-backref href=#toc>{}</a></h2><p>Ask us.", ["Refunds"], ["Credits"]),
                ("<div class=social-embed><blockquote>We {} it.</blockquote></div>", ["did"], ["deny"]),
                ("<div><template shadowrootmode=open><p>Fee {}</p></template></div>", "5", "6"),
                ("<div><template shadowrootmode=open>Fee {}</template></div>", "5", "6"),
                ("<div>Basic</div><div>{}</div><div>Gold</div><div>{}</div>", ["$10", "$20"], ["$20", "$10"]),
                ("<table><tr><th>A<th>B<th>C<tr><td>Wifi<td>{}<td>{}</table>", ["Yes", ""], ["", "Yes"]),
                (
                    "<h2>Allowed</h2><p>Rowing<p>Sailing{}<h2>Banned</h2><p>Diving{}",
                    ["<p>Fishing", ""],
                    ["", "<p>Fishing"],
                ),
                ("<section id=cookies><h2>Cookies</h2><p>They last {}.</section>", ["a day"], ["for ever"]),
            ]
        ),
        tuple(
            f"<h1>Terms</h1><div>{' '.join(CLAUSES.values())}</div><table><tr><td>Logs<td>{n} years</table>"
            for n in (1, 9)
        ),
        *(
            tuple(page.format(" ".join(CLAUSES.values()), word) for word in ("Water", "Climate"))
            for page in (
                "<main><h1>Reports</h1><p>{}</p><ul><li><a href=/a>{}</a></ul></main>",
                "<h1>Reports</h1><p>{}</p><ul><li><a href=/a.pdf>{}</a></ul>",
                "<main><h1>News</h1><p>By <a href=/a>Alexandra {1}</a></p><div>{0}</div></main>",
                "<p>{1}: " + CLAUSES["Fuel"] + "</p><h1>Notes</h1><div>{0} {0} {0}</div>",
            )
        ),
        tuple(
            f"<h1>Reports</h1><ul><li><a href=/a>Water</a>{more}</ul>"
            for more in ("<li><a href=/b>Climate</a>", "")
        ),
    ],
)
def test_when_in_doubt_a_difference_is_wording(changelog, before, after):
    assert len(changelog(before, after).versions) == 2


def test_text_that_flows_to_another_line_or_page_of_a_pdf_has_not_changed(archive, wayback):
    texts = [
        ("Claims by a third-party under clause", "(2) lapse after ten days."),
        ("Claims by a thirdparty", "under clause (2) lapse after ten days."),
        ("Claims by a thirdparty under clause", "(3) lapse after ten days."),
    ]
    for year, pages in enumerate(texts, 2015):
        wayback.holds(URL, str(year), pdf(*pages), type="application/pdf")
    assert [version.first.time.year for version in archive.history(URL).versions] == [2015, 2017]


def test_words_that_change_places_in_a_sentence_are_counted(changelog):
    versions = (terms(extra=f"<p>{one} must always and at once pay {other}.") for one, other in ("AB", "BA"))
    assert "changed (+2 -2 words)" in changelog(*versions).text()


def test_format_text_counts_every_visible_change(changelog):
    assert len(changelog(terms(), terms(around="Sale!"), format="text").versions) == 2


def test_renumbering_and_a_move_take_a_line_each_and_a_return_is_named(changelog):
    def numbered(names):
        return terms(
            {f"{n}. {name}": CLAUSES.get(name, "No fires on deck.") for n, name in enumerate(names, 1)}
        )

    first, second = list(CLAUSES), ["Fire", "Fuel", *list(CLAUSES)[:-1]]
    lines = fenced(changelog(numbered(first), numbered(second), numbered(first)).text()).splitlines()
    assert lines[1:4] == ["§ 1. Fire", "  {+1. Fire+}", "  {+No fires on deck.+}"]
    assert lines[5].startswith("  moved here: 2. Fuel Fuel may only")
    assert lines[6] == "  renumbered: 1. → 3., 2. → 4., 3. → 5. and 2 more"
    assert lines[8].endswith("; back to the text of 1")


def test_paragraphs_with_little_in_common_are_shown_whole(changelog, archive):
    new = "Animals of any kind stay aboard at all times, unless the master has agreed otherwise in writing."
    whole = f"[-{CLAUSES['Pets']}-]\n{{+{new}+}}"
    assert whole in fenced(changelog(terms(), edited(CLAUSES["Pets"], new)).text()).replace("\n  ", "\n")
    assert whole in fenced(archive.diff(URL, before="2015", words=True).text())


def test_a_rewrite_is_summarised_by_section_with_the_call_that_opens_each(changelog, archive):
    def rewritten(seed):
        return terms({f"Part {n}": " ".join(f"w{seed}x{n}y{k}" for k in range(200)) for n in range(60)})

    text = changelog(rewritten(1), rewritten(2)).text()
    assert len(text) <= 6_000
    assert "§ Part 17: +200 -200 words" in text
    (change,) = archive.diff(**next_call(text), section="Part 17").changes
    assert change.after.startswith("w2x17y0 ")
    with pytest.raises(InvalidArgument, match="section: expected a heading"):
        archive.diff(**next_call(text), section="Pets")


def test_select_and_ignore_are_the_users_own_rule(changelog, archive):
    bodies = terms(), terms(around="Sale!"), terms(around="Sale!").replace("40 euros", "45 euros")
    assert [v.first.time.year for v in changelog(*bodies, select="footer").versions] == [2015, 2016]
    ignoring = archive.history(URL, ignore=r"\d+ euros")
    assert (len(ignoring.versions), ignoring.folded.ignored) == (1, 1)
    assert archive.history(URL, find="Mooring", select="footer").first_seen is None
    with pytest.raises(InvalidArgument, match="select: expected a CSS selector"):
        archive.history(URL, select="p:contains(")


def test_a_selector_that_matches_nothing_is_unknown(changelog, archive):
    history = changelog(terms(), terms().replace("main>", "div>"), select="main")
    assert (len(history.versions), history.coverage.unknown) == (1, 1)
    assert not archive.history(URL, find="Mooring", select="main").edges
    assert archive.diff(URL, before="2015", select="main").is_different is None


def test_a_notice_in_place_of_the_page_is_a_loss_and_no_phrase_vanishes(shared, world, wayback):
    world.configure(keep=False)
    archive, good = world.archive(), corpus.series(shared, "npm-privacy")["versions"][-1]["body"]
    notices = corpus.notices(shared)
    for name, body in notices.items():
        wayback.holds(url := f"{URL}/{name}", "2015", good)
        wayback.holds(url, "2016", body, type="text/html")
        history = archive.history(url, find="package data")
        assert history.first_seen
        assert not history.edges, name
    assert len(notices) == 36


def first_seen(versions, words):
    return next(v.first.stamp for v in versions if any(words in change.after for change in v.changes))


def test_tables_and_clauses_that_an_extractor_drops_are_dated(shared, archive, wayback):
    corpus.load_into(wayback, series := corpus.series(shared, "brevo-privacy"))
    versions = archive.history(series["url"]).versions
    for words in ("RETENTION PERIOD", "AI chatbot"):
        truth = next(one["timestamp"] for one in series["versions"] if words.encode() in one["body"])
        assert first_seen(versions, words) == truth
    assert len(archive.history(series["url"], from_="2025", to="2025").text()) <= 6_000


def test_no_rewording_of_a_hand_written_page_is_missed(shared, archive, wayback):
    corpus.load_into(wayback, series := corpus.series(shared, "w3c-libwww"))
    own, visible = (archive.history(series["url"], format=format).versions for format in ("article", "text"))
    reworded = {
        v.first.stamp
        for v in visible[1:]
        if words(*(c.before for c in v.changes)) != words(*(c.after for c in v.changes))
    }
    assert reworded <= {version.first.stamp for version in own}


def words(*texts):
    return Counter(re.findall(r"\w+", " ".join(texts).lower()))


@pytest.mark.parametrize(
    "name", ["bardeen-privacy-policy", "codeium-terms-of-service", "murf-terms-of-service"]
)
def test_a_real_pages_changelog_has_its_true_changes_and_no_others(shared, archive, wayback, name):
    captures = corpus.changes(shared, name)
    for stamp, html, _ in captures:
        wayback.holds(URL, stamp, html)
    true = [after[0] for before, after in pairwise(captures) if words(before[2]) != words(after[2])]
    assert [version.first.stamp for version in archive.history(URL).versions[1:]] == true


@pytest.mark.parametrize(
    ("name", "year"), [("codeium-privacy-policy", "2025"), ("tinder-terms-of-service", "2024")]
)
def test_a_busy_year_fits_in_one_short_answer(shared, archive, wayback, name, year):
    for stamp, html, _ in corpus.changes(shared, name):
        wayback.holds(URL, stamp, html)
    text = archive.history(URL, from_=year, to=year).text()
    assert len(text) <= 6_000
    assert "§ " in fenced(text)


@pytest.mark.parametrize("hiding", ["hidden", 'style="color: red; DISPLAY: none"'])
def test_a_clause_taken_out_of_sight_is_named_and_stays_findable(changelog, archive, hiding):
    history = changelog(terms(), edited("<p>We never", f"<p {hiding}>We never"), terms())
    assert "{+[hidden]" in fenced(history.text())
    assert "[-[hidden]" in fenced(history.text())
    assert "1 passage(s) became hidden or shown" in archive.diff(URL, before="2015", after="2016").text()
    assert "+[hidden] We never" in archive.diff(URL, before="2015", after="2016", format="article").text()
    assert not archive.history(URL, find="never sell").edges


def test_a_page_that_is_hidden_until_it_has_loaded_has_not_changed(changelog, archive):
    changelog(terms(), edited("<main>", "<main hidden>"))
    assert archive.diff(URL, before="2015", after="2016", format="article").is_different is False


def test_captures_that_differ_only_in_an_attribute_are_not_taken_for_each_other(wayback, archive):
    """Their blocks are remembered, under a key that leaves out scripts and comments but nothing else."""
    for year, hidden in enumerate(["", "", "hidden", "hidden"], 2015):
        body = edited("<p>We never", f"<p title='<!--' {hidden}>We never")
        wayback.holds(URL, str(year), f"<script>{year}</script>{body}<!-- {year} -->")
    assert [version.count for version in archive.history(URL).versions] == [2, 2]


def test_a_return_to_a_text_is_named_though_an_earlier_one_differs_from_it_only_by_a_comma(changelog):
    comma = edited("never sell", "never, sell")
    history = changelog(terms(), comma, edited("never sell", "may share"), comma, terms())
    assert [version.same_as for version in history.versions] == [None, None, None, 2, 1]


def test_a_line_of_plain_text_that_looks_like_a_page_number_is_wording(wayback, archive):
    for year in (2015, 2016):
        wayback.holds(URL, str(year), f"The fees are on\n[page {year - 2000}]\n", type="text/plain")
    assert len(archive.history(URL).versions) == 2


def test_text_in_a_drawing_is_not_taken_for_metadata(changelog):
    drawn = (terms(extra=f"<svg><link>Berth {number} is closed</link></svg>") for number in (4, 5))
    assert len(changelog(*drawn).versions) == 2
