"""A page's main text, without menus, teasers and footers."""

import re
import warnings
from collections.abc import Iterator
from typing import TypeGuard

from turbohtml import Document, Element

from pastweb.text.fold import fold
from pastweb.text.markup import remove_invisible, without_invisible

# The extractor's time grows faster than the page does.
_MAX_MARKUP_CHARS = 2_000_000
# Its parser silently drops everything after the first element that is deeper.
_MAX_DEPTH = 250
_MIN_ARTICLE_CHARS = 100
_PROSE_CHARS = 120
_MUCH_SHARE, _MUCH_CHARS = 0.25, 500
_OPENING_CHARS = 40
_CONSENT = re.compile(r"cookie|consent|gdpr|onetrust|didomi|usercentrics", re.IGNORECASE)

NO_MAIN_TEXT = "no main text was found, so this is the whole page"


def main_text(page: Document) -> tuple[str | None, str | None]:
    """Markdown without link targets, or None where the whole page serves better; and a note."""
    if (text := _extract(page)) is None:
        return None, NO_MAIN_TEXT
    words, kept, left_out, of_notice = _letters(text), 0, 0, 0
    for paragraph, is_notice in _paragraphs(page):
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
    if left_out >= _MUCH_CHARS and (share := left_out / (kept + left_out)) >= _MUCH_SHARE:
        return text, f"this leaves out about {share:.0%} of the page's prose; format=markdown has all of it"
    return text, None


def _letters(text: str) -> str:
    return fold(text).replace(" ", "")


def _paragraphs(page: Document) -> Iterator[tuple[str, bool]]:
    """The letters of each long block outside the menus, and whether it is in a notice about cookies."""
    blocks = "p, li, td, dd, div, blockquote"
    seen = set()
    for block in page.select(f":is({blocks}):not(:has({blocks}))"):
        if len(block.text) < _PROSE_CHARS or block.closest("nav, footer, aside, a"):
            continue
        if len(letters := _letters(block.text)) >= _PROSE_CHARS * 3 // 4 and letters not in seen:
            seen.add(letters)
            names = (f"{box.attr('id')} {box.attr('class')}" for box in block.ancestors if _is_box(box))
            yield letters, any(map(_CONSENT.search, names))


def _is_box(node: object) -> TypeGuard[Element]:
    return isinstance(node, Element) and node.tag not in ("html", "body", "main", "article")


def _extract(page: Document) -> str | None:
    # Importing trafilatura makes urllib3 warn about a proxy library that nothing here uses.
    warnings.filterwarnings("ignore", message="SOCKS support in urllib3")
    import trafilatura

    remove_invisible(page, page.text)
    markup = page.strip_tags("font").html
    if len(markup) > _MAX_MARKUP_CHARS or page.xpath_one("/*" * _MAX_DEPTH) is not None:
        return None
    try:
        text = trafilatura.extract(markup, fast=True, include_comments=False, output_format="markdown")
    except RecursionError:
        return None
    return (
        without_invisible(text.replace(r"\~\~", "~~")) if text and len(text) >= _MIN_ARTICLE_CHARS else None
    )
