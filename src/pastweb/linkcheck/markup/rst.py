"""Links in reStructuredText."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Literal

from msgspec.structs import replace

from pastweb.text.written_links import BARE_URL, Link, bare_link, in_prose, line_starts, percent_encoded

_Kind = Literal["prose", "aligned", "skipped"]

_LITERAL_DIRECTIVE = (
    r"\.\. +(?:code|code-block|sourcecode|parsed-literal|doctest|test\w+|ipython|math|raw) ?::"
)
_COMMENT = r"\.\.(?:$| +(?![_\[|]|[\w:+.-]+ ?::))"
_SIMPLE_TABLE_BORDER = r"=+(?: +=+)+"
_UNDERLINE = r"([=~^\"'`#*+_-])\1{3,}"
_BEFORE_AN_ARGUMENT = re.compile(r"(?m)(?:^[ \t\ufeff]*+(?:\.\. |__ |:[\w-]+: ).*|::\s*)\Z")
_LOOK_BACK_CHARS = 500
_MARKUP = re.compile(
    rf"""
      ``(?:[^`]|`(?!`))++``
    | :(?:code|samp|literal|command|file):`[^`]*+`
    | `(?i:https?)://[^`\s<]++`_
    | `[^`<]*+<(?P<embedded>(?i:https?)://[^`<>]++)>`__?
    | ^[ \t\ufeff]*+(?:\.\.[ ]_(?:`[^`\r\n]*+`|[^:\r\n]++):|__)(?:[ \t]*+\r?\n)?[ \t]++
      (?P<target>(?i:https?)://\S++(?:[ \t]*+\r?\n[ \t]++(?!\.\.\s|__\s)\S++(?=[ \t]*+\r?$))*+)
    | (?P<bare>{BARE_URL})
    """,
    re.VERBOSE | re.MULTILINE,
)


def rst_links(text: str) -> Iterator[Link]:
    starts = line_starts(text)
    lines = [text[start:end].lstrip("\ufeff").rstrip().expandtabs() for start, end in pairwise(starts)]
    first = 0
    for kind, run in groupby(_kinds(lines)):
        last = first + sum(1 for _ in run)
        if kind != "skipped":
            for link in _inline_links(text, starts[first], starts[last]):
                yield link if kind == "prose" else replace(link, escape=None)
        first = last


def _kinds(lines: list[str]) -> Iterator[_Kind]:
    """What each line is. Tables and titles are aligned by column, so their text cannot grow."""
    skips_deeper_than: int | None = None
    is_in_doctest = is_in_table = is_in_grid = False
    for line, following in pairwise([*lines, ""]):
        content = line.lstrip()
        indent = len(line) - len(content)
        is_in_doctest = bool(content) and (is_in_doctest or content.startswith(">>>"))
        is_in_grid = bool(content) and (is_in_grid or content.startswith("+--"))
        if not content or is_in_doctest or (skips_deeper_than is not None and indent > skips_deeper_than):
            yield "skipped"
            continue
        skips_deeper_than = None
        if re.match(f"{_LITERAL_DIRECTIVE}|{_COMMENT}", content):
            # A lone `..` before a blank line only ends the construct above it.
            skips_deeper_than = indent if content != ".." or following else None
            yield "skipped"
            continue
        if re.fullmatch(_SIMPLE_TABLE_BORDER, content):
            is_in_table = bool(following)
        if content.endswith("::") and not content.startswith(".. "):
            marker = re.match(r"(?:[-*+]|(?:\d+|#)[.)]) +", content)
            skips_deeper_than = indent + (marker.end() if marker else 0)
        yield "aligned" if is_in_table or is_in_grid or re.fullmatch(_UNDERLINE, following) else "prose"


def _inline_links(text: str, start: int, end: int) -> Iterator[Link]:
    for match in _MARKUP.finditer(text, start, end):
        if match.lastgroup == "bare":
            link = bare_link(match[0], match.start())
            is_argument = _BEFORE_AN_ARGUMENT.search(text, max(link.start - _LOOK_BACK_CHARS, 0), link.start)
            yield link if is_argument or text.startswith(">`", link.end) else in_prose(text, link)
        elif part := match.lastgroup:
            url = re.sub(r"\\(.)", r"\1", "".join(match[part].split()))
            link = Link(url, *match.span(part), _as_target)
            yield link.followed_by(" (`archived <URL>`__)", match.end()) if part == "embedded" else link


def _as_target(url: str) -> str:
    """A final underscore would make it the name of another target."""
    return re.sub(r"_$", r"\\_", percent_encoded(url))
