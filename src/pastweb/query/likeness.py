"""How much two captures have in common, told from a small profile of each."""

import re
import zlib
from array import array
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from pastweb.model.document import Document
from pastweb.text import present
from pastweb.text.render import Rendering, remembered, render, source_of

_THIN_CHARS = 1_000
SUBSTANCE_CHARS = 200
PROSE_LINE_CHARS = 60
_PARAGRAPH_CHARS = 500
_REWRITE_CHARS = 2_000
_LONG_PAGE_CHARS = 40_000
_MAX_SENTENCES = 400
_OPENING_CHARS = 120
_LETTER = re.compile(r"\w")
_ARTICLE_CHARS = 1_500
_BOX_NAMES = ", ".join(
    f"[class*={word} i], [id*={word} i]"
    for word in ("footer", "sidebar", "cookie", "consent", "modal", "popup", "comment", "related")
)
_BESIDE_THE_ARTICLE = (
    "a, nav, header, footer, aside, noscript, template, dialog, [aria-modal],"
    f" [role]:not([role=main], [role=article]), :is({_BOX_NAMES}):not(body, :has(h1))"
)
_SENTENCE_END = r"\n|[.!?] |[。！？]"


class Profile(Struct, frozen=True, gc=False):
    """Enough of a capture to tell whether another is the same page, in a few kilobytes."""

    own_chars: int
    """How much text it has outside menus, footers and links."""
    own: "array[int]"
    """The sentences of that text, each as a hash and a length."""
    whole: "array[int]"
    title: str
    heading: str
    opening: str
    may_be_notice: bool
    """It is a whole web page, and not a file or a part of a page."""

    @property
    def is_thin(self) -> bool:
        """Only such a capture is worth a request for another to compare it with."""
        return self.may_be_notice and self.own_chars <= _THIN_CHARS


def is_thin(document: Document) -> bool:
    """Blocking. Most pages plainly have an article, which is far quicker to see than a profile is to make."""
    return (
        not remembered(document, "has article", lambda: _has_article(document)) and profile(document).is_thin
    )


def _has_article(document: Document) -> bool:
    """Whether many paragraphs stand side by side. Teasers and comments each have an element of their own."""
    import turbohtml

    source = source_of(document)
    if not (source and source.is_html) or len(render(document, "text").text) <= _ARTICLE_CHARS:
        return False
    page = turbohtml.parse(source.text, positions=False)
    chars = Counter[object]()
    for paragraph in (page.select_one("main, [role=main]") or page).select("p:not(:has(script, style))"):
        size = len(" ".join(paragraph.text.split())) - sum(len(link.text) for link in paragraph.select("a"))
        if size > PROSE_LINE_CHARS:
            chars[paragraph.parent] += size
            if chars[paragraph.parent] > _ARTICLE_CHARS and not paragraph.closest(_BESIDE_THE_ARTICLE):
                return True
    return False


def profile(document: Document) -> Profile:
    """Blocking."""
    rendering = render(document, "text")
    if rendering.is_interrupted:
        return _profile(document, rendering)
    return remembered(document, ("profile", bool(document.partial)), lambda: _profile(document, rendering))


def _profile(document: Document, rendering: Rendering) -> Profile:
    from pastweb.text.diff.blocks import surely_own

    source = source_of(document)
    is_html = source is not None and source.is_html
    own, heading = rendering.text, ""
    if is_html and len(own) < _LONG_PAGE_CHARS:
        blocks = surely_own(document)
        own = "\n".join(block.text for block in blocks)
        heading = next((block.text for block in blocks if block.text == block.section), "")
    opening = present.shorten(" ".join((own or rendering.text)[:1_000].split()), _OPENING_CHARS)
    sketch = _sketch(own)
    return Profile(
        _size(sketch),
        sketch,
        sketch if own is rendering.text else _sketch(rendering.text),
        rendering.title,
        heading,
        opening,
        (is_html or not document.body) and not document.partial,
    )


def _sketch(text: str) -> "array[int]":
    parts = (part.strip(" .|") for part in re.split(_SENTENCE_END, text[:_LONG_PAGE_CHARS].lower()))
    # A Chinese character, of three bytes, says as much as two letters.
    sentences = {
        max(len(part), len(data) * 2 // 3) << 32 | zlib.crc32(data)
        for part in parts
        if _LETTER.search(part) and (data := part.encode())
    }
    return array("Q", sorted(sentences, reverse=True)[:_MAX_SENTENCES])


def _size(sentences: Iterable[int], longer_than: int = 0) -> int:
    return sum(length for sentence in sentences if (length := sentence >> 32) > longer_than)


def _lacked(capture: Profile, other: Profile) -> int:
    """How much of a capture's own text the other lacks."""
    return _size(set(capture.own).difference(other.own, other.whole))


def is_alike(capture: Profile, other: Profile) -> bool:
    return 2 * _lacked(capture, other) <= capture.own_chars and 2 * _lacked(other, capture) <= other.own_chars


def is_unrelated(capture: Profile, other: Profile) -> bool:
    return _lacked(other, capture) > max(0.9 * other.own_chars, SUBSTANCE_CHARS)


def stands_in_for(capture: Profile, page: Profile) -> bool:
    """Whether it says little, and almost nothing of what the page said."""
    new, lost = _lacked(capture, page), _lacked(page, capture)
    kept = page.own_chars - lost
    if not capture.may_be_notice or _is_rewrite(capture, page, new, lost):
        return False
    has_its_heading = capture.heading == page.heading
    if has_its_heading and 4 * new < kept and lost < 20 * kept:
        return False  # it was only cut down
    is_retitled = bool(page.title) and capture.title != page.title
    if lost > max(2 * new, SUBSTANCE_CHARS):
        # Teasers and comments stay around a notice, so less need be lost where the page's name went too.
        return lost > kept * (4 if has_its_heading else 0.5 if is_retitled else 1)
    # The page was short too, and may have been rewritten. But then its name or its menus would stay.
    words, page_words = (set(re.findall(r"\w{4,}", one.title.lower())) for one in (capture, page))
    shared = _size(set(capture.whole).intersection(page.whole))
    return is_retitled and not words & page_words and 10 * shared <= _size(page.whole)


def _is_rewrite(capture: Profile, page: Profile, new: int, lost: int) -> bool:
    """It has more to say than a notice does, or a few paragraphs and other signs of being a page."""
    anywhere = set(capture.whole).difference(page.whole)
    if new > _THIN_CHARS or _size(anywhere, PROSE_LINE_CHARS) > _REWRITE_CHARS:
        return True
    has_its_name = bool(page.heading) and (capture.title, capture.heading) == (page.title, page.heading)
    is_in_proportion = lost < 10 * new and (has_its_name or not capture.is_thin)
    return new > _PARAGRAPH_CHARS and (is_in_proportion or _size(anywhere) > _REWRITE_CHARS)
