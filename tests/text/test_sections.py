"""Reading by structure: the outline, sections, pages, and passages that say where they are."""

import json

import pytest
from interfaces.test_mcp import call
from support.answers import fenced, pages
from text.pages import corpus_pages, read

from pastweb.errors import InvalidArgument, NothingToRead
from pastweb.operations.excerpt import take_excerpt
from pastweb.text.phrase import alternatives, spans
from pastweb.text.render import render

URL = "https://example.org/terms"
PAGE = """<title>Terms of carriage</title><h1>Terms of carriage</h1>
<ul><li><a href="#fees">Fees</a><li><a href="#duty">Liability</a></ul>
<h2 id="fees">Fees</h2><p>A ticket 🎫 costs ten euros. Dr. Reed of Ferries Inc. sets the fee. It is final.</p>
<h3>Refunds</h3><p>There are none after sailing.</p>
<h2><a name="duty"></a>2. Liability</h2><p>We are not liable for storms.</p>
<div id="box"><p>Dogs travel free.</p><p>Cats do not.</p></div><p>Birds need a cage.</p>
<p><b>Contact</b></p><p>Write to the harbour office.</p><h2>Law</h2><p>The law of the sea applies.</p>"""


@pytest.fixture
def archive(world, wayback):
    wayback.holds(URL, "2020", PAGE)
    return world.archive()


@pytest.mark.parametrize("format", ["text", "markdown", "article"])
@pytest.mark.parametrize(
    ("fragment", "section", "first", "last"),
    [
        ("", "fees", "Fees", "after sailing."),
        ("", "Liability", "2", "harbour office."),
        ("", "contact", "Contact", "harbour office."),
        ("#fees", "", "Fees", "after sailing."),
        ("#duty", "", "2", "harbour office."),
        ("#refunds", "", "Refunds", "after sailing."),
        ("#box", "", "Dogs", "Cats do not."),
    ],
)
def test_a_heading_or_an_id_gives_that_part_whole_over_its_slices(
    archive, format, fragment, section, first, last
):
    slices = pages(archive.content, URL + fragment, section=section, format=format, max_chars=20)
    text = "".join(one.excerpt.content for one in slices)
    assert text.lstrip("#* ").startswith(first)
    assert text.endswith(last)


def test_a_missing_section_is_an_error_that_names_the_others_and_a_stray_fragment_is_not(archive):
    with pytest.raises(NothingToRead) as error:
        archive.content(URL, section="Privacy")
    assert "2. Liability" in fenced(str(error.value))
    answer = archive.content(URL + "#top")
    assert "law of the sea" in answer.excerpt.content
    assert 'no section "#top"' in answer.text()


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_a_cut_answer_has_the_title_the_length_and_an_outline_whose_offsets_work(archive, format):
    whole, cut = (archive.content(URL, format=format, max_chars=size) for size in (9_000, 30))
    assert not whole.excerpt.outline
    assert f'"Terms of carriage"\nlength: {whole.excerpt.slice.end} characters' in cut.text()
    assert [one.name for one in cut.excerpt.outline][1:] == [
        "Fees",
        "Refunds",
        "2. Liability",
        "Contact",
        "Law",
    ]
    law = archive.content(URL, format=format, offset=cut.excerpt.outline[-1].offset)
    assert law.excerpt.content.lstrip("# ").startswith("Law")


def test_a_phrase_outside_the_section_is_not_called_absent(archive):
    answer = archive.content(URL, section="Fees", find="storms")
    assert (answer.excerpt.matches, answer.excerpt.reason) == (0, "elsewhere")
    assert "not in this page" not in answer.text()
    assert "§ 2. Liability\n[offset" in fenced(answer.text())
    assert archive.content(URL + "#fees", find="storms").excerpt.matches == 1


def test_a_passage_is_whole_sentences_under_its_heading(archive):
    (passage,) = archive.content(URL, find="sets the fee", max_chars=45).excerpt.passages
    assert (passage.section, passage.text) == ("Fees", "Dr. Reed of Ferries Inc. sets the fee.")


@pytest.mark.parametrize(
    ("find", "count"),
    [
        ("dogs|cats|a cage", 3),
        ("dogs OR class action", 2),
        ('"GDPR" OR "CCPA"', 2),
        ("EXPRESS OR IMPLIED", 1),
        ('"Portland OR 97201"', 1),
        ("Portland, OR 97201", 1),
        ("Adult | 10 euros", 1),
    ],
)
def test_alternatives_are_told_from_quotes_that_look_like_them(find, count):
    assert len(alternatives(find)) == count


def test_alternatives_and_patterns_find_passages_and_date_a_change(archive, wayback):
    assert archive.content(URL, find="dogs|zebras OR storms").excerpt.matches == 2
    found = pages(archive.content, URL, find=r"\b(dogs|cats|birds)\b", regex=True, max_chars=18)
    assert len([one for answer in found for one in answer.excerpt.passages for _ in one.highlights]) == 3
    with pytest.raises(InvalidArgument):
        archive.content(URL, find="(", regex=True)
    wayback.holds(URL, "2021", PAGE.replace("storms", "gales"))
    wayback.holds(URL, "2022", PAGE.replace("storms", "anything"))
    text = archive.history(URL, find="storms|gales", cache=False).text()
    assert text.count("vanished") == 1
    assert "2020-" not in text.partition("vanished")[2].partition("\n\n")[0]


def test_a_liability_section_or_a_page_of_a_pdf_is_one_call(world, wayback, shared):
    wayback.holds(URL, "2023", read(shared / "corpus/versions/github-terms/20230425183003.html.gz"))
    pdf = read(shared / "corpus/documents/pdf/federal-register-2020-17221.pdf")
    wayback.holds(f"{URL}.pdf", "2023", pdf, type="application/pdf")
    text = fenced(call("archives_content", {"target": URL, "section": "liability"})[1])
    assert text.startswith("O. Limitation of Liability")
    assert "lost profits" in text or "loss of profits" in text
    assert "Indemnification" not in text
    text = fenced(call("archives_content", {"target": f"{URL}.pdf#page=9"})[1])
    assert (text[:9], text.count("[page ")) == ("[page 9]\n", 1)
    is_error, text = call("archives_content", {"target": f"{URL}.pdf#page=99"})
    assert is_error
    assert "15 page(s)" in text


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_the_main_text_starts_at_the_story(shared, format):
    gold = json.loads((shared / "corpus/pages/gold.json").read_bytes())
    reached = 0
    for row, page in corpus_pages(shared):
        if story := gold.get(row["file"]):
            excerpt = take_excerpt(
                page, render(page, format), format, find="", offset=0, max_chars=5_000, section="main text"
            )
            reached += any(spans(excerpt.content, " ".join(story["articleBody"].split()[:5])))
    assert reached >= 87


def test_a_live_page_is_read_by_section_and_continued_from_its_entry(world, site):
    archive = world.archive()
    fetched = archive.fetch(site.serve("/terms", PAGE) + "#fees", max_chars=30)
    rest = archive.read(**fetched.next)
    assert fetched.excerpt.content.startswith("## Fees")
    assert rest.excerpt.content.endswith("after sailing.")
    assert archive.fetch(fetched.url, find="d.gs", regex=True, section="liability").excerpt.matches == 1
