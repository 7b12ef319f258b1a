"""Links in MediaWiki's markup. A citation template keeps its URL, and gains `archive-url`."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from msgspec.structs import replace

from pastweb.linkcheck.markup.patterns import HTTP, Rule, between, finder, with_entities
from pastweb.text.written_links import Addition, Link, percent_encoded

_URL = rf"{HTTP}(?:[^\s\[\]<>\"|{{}}']|'(?!')|\{{\{{[^\s{{}}]*+\}}\}})++"
_CITATION = r"(?i)\{\{\s*(?:cite[ _]\w|citation\s*\|)(?:[^{}]|\{\{(?:[^{}]|\{\{[^{}]*+\}\})*+\}\})*+\}\}"
_WEBARCHIVE = " {{webarchive |url=URL |date=DATE}}"
_LITERAL = "(?i:nowiki|pre|code|syntaxhighlight|source|math)"


def _link(written: str, start: int) -> Link:
    url = with_entities(written, start).url.replace("{{!}}", "|").replace("{{=}}", "=")
    equals = "{{=}}" if "{{=}}" in written else "="
    return Link(
        url,
        start,
        start + len(written),
        lambda new: percent_encoded(new, "[]").replace("''", "%27%27").replace("=", equals),
    )


def _bare(written: str, start: int) -> Link:
    return _link(written.rstrip(".,;:!?" if "(" in written else ".,;:!?)"), start)


_links = finder(
    between("<!--", "-->"),
    between(rf"<{_LITERAL}\b[^<>]*+(?<!/)>", f"</{_LITERAL}>"),
    Rule(rf"\[({_URL})(?:\[\[[^\]\n]*+\]\]|[^\]\n])*+\]", _link, _WEBARCHIVE),
    Rule(rf"\|\s*[\w-]*(?i:url)\s*=\s*({_URL})", _link),
    Rule(rf"(?<![^\s>])(?<!=\s)({_URL})", _bare, _WEBARCHIVE),
    Rule(f"({_URL})", _bare),
)


def wikitext_links(text: str) -> Iterator[Link]:
    citations = list(re.finditer(_CITATION, text))
    starts = [citation.start() for citation in citations]
    for link in _links(text):
        index = bisect_right(starts, link.start) - 1
        yield _cited(link, citations[index]) if index >= 0 and link.end < citations[index].end() else link


def _cited(link: Link, citation: re.Match[str]) -> Link:
    def parameter(name: str) -> re.Match[str] | None:
        pattern = re.compile(rf"(?i)(\s*\| *){name}( *= *)\s*?([^|}}\s][^|}}]*?|)(?=\s*[|}}])")
        return pattern.search(citation.string, *citation.span())

    if not (own := parameter("url")) or own.start(3) != link.start:
        return link
    if (archived := parameter("archive-?url")) and archived[3]:
        return replace(link, is_archived=True)
    end = citation.start() + len(citation[0][:-2].rstrip())
    additions = []
    for name, value in {"archive-url": "URL", "archive-date": "DATE", "url-status": "dead"}.items():
        if given := parameter(name.replace("-", "-?")):
            additions.append(Addition(*given.span(3), value))
        else:
            additions.append(Addition(end, end, f"{own[1]}{name}{own[2]}{value}"))
    return replace(link, fields=tuple(additions))
