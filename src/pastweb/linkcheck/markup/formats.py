"""The kinds of file that links are read from."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pastweb.linkcheck.markup import data, patterns
from pastweb.linkcheck.markup.html import html_links
from pastweb.linkcheck.markup.markdown import markdown_links
from pastweb.linkcheck.markup.patterns import as_prose
from pastweb.linkcheck.markup.rst import rst_links
from pastweb.linkcheck.markup.table import table_links
from pastweb.linkcheck.markup.wikitext import wikitext_links
from pastweb.text.written_links import Link, bare_links


class Format(NamedTuple):
    endings: str
    find: patterns.Finder
    sign: str = ""
    """What shows it in a file whose ending says nothing."""


def _unknown_links(text: str) -> Iterator[Link]:
    """Only a URL that stands free, as in a sentence, is surely a whole one and surely a link."""
    for link in bare_links(text):
        before, after = text[max(link.start - 2, 0) : link.start], text[link.end : link.end + 4]
        is_free = re.search(r"(?:^|\s)[(<]?\Z", before) and re.match(r"[)>]?[.,;:!?]?(?:\s|\Z)", after)
        yield link if is_free and not re.search(r"[$^\\]", link.url) else replace(link, is_doubtful=True)


HTML = Format(".html .htm .xhtml .shtml", html_links, r"(?i)\A\W*<(?:!doctype )?html\b")
TABLE = Format(".csv .tsv", table_links)
_FORMATS = (
    HTML,
    TABLE,
    Format(".md .markdown .mdown .mkd .mdx .qmd .rmd", markdown_links),
    Format(".rst .rest", rst_links),
    Format(".bib .bibtex", patterns.bibtex_links, r"(?m)^@\w+\{[^\s,]+,\s*\w+\s*="),
    Format(".tex .ltx .latex .bbl .rnw .rd", patterns.latex_links, r"\\documentclass|\\bibitem"),
    Format(".wiki .wikitext .mediawiki .mw", wikitext_links, r"(?i)\{\{\s*cite[ _]\w+\s*\||</ref>"),
    Format(".adoc .asciidoc .asc", as_prose(patterns.asciidoc_links)),
    Format(".org", as_prose(patterns.org_links)),
    Format(".typ", patterns.typst_links),
    Format(".ris .enw", patterns.ris_links, r"(?m)^\W?TY  - "),
    Format(".xml .svg .rss .atom .opml .rdf .tei .dita .xbel .xsl .xsd", patterns.xml_links, r"\A\W?<\?xml"),
    Format(".ipynb", data.notebook_links),
    Format(".json .jsonl .ndjson .jsonld .csljson", data.json_links, r'\A\W?[\[\s]*\{\s*"[^"]*"\s*:'),
    Format(".yaml .yml .cff .toml", data.yaml_links),
)
_PLAIN = Format(".txt .text", as_prose(bare_links))
_UNKNOWN = Format("", as_prose(_unknown_links))


def by_ending(name: str) -> Format | None:
    return next((one for one in _FORMATS if Path(name).suffix.lower() in one.endings.split()), None)


def by_content(name: str, text: str) -> Format:
    otherwise = _PLAIN if Path(name).suffix.lower() in _PLAIN.endings.split() else _UNKNOWN
    return next((one for one in _FORMATS if one.sign and re.search(one.sign, text)), otherwise)
