"""Links in the markups that a few patterns can read: LaTeX, BibTeX, AsciiDoc, Org, Typst, RIS and XML."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from pastweb.text.written_links import BARE_URL, Link, bare_link, in_prose, percent_encoded

Finder = Callable[[str], Iterator[Link]]


class Rule(NamedTuple):
    pattern: str
    make: Callable[[str, int], Link] | None = None
    """Makes a link of the pattern's one group and its position. With None the match is passed over."""
    beside: str = ""
    """The words in which a capture can follow the match."""


HTTP = "(?i:https?)://"
BARE = Rule(f"({BARE_URL})", bare_link)


def finder(*rules: Rule) -> Finder:
    """Where two rules match at one place, the first holds."""
    makers = [(rule.make, rule.beside) for rule in rules if rule.make]
    pattern = "|".join(rule.pattern for rule in rules)

    def find(text: str) -> Iterator[Link]:
        for match in re.finditer(pattern, text, re.MULTILINE):
            if group := match.lastindex:
                make, beside = makers[group - 1]
                link = make(match[group], match.start(group))
                end = link.end if match.end() == match.end(group) else match.end()  # before a full stop
                yield link.followed_by(beside, end) if beside else link

    return find


def as_prose(find: Finder) -> Finder:
    return lambda text: (link if link.beside else in_prose(text, link) for link in find(text))


def between(opening: str, closing: str) -> Rule:
    return Rule(rf"{opening}(?s:.*?)(?:{closing}|\Z)")


def whole(written: str, start: int) -> Link:
    """The markup shows where it ends."""
    return Link(written, start, start + len(written), partial(percent_encoded, also="[]"))


def with_entities(written: str, start: int) -> Link:
    url = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), written)
    is_escaped = url != written or "&" not in url
    return Link(url, start, start + len(written), as_attribute if is_escaped else percent_encoded)


def as_attribute(url: str) -> str:
    return html.escape(percent_encoded(url))


def _bare_with_entities(written: str, start: int) -> Link:
    return with_entities(re.split("&(?:lt|gt|quot);", written)[0].rstrip(".,;:!?"), start)


def _tex(written: str, start: int, *, is_verbatim: bool = False) -> Link:
    url = re.sub(r"\\textasciitilde\s*|\\string~|\$\\sim\$", "~", written)
    url = re.sub(r"\\textunderscore\s*", "_", url)
    url = re.sub(r"%\r?\n\s*|\s*\n\s*|\\(?=[_%#&~$])|\{\}|\{(?=\\)|(?<=\\[_%#&~$])\}", "", url).strip()
    # A place shows by the old URL what must be escaped in it. In a footnote a new `%` would begin a comment.
    special = [char for char in "_%#&$" if f"\\{char}" in written]
    special += [] if is_verbatim or "%" in written else ["%"]

    def escape(new: str) -> str:
        return percent_encoded(new).translate({ord(char): f"\\{char}" for char in special})

    has_macro = "\\" in url or re.search(r"[/=]#\d", written) is not None
    return Link(url, start, start + len(written), escape, is_doubtful=has_macro)


def _bare_tex(written: str, start: int) -> Link:
    link = _tex(written.rstrip(".,;:!?'"), start)
    if link.url.endswith(")") and "(" not in link.url:
        link = _tex(written[: written.rindex(")")].rstrip(".,;:!?'"), start)
    return link


_verbatim_tex = partial(_tex, is_verbatim=True)
_IN_BRACES = r"(?:[^{}]|\{[^{}]{0,40}+\}){0,2000}+"
_HREF = rf"\\href\s*(?:\[[^\]]*+\])?\{{\s*({HTTP}{_IN_BRACES})\}}"
_TEX = (
    Rule(rf"\\url\s*\{{\s*({HTTP}{_IN_BRACES})\}}", _tex, r" (archived: \url{URL})"),
    Rule(rf"\\(?:path|nolinkurl)\s*\{{\s*({HTTP}{_IN_BRACES})\}}", _verbatim_tex),
    Rule(rf"{_HREF}\s*\{{{_IN_BRACES}\}}", _tex, r" (\href{URL}{archived})"),
    Rule(_HREF, _tex),
    Rule(rf"\\url[|!+]({HTTP}[^\s|!+]++)", _verbatim_tex),
    Rule(
        rf"({HTTP}(?:[^\s{{}}\\\"<>~$]|(?<=/)~|\\[_%#&$]|\\~(?:\{{\}})?"
        rf"|\{{\\[_%#&]\}}|\\text\w+(?:\{{\}})?)++)",
        _bare_tex,
    ),
)
latex_links = finder(
    between(r"\\begin\{(?:[vV]erbatim|lstlisting|minted|comment)\*?\}", r"\\end\{(?:[vV]erb|lstl|mint|comm)"),
    Rule(r"\\(?:verb\*?|lstinline)[^\w\s].*?[|!+}]|\\[\\%]|%.*"),
    *_TEX,
)

