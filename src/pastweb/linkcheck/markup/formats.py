"""The kinds of file that links are read from, and where each has room for a capture beside a link."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pastweb.linkcheck.markup import data, patterns
from pastweb.linkcheck.markup.html import html_links
from pastweb.linkcheck.markup.markdown import markdown_links
from pastweb.linkcheck.markup.rst import rst_links
from pastweb.linkcheck.markup.table import table_links
from pastweb.linkcheck.markup.wikitext import wikitext_links
from pastweb.text.written_links import Addition, Link, bare_links

_LOOK_BACK_CHARS = 500


class Room(NamedTuple):
    """For a link between these two patterns, the words go after the second."""

    before: str
    after: str
    words: str


class Format(NamedTuple):
    endings: str
    find: patterns.Finder
    rooms: tuple[Room, ...] = ()
    sign: str = ""
    """What shows it in a file whose ending says nothing."""

    def additions(self, text: str, link: Link) -> tuple[Addition, ...]:
        before = text[max(link.start - _LOOK_BACK_CHARS, 0) : link.start]
        for room in self.rooms:
            after = re.compile(room.after).match(text, link.end)
            if after and re.search(rf"(?:{room.before})\Z", before):
                return (Addition(after.end(), after.end(), room.words),)
        return ()


def _unknown_links(text: str) -> Iterator[Link]:
    """Only a URL that stands free, as in a sentence, is surely a whole one and surely a link."""
    for link in bare_links(text):
        before, after = text[max(link.start - 2, 0) : link.start], text[link.end : link.end + 4]
        is_free = re.search(r"(?:^|\s)[(<]?\Z", before) and re.match(r"[)>]?[.,;:!?]?(?:\s|\Z)", after)
        yield link if is_free and not re.search(r"[$^\\]", link.url) else replace(link, is_doubtful=True)


_IN_PROSE = (
    Room("<", ">", " (archived: <URL>)"),
    Room(r"(?<!\]:)(?<!\])(?:^|[\s(])", "", " (archived: URL)"),
)
_IN_HTML = Room(r"(?i:<a\s)[^<>]*", r"(?is:.{0,2000}?</a>)", ' (<a href="URL">archived</a>)')
_IN_MARKDOWN = Room(
    r"(?<!!)\[(?:[^\[\]]|\[[^\[\]]*\])*\]\(\s*<?",
    r">?(?:\s+(?:\"[^\"]*\"|'[^']*'))?\s*\)",
    " ([archived](URL))",
)
_IN_TEX = (
    Room(r"\\url\{", r"\}", r" (archived: \url{URL})"),
    Room(r"\\href\{", r"\}\s*\{(?:[^{}]|\{[^{}]*\})*\}", r" (\href{URL}{archived})"),
)
_WEBARCHIVE = " {{webarchive |url=URL |date=DATE}}"

HTML = Format(".html .htm .xhtml .shtml", html_links, (_IN_HTML,), r"(?i)\A\W*<(?:!doctype )?html\b")
TABLE = Format(".csv .tsv", table_links)
_FORMATS = (
    HTML,
    TABLE,
    Format(".md .markdown .mdown .mkd .mdx .qmd .rmd", markdown_links, (_IN_MARKDOWN, _IN_HTML, *_IN_PROSE)),
    Format(
        ".rst .rest",
        rst_links,
        (
            Room("<", ">`__?", " (`archived <URL>`__)"),
            Room(r"(?m:^(?![ \t]*(?:\.\. |__ |:\w+: )))(?:.*[ (])?", "", " (archived: URL)"),
        ),
    ),
    Format(
        ".bib .bibtex",
        patterns.bibtex_links,
        (Room(r"(?i:\burl)\s*=\s*[{\"]+", r"\}(?=\s*(?:,|\}))|\"", ", archiveurl = {URL}"), *_IN_TEX),
        r"(?m)^@\w+\{[^\s,]+,\s*\w+\s*=",
    ),
    Format(".tex .ltx .latex .bbl .rnw .rd", patterns.latex_links, _IN_TEX, r"\\documentclass|\\bibitem"),
    Format(
        ".wiki .wikitext .mediawiki .mw",
        wikitext_links,
        (Room(r"\[", r"[^\]\n]*\]", _WEBARCHIVE), Room(r"(?<!=)[\s>]", "", _WEBARCHIVE)),
        r"(?i)\{\{\s*cite[ _]\w+\s*\||</ref>",
    ),
    Format(
        ".adoc .asciidoc .asc",
        patterns.asciidoc_links,
        (Room(r"^|[\s(]|link:", r"\[[^\]]*\]", " (URL[archived])"), *_IN_PROSE),
    ),
    Format(
        ".org",
        patterns.org_links,
        (Room(r"\[\[", r"\](?:\[[^\]]*\])?\]", " ([[URL][archived]])"), *_IN_PROSE),
    ),
    Format(
        ".typ", patterns.typst_links, (Room(r'#link\("', r'"\)(?:\[[^\]]*\])?', ' (#link("URL")[archived])'),)
    ),
    Format(
        ".ris .enw", patterns.ris_links, (Room("UR  - ", r"(?=[\r\n])", "\nUR  - URL"),), r"(?m)^\W?TY  - "
    ),
    Format(
        ".xml .svg .rss .atom .opml .rdf .tei .dita .xbel .xsl .xsd", patterns.xml_links, (), r"\A\W?<\?xml"
    ),
    Format(".ipynb", data.notebook_links, (_IN_MARKDOWN,)),
    Format(".json .jsonl .ndjson .jsonld .csljson", data.json_links, (), r'\A\W?[\[\s]*\{\s*"[^"]*"\s*:'),
    Format(".yaml .yml .cff .toml", data.yaml_links),
)
_PLAIN = Format(".txt .text", bare_links, _IN_PROSE)
_UNKNOWN = Format("", _unknown_links, _IN_PROSE)


def by_ending(name: str) -> Format | None:
    return next((one for one in _FORMATS if Path(name).suffix.lower() in one.endings.split()), None)


def by_content(name: str, text: str) -> Format:
    otherwise = _PLAIN if Path(name).suffix.lower() in _PLAIN.endings.split() else _UNKNOWN
    return next((one for one in _FORMATS if one.sign and re.search(one.sign, text)), otherwise)
