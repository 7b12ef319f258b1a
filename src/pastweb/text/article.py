"""A page's main text, without menus, teasers and footers."""

import warnings

from turbohtml import Document

# The extractor's time grows faster than the page does.
_MAX_MARKUP_CHARS = 2_000_000
# Its parser silently drops everything after the first element that is deeper.
_MAX_DEPTH = 250
_MIN_ARTICLE_CHARS = 100


def main_text(page: Document) -> str | None:
    """Markdown without link targets, or None where the page has no main text to pick out."""
    # Importing trafilatura makes urllib3 warn about a proxy library that nothing here uses.
    warnings.filterwarnings("ignore", message="SOCKS support in urllib3")
    import trafilatura

    markup = page.strip_tags("font").html
    if len(markup) > _MAX_MARKUP_CHARS or page.xpath_one("/*" * _MAX_DEPTH) is not None:
        return None
    try:
        text = trafilatura.extract(markup, fast=True, include_comments=False, output_format="markdown")
    except RecursionError:
        return None
    return text if text and len(text) >= _MIN_ARTICLE_CHARS else None
