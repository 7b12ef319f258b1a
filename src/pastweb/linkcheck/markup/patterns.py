"""Links in the markups that a few patterns can read: LaTeX, BibTeX, AsciiDoc, Org, Typst, RIS and XML."""

import html
import re
from collections.abc import Callable, Iterator
from functools import partial

from msgspec.structs import replace

from pastweb.text.written_links import BARE_URL, Link, bare_link, percent_encoded

Finder = Callable[[str], Iterator[Link]]
Rule = tuple[str, Callable[[str, int], Link] | None]
"""A pattern, and what makes a link of its one group and its position. With None it is passed over."""

HTTP = "(?i:https?)://"
BARE: Rule = (f"({BARE_URL})", bare_link)


def finder(*rules: Rule) -> Finder:
    """Where two rules match at one place, the first holds."""
    makers = [make for _, make in rules if make]
    pattern = "|".join(pattern for pattern, _ in rules)

    def find(text: str) -> Iterator[Link]:
        for match in re.finditer(pattern, text, re.MULTILINE):
            if group := match.lastindex:
                yield makers[group - 1](match[group], match.start(group))

    return find


def between(opening: str, closing: str) -> Rule:
    return rf"{opening}(?s:.*?)(?:{closing}|\Z)", None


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
    # A place shows by the old URL what must be escaped in it.
    special = [char for char in "_%#&$" if f"\\{char}" in written]
    special += [] if is_verbatim or "%" in written else ["%"]

    def escape(new: str) -> str:
        return percent_encoded(new).translate({ord(char): f"\\{char}" for char in special})

    return Link(url, start, start + len(written), escape)


def _bare_tex(written: str, start: int) -> Link:
    link = _tex(written.rstrip(".,;:!?'"), start)
    if link.url.endswith(")") and "(" not in link.url:
        link = _tex(written[: written.rindex(")")].rstrip(".,;:!?'"), start)
    return replace(link, is_doubtful="\\" in link.url)


_verbatim_tex = partial(_tex, is_verbatim=True)
_IN_BRACES = r"(?:[^{}]|\{[^{}]{0,40}+\}){0,2000}+"
_TEX: tuple[Rule, ...] = (
    (rf"\\(?:url|path|nolinkurl)\s*\{{\s*({HTTP}{_IN_BRACES})\}}", _verbatim_tex),
    (rf"\\href\s*(?:\[[^\]]*+\])?\{{\s*({HTTP}{_IN_BRACES})\}}(?:\s*\{{{_IN_BRACES}\}})?", _tex),
    (rf"\\url[|!+]({HTTP}[^\s|!+]++)", _verbatim_tex),
    (
        rf"({HTTP}(?:[^\s{{}}\\\"<>~$]|(?<=/)~|\\[_%#&$]|\\~(?:\{{\}})?"
        rf"|\{{\\[_%#&]\}}|\\text\w+(?:\{{\}})?)++)",
        _bare_tex,
    ),
)
latex_links = finder(
    between(r"\\begin\{(?:[vV]erbatim|lstlisting|minted|comment)\*?\}", r"\\end\{(?:[vV]erb|lstl|mint|comm)"),
    (r"\\(?:verb\*?|lstinline)[^\w\s].*?[|!+}]|\\[\\%]|%.*", None),
    *_TEX,
)
bibtex_links = finder(
    (r"^[ \t]*%.*|(?i:\b(?:doi|eprint|id)\s*=\s*[{\"])\S*", None),
    (
        rf"(?i:url(?:-\d)?)\s*=\s*[{{\"]+\s*({HTTP}(?:[^{{}}\"\s]|\s++(?!{HTTP}|[}}\"])|\{{[^{{}}]{{0,40}}+\}})++)",
        _verbatim_tex,
    ),
    *_TEX,
)
asciidoc_links = finder(
    *(between(rf"^{fence}{{4,}}\r?$", rf"^{fence}{{4,}}\r?$") for fence in (r"-", r"\.", "/", r"\+")),
    between("^```", "^```"),
    (rf"^//.*|^:[\w-]+:.*|`[^`\n]++`|\\{HTTP}", None),
    (rf"link:(?:\+\+|pass:\[)({HTTP}[^\n]{{1,2000}}?)(?:\+\+|\])\[[^\]]*+\]", whole),
    (rf"({HTTP}[^\s\[\]<>]++)\[[^\]]*+\]", whole),
    BARE,
)
org_links = finder(
    between(r"^[ \t]*(?i:#\+begin_(?:src|example|export|comment))", r"(?i:#\+end_)"),
    (r"^[ \t]*(?:[#:] |(?i:#\+(?:link|setupfile|html\w*):)).*|(?<![^\s(])(?:=[^=\n]++=|~[^~\n]++~)", None),
    (rf"\[\[({HTTP}[^\[\]\n]++)\](?:\[[^\]]*+\])?\]", whole),
    BARE,
)
typst_links = finder(
    between("```", "```"),
    (r"`[^`]*+`|(?<![:\w/])//.*", None),
    (rf"\"({HTTP}[^\"\n]++)\"", whole),
    BARE,
)
ris_links = finder(
    (r"^(?:(?:DO|ID|AN)  -|%R) .*", None),
    (rf"^(?:(?:UR|L[1-4K])  -|%U) +({HTTP}(?:(?![; ]+{HTTP}|;?\s*$).)++)", whole),
    BARE,
)
xml_links = finder(
    between("<!--", "-->"),
    between(r"<(?:guid|id|[\w:]*identifier|namespace|code|programlisting)\b[^<>]*+(?<!/)>", "</"),
    (r"<[?!](?!\[CDATA)[^<>]*+", None),
    (rf"\s(?:(?:\w+:)?href|src|target|\w*[uU]rl)\s*=\s*\"({HTTP}[^\"<]++)\"", with_entities),
    (rf"\s(?:(?:\w+:)?href|src|target|\w*[uU]rl)\s*=\s*'({HTTP}[^'<]++)'", with_entities),
    (r"\s[\w:.-]++\s*=\s*(?:\"[^\"<]*+\"|'[^'<]*+')", None),
    (rf">\s*+({HTTP}[^\s<]++)\s*+(?=</)", with_entities),
    (f"({BARE_URL})", _bare_with_entities),
)