_FIELD_URL = rf"\s*({HTTP}(?:[^{{}}\"\s]|\s++(?!{HTTP}|[}}\"])|\{{[^{{}}]{{0,40}}+\}})++)"
_ARCHIVE_FIELD = ", archiveurl = {URL}"
_bibtex_links = finder(
    Rule(r"^[ \t]*%.*|(?i:\b(?:doi|eprint|id)\s*=\s*[{\"])\S*"),
    *(
        Rule(
            rf"(?i:\burl)\s*=\s*{opening}{_FIELD_URL}\s*{closing}(?=\s*[,}})])", _verbatim_tex, _ARCHIVE_FIELD
        )
        for opening, closing in ((r"\{", r"\}"), (r"\{\{", r"\}\}"), ('"', '"'))
    ),
    Rule(rf"(?i:url(?:-\d)?)\s*=\s*[{{\"]+{_FIELD_URL}", _verbatim_tex),
    *_TEX,
)


def bibtex_links(text: str) -> Iterator[Link]:
    """An entry can have only one field of a name."""
    starts = [0, *(entry.start() for entry in re.finditer(r"@\w+\s*[{(]", text)), len(text)]
    field = re.compile(rf"(?i)\barchiveurl\s*=[\s{{\"]*({HTTP})?")
    for link in _bibtex_links(text):
        following = bisect_right(starts, link.start)
        is_own_url = link.beside and link.beside.words == _ARCHIVE_FIELD
        given = is_own_url and field.search(text, starts[following - 1], starts[following])
        yield replace(link, beside=None, is_archived=bool(given[1])) if given else link


asciidoc_links = finder(
    *(
        between(rf"^{fence}{{4,}}[ \t\r]*$", rf"^{fence}{{4,}}[ \t\r]*$")
        for fence in ("-", r"\.", "/", r"\+")
    ),
    between("^```", "^```"),
    Rule(rf"^//.*|^:[\w-]+:.*|`[^`\n]++`|\\{HTTP}"),
    Rule(rf"link:(?:\+\+|pass:\[)({HTTP}[^\n]{{1,2000}}?)(?:\+\+|\])\[[^\]]*+\]", whole),
    Rule(rf"(?:link:|(?<![^\s(\ufeff]))({HTTP}[^\s\[\]<>]++)\[[^\]]*+\]", whole, " (URL[archived])"),
    Rule(rf"({HTTP}[^\s\[\]<>]++)\[[^\]]*+\]", whole),
    BARE,
)
org_links = finder(
    between(r"^[ \t]*(?i:#\+begin_(?:src|example|export|comment))", r"(?i:#\+end_)"),
    Rule(r"^[ \t]*(?:[#:] |(?i:#\+(?:link|setupfile|html\w*):)).*|(?<![^\s(])(?:=[^=\n]++=|~[^~\n]++~)"),
    Rule(rf"\[\[({HTTP}[^\[\]\n]++)\](?:\[[^\]]*+\])?\]", whole, " ([[URL][archived]])"),
    BARE,
)
_TYPST_LABEL = r"(?:\[(?:[^\[\]]|\[[^\[\]]*+\])*+\])?(?!\[)"
typst_links = finder(
    between("```", "```"),
    Rule(r"`[^`]*+`|(?<![:\w/])//.*"),
    Rule(rf"#link\(\"({HTTP}[^\"\n]++)\"\){_TYPST_LABEL}", whole, ' (#link("URL")[archived])'),
    Rule(rf"\"({HTTP}[^\"\n]++)\"", whole),
    BARE,
)
_RIS_URL = rf" +({HTTP}(?:(?![; ]+{HTTP}|;?\s*$).)++)"
ris_links = finder(
    Rule(r"^(?:(?:DO|ID|AN)  -|%R) .*"),
    Rule(rf"^UR  -{_RIS_URL}(?=[ \t\r]*$)", whole, "\nUR  - URL"),
    Rule(rf"^(?:(?:UR|L[1-4K])  -|%U){_RIS_URL}", whole),
    BARE,
)
xml_links = finder(
    between("<!--", "-->"),
    between(r"<(?:guid|id|[\w:]*identifier|namespace|code|programlisting)\b[^<>]*+(?<!/)>", "</"),
    Rule(r"<[?!](?!\[CDATA)[^<>]*+"),
    Rule(rf"\s(?:(?:\w+:)?href|src|target|\w*[uU]rl)\s*=\s*\"({HTTP}[^\"<]++)\"", with_entities),
    Rule(rf"\s(?:(?:\w+:)?href|src|target|\w*[uU]rl)\s*=\s*'({HTTP}[^'<]++)'", with_entities),
    Rule(r"\s[\w:.-]++\s*=\s*(?:\"[^\"<]*+\"|'[^'<]*+')"),
    Rule(rf">\s*+({HTTP}[^\s<>]++)\s*+(?=</)", with_entities),
    Rule(f"({BARE_URL})", _bare_with_entities),
)
