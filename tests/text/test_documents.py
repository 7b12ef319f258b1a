"""PDFs and office documents."""

import io
import json
import subprocess
import zipfile

import pytest
from text.pages import document, rendered
from text.test_render import pdf

from pastweb.testing import Answer
from pastweb.text.diff.patch import make_patch
from pastweb.text.find import look_for


def lines(*texts):
    return ") Tj 0 -14 Td (".join(texts)


@pytest.mark.parametrize("phrase", ["no third-party cookies", "no third party cookies", "more information"])
def test_a_word_that_breaks_at_a_line_end_is_found(phrase):
    body = pdf(lines("We set no third-", "party cookies. For more infor-", "mation, ask."))
    assert look_for(document(body), "markdown", phrase).state == "present"


def test_a_hyphen_that_belongs_to_a_word_stays():
    text = rendered(pdf(lines("A third-party fee, a third-", "party boat and infor-", "mation"))).text
    assert text == "[page 1]\nA third-party fee, a third-party boat and information"


def test_a_phrase_is_found_across_two_pages():
    assert look_for(document(pdf("The fee is", "ten euros")), "text", "fee is ten euros").state == "present"


@pytest.mark.parametrize("form", ["", "/AcroForm<</Fields[20 0 R 21 0 R 22 0 R]>>"])
def test_what_is_filled_in_a_form_is_in_the_text(form):
    fields = [
        "/FT/Tx/T(Boats)/V(One yacht)",
        "/FT/Btn/T(Agreed)/V/Yes/AS/Yes",
        "/FT/Btn/T(Paid)/V/Off/AS/Off",
    ]
    widgets = "".join(
        f"{number} 0 obj<</Type/Annot/Subtype/Widget/Rect[0 0 90 20]{field}>>endobj\n"
        for number, field in enumerate(fields, 20)
    )
    body = pdf("Assets").partition(b"xref")[0].replace(b"/Catalog", f"/Catalog{form}".encode())
    body = body.replace(b"/MediaBox", b"/Annots[20 0 R 21 0 R 22 0 R]/MediaBox")
    text = rendered(body + f"{widgets}trailer<</Root 1 0 R>>".encode()).text
    assert text == "[page 1]\nAssets\nBoats: One yacht\nAgreed: Yes"


@pytest.mark.parametrize("body", [pdf("Stalled"), b"{\\rtf1 Stalled}"], ids=["pdf", "rtf"])
def test_an_extraction_cut_by_the_time_limit_says_so_and_is_tried_again(body, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("pastweb.text.extract.TIMEOUT_S", 0.001)
        cut = rendered(body)
    assert cut.is_interrupted and not cut.is_readable
    assert "Stalled" in rendered(body).text


def test_each_office_document_holds_its_phrase(shared):
    folder = shared / "corpus/office"
    for row in json.loads((folder / "index.json").read_bytes()):
        page = document((folder / row["file"]).read_bytes(), "application/octet-stream")
        for format in ("text", "markdown"):
            assert look_for(page, format, row["phrase"]).state == "present", row["file"]
        assert look_for(page, "text", "mooring fees").state == "absent", row["file"]


@pytest.mark.parametrize(
    ("file", "footer"),
    [
        ("controls-baseline.xlsx", "\nControlled Unclassified Information"),
        ("declaration.odt", "\nDirection interministérielle du numérique, novembre 2019"),
    ],
)
def test_a_documents_footer_is_in_its_text(shared, file, footer):
    assert footer in rendered((shared / "corpus/office" / file).read_bytes()).text


def test_two_revisions_show_their_changed_word(shared):
    folder = shared / "corpus/office"
    old, new = (
        rendered((folder / f"attestation-{age}.docx").read_bytes()).text for age in ("earlier", "later")
    )
    assert "[-logon-]{+login+}" in make_patch(old, new, context=0, words=True).text
    assert "I, [System Owner Name] am" in new and "Template: August 23, 2017" in new


def test_a_container_that_is_no_document_is_unreadable(shared):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as file:
        file.writestr("a.txt", "fees")
    cut = (shared / "corpus/office/attestation-later.docx").read_bytes()[:9_000]
    for body in (packed.getvalue(), cut):
        rendering = rendered(body)
        assert not rendering.is_readable and not rendering.is_interrupted and "ZIP" in rendering.notes[0]


def test_a_long_pdf_is_extracted_once_for_all_its_slices_and_forgotten_whole(
    archive, site, world, monkeypatch
):
    body = pdf(*(f"Mooring fee number {number} is due in May" for number in range(900)))
    url = site.serve("/fees.pdf", Answer(body, headers={"Content-Type": "application/pdf"}))
    fetched = archive.fetch(url)

    def traces():
        return [
            path for path in world.cache_dir.rglob("*") if path.is_file() and b"Mooring" in path.read_bytes()
        ]

    with monkeypatch.context() as patch:
        patch.setattr("pastweb.text.render._recent", {})  # as in a new process
        patch.setattr(subprocess, "run", None)
        assert "number 899" in archive.read(fetched.id, offset=30_000).text()
    assert traces()
    archive.forget(url, yes=True)
    assert not traces()


def test_a_file_name_is_not_a_pdfs_title(shared):
    body = (shared / "corpus/documents/pdf/scotus-transcript-p1.pdf").read_bytes()
    assert not rendered(body, type="application/pdf").title


@pytest.mark.parametrize("options", [{}, {"format": "article"}])
@pytest.mark.parametrize("times", [("2020", "2021"), ("2021", "2020")])
def test_a_hyphen_lost_at_a_line_end_is_no_edit(archive, wayback, options, times):
    url = "https://example.org/terms.pdf"
    bodies = (
        lines("We set no third-party cookies for 30 days."),
        lines("We set no third-", "party cookies for 14 days."),
    )
    for time, body in zip(times, bodies, strict=True):
        wayback.holds(url, time, pdf(body), type="application/pdf")
    text = archive.diff(url, before="2020", after="2021", **options).text()
    assert "14" in text
    assert "thirdparty" not in text
