"""The figures that docs/performance.md gives, on real pages. Run with -s to see them."""

import json
import re
from collections import Counter
from html.parser import HTMLParser
from statistics import mean

import pytest
from text.pages import corpus_pages, corpus_series, document, read

from pastweb.query.judge import judge
from pastweb.text.find import look_for
from pastweb.text.render import render


class Reading(HTMLParser):
    """A second opinion on what a page shows, from a parser that the product does not use."""

    INLINE = frozenset(
        [
            "a",
            "b",
            "i",
            "u",
            "em",
            "strong",
            "span",
            "font",
            "sup",
            "sub",
            "small",
            "code",
            "abbr",
            "ruby",
            "rb",
            "rt",
            "rp",
        ]
    )
    HIDDEN = ("script", "style", "template", "title", "iframe", "rt", "rp")

    def __init__(self, source):
        super().__init__()
        self.visible, self.code, self.inside = [], [], None
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.inside = self.inside or (tag if tag in self.HIDDEN else None)
        self.visible.append("" if tag in self.INLINE else " ")

    def handle_endtag(self, tag):
        self.inside = None if tag == self.inside else self.inside
        self.visible.append("" if tag in self.INLINE else " ")

    def handle_data(self, data):
        if self.inside in ("script", "style"):
            self.code.append(data)
        elif not self.inside:
            self.visible.append(data)


def words(text):
    return set(re.findall(r"[^\W_]+", text))


@pytest.fixture(scope="module")
def pages(shared):
    return corpus_pages(shared)


@pytest.fixture(scope="module")
def series(shared):
    return corpus_series(shared)


@pytest.fixture(scope="module")
def readings(pages):
    return [(row["file"], page, Reading(render(page, "raw").text)) for row, page in pages]


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_visible_words_survive(readings, format):
    shares = {}
    for name, page, reading in readings:
        text = render(page, format).text
        found = words(text) | words(re.sub(r"\]\(\S*?\)|[*\[`]", "", text))
        if visible := words("".join(reading.visible)):
            shares[name] = len(visible & found) / len(visible)
    print(format, mean(shares.values()), sorted(shares.items(), key=lambda item: item[1])[:3])
    assert mean(shares.values()) >= 0.995


@pytest.mark.parametrize("format", ["text", "markdown", "article"])
def test_no_script_or_style_leaks(readings, format):
    for name, page, reading in readings:
        text, visible = render(page, format).text, "".join(reading.visible)
        samples = (code.strip().partition("\n")[0][:60] for code in reading.code)
        assert not [code for code in samples if len(code) > 20 and code in text and code not in visible], name


def test_legacy_pages_decode(pages):
    right = [
        render(page, "raw").text == page.body.decode(row["encoding"], "replace").removeprefix("\ufeff")
        or words(render(page, "raw").text) == words(page.body.decode(row["encoding"], "replace"))
        for row, page in pages
        if "legacy-encoding" in row["tags"]
    ]
    print("legacy", sum(right), "of", len(right))
    assert sum(right) >= 23


def test_articles_match_their_labelled_text(shared, pages):
    def shingles(text):
        tokens = re.findall(r"\w+", text)
        return Counter(tuple(tokens[start : start + 4]) for start in range(max(1, len(tokens) - 3)))

    gold = json.loads((shared / "corpus/pages/gold.json").read_bytes())
    precisions, recalls = [], []
    for row, page in pages:
        if row["file"] in gold:
            got, wanted = shingles(render(page, "article").text), shingles(gold[row["file"]]["articleBody"])
            precisions.append((got & wanted).total() / got.total())
            recalls.append((got & wanted).total() / wanted.total())
    precision, recall = mean(precisions), mean(recalls)
    f1 = 2 * precision * recall / (precision + recall)
    print("article F1", f1)
    assert f1 >= 0.95


def test_versions_that_differ_only_in_markup_have_one_text(series):
    disputed = [
        row["file"]
        for facts, versions in series
        for row, before, after in zip(facts["versions"][1:], versions, versions[1:], strict=False)
        if row["text_same_as_previous"] != (render(before, "text").text == render(after, "text").text)
    ]
    # The index counts white space between list items as text; no reader sees it.
    # Nor does it count the labels of images.
    assert disputed == ["brevo-privacy/20250808003001.html.gz", "w3c-libwww/19960928041638.html"]


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_phrases_are_found_in_just_the_versions_that_hold_them(series, format):
    signs = {"present": "1", "absent": "0", "unknown": "?"}
    for facts, versions in series:
        for phrase in facts["phrases"]:
            presence = "".join(
                signs[look_for(version, format, phrase["phrase"]).state] for version in versions
            )
            assert presence == phrase["presence"], phrase["phrase"]


def test_no_real_page_is_flagged_and_none_with_text_is_called_a_shell(pages, series):
    everything = [page for _, page in pages] + [version for _, versions in series for version in versions]
    assert [(page.capture.url, flaw) for page in everything if (flaw := judge(page))] == []
    renderings = [render(page, "text") for page in everything]
    assert [rendering.text for rendering in renderings if rendering.is_script_shell and rendering.text] == []


def test_every_document_gives_text_or_says_why_not(shared):
    without_text = {"c02-22.pdf": "no text layer", "libreoffice-writer-password.pdf": "locked"}
    for path in (shared / "corpus/documents").glob("*/*"):
        rendering = render(document(read(path), None), "markdown")
        if path.name in without_text:
            assert not rendering.is_readable and without_text[path.name] in rendering.notes[0]
        else:
            assert rendering.is_readable and rendering.notes == (), path.name
            assert len(rendering.text) > (20 if path.suffix == ".pdf" else path.stat().st_size / 5), path.name
            assert "\ufffd" not in rendering.text and "<![CDATA[" not in rendering.text, path.name
