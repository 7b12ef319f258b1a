"""A page's main text, without menus, teasers and footers."""

import re
import warnings
from collections.abc import Iterator
from typing import TypeGuard

from turbohtml import Document, Element, Node, Text

from pastweb.text.fold import fold
from pastweb.text.html.markup import without_invisible

# The extractor's time grows faster than the page does.
_MAX_MARKUP_CHARS = 2_000_000
# Its parser silently drops everything after the first element that is deeper.
_MAX_DEPTH = 250
_MIN_ARTICLE_CHARS = 100
_BLOCKS = "p, li, td, dd, div, blockquote, pre, body"
_NOT_PROSE = "a, nav, footer, aside, button, select"
_PROSE_CHARS = 60
_MUCH = ((400, 0.25), (2_000, 0.1))  # letters, and their share of the prose
_OPENING_CHARS = 40
_CONSENT = re.compile(r"cookie|consent|gdpr|onetrust|didomi|usercentrics", re.IGNORECASE)

NO_MAIN_TEXT = "no main text was found, so this is the whole page"


def main_text(page: Document) -> tuple[str | None, str | None]:
    """Markdown without link targets, or None where the whole page serves better; and a note."""
    if (text := _extract(page)) is None:
        return None, NO_MAIN_TEXT
    words, kept, left_out, of_notice = _letters(text), 0, 0, 0
    for paragraph, is_notice in dict(_paragraphs(page)).items():
        is_kept = paragraph[:_OPENING_CHARS] in words or paragraph[-_OPENING_CHARS:] in words
        if is_notice:
            of_notice += len(paragraph) * is_kept
        elif is_kept:
            kept += len(paragraph)
        else:
            left_out += len(paragraph)
    is_about_cookies = text.lower().count("cookie") * 300 > len(text)
    if left_out > kept and (of_notice > kept or is_about_cookies):
        return None, "the main text that was found is a cookie notice, so this is the whole page"
    share = left_out / max(kept + left_out, 1)
    if any(left_out >= chars and share >= least for chars, least in _MUCH):
        return text, f"this leaves out about {share:.0%} of the page's prose; the markdown format has it all"
    return text, None


def _letters(text: str) -> str:
    return fold(text).replace(" ", "")


def _paragraphs(page: Document) -> Iterator[tuple[str, bool]]:
    """The letters of each long block outside the menus, and whether it is in a notice about cookies."""
    blocks: dict[Node | None, list[Text]] = {}
    for node in page.descendants:
        if isinstance(node, Text) and node.parent:
            blocks.setdefault(node.parent.closest(_BLOCKS), []).append(node)
    for block, texts in blocks.items():
        unlinked = (text.data.strip() for text in texts if not (text.parent or text).closest(_NOT_PROSE))
        if block and sum(map(len, unlinked)) >= _PROSE_CHARS:
            names = (
                f"{box.attr('id')} {box.attr('class')}" for box in (block, *block.ancestors) if _is_box(box)
            )
            yield _letters("".join(text.data for text in texts)), any(map(_CONSENT.search, names))


def _is_box(node: object) -> TypeGuard[Element]:
    return isinstance(node, Element) and node.tag not in ("html", "body", "main", "article")


def _extract(page: Document) -> str | None:
    # Importing trafilatura makes urllib3 warn about a proxy library that nothing here uses.
    warnings.filterwarnings("ignore", message="SOCKS support in urllib3")
    import trafilatura

    markup = without_invisible(page.strip_tags("font").html)
    if len(markup) > _MAX_MARKUP_CHARS or page.xpath_one("/*" * _MAX_DEPTH) is not None:
        return None
    try:
        text = trafilatura.extract(markup, fast=True, include_comments=False, output_format="markdown")
    except RecursionError:
        return None
    return text.replace(r"\~\~", "~~") if text and len(text) >= _MIN_ARTICLE_CHARS else None
