"""Links in JSON, notebooks, YAML and TOML, where a key tells a source from an identifier or a setting."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, groupby
from typing import NamedTuple

from msgspec.structs import replace

from pastweb.linkcheck.markup.markdown import markdown_links
from pastweb.linkcheck.markup.patterns import Finder
from pastweb.text.cells import is_url
from pastweb.text.written_links import Link, bare_links, percent_encoded

_IDENTIFIER = re.compile(
    r"(?i)^[@$]|(?:^|[_.-])(?:id|doi|guid|ns|type|api|base|host|root|issuer|audience|prefix)(?:$|[_.-])"
    r"|schema|namespace|xmlns|endpoint|identifier|(?:base|api)ur[li]|webhook|proxy|registry"
)
_SOURCE = re.compile(
    r"(?i)^$|url|link|href|source|ref|cit|home|site|page|web|image|pdf|doc|note|repository|paper|article|see"
)
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_ESCAPE = r"\\u[dD][89abAB]\w\w\\u\w{4}|\\u\w{4}|\\."
_LINE = re.compile(
    rf"""^[ \t\ufeff]*+(?:-[ \t]++)*+(?:["']?(?P<key>[\w@$. -]+?)["']?[ \t]*(?::(?!\S)|=)[ \t]*+)?
    (?:(?P<quoted>{_STRING})|'(?P<single>(?:[^'\n]|'')*+)'
      |(?P<plain>(?:[^\s\#]|(?<=\S)\#|[ \t]++(?=[^\s\#]))*+))""",
    re.VERBOSE | re.MULTILINE,
)


class _String(NamedTuple):
    keys: tuple[str, ...]
    """Those that lead to it, the outermost first."""
    holder: int
    """Where the object that holds it starts."""
    match: re.Match[str]


def json_links(text: str) -> Iterator[Link]:
    for keys, _, string in _strings(text):
        if "http" in string[0].lower() and "@context" not in keys:
            yield from _in_strings([string], partial(_in_value, keys[-1] if keys else ""))


def notebook_links(text: str) -> Iterator[Link]:
    """Those of its Markdown cells. Code and its output are left alone."""
    of_cells = (one for one in _strings(text) if one.keys in (("cells", "source"), ("cells", "cell_type")))
    for _, group in groupby(of_cells, lambda one: one.holder):
        cell = list(group)
        if any(one.keys[1] == "cell_type" and one.match[0] == '"markdown"' for one in cell):
            yield from _in_strings([one.match for one in cell if one.keys[1] == "source"], markdown_links)


def yaml_links(text: str) -> Iterator[Link]:
    key = ""
    for line in _LINE.finditer(text):
        key = line["key"] or key
        if line["quoted"]:
            string = re.compile(_STRING).finditer(text, *line.span("quoted"))
            yield from _in_strings(list(string), partial(_in_value, key))
            continue
        part = line.lastgroup or 0
        is_inline = line[part].startswith(("[", "{"))
        for link in _in_value(key, line[part]):
            start = line.start(part)
            is_doubtful = link.is_doubtful or "''" in link.url or (is_inline and "," in link.url)
            escape = link.escape and partial(_escaped_with, link, partial(percent_encoded, also="'"))
            yield replace(
                link, start=start + link.start, end=start + link.end, escape=escape, is_doubtful=is_doubtful
            )


def _in_value(key: str, value: str) -> Iterator[Link]:
    if _IDENTIFIER.search(key):
        return
    if is_url(value):
        yield Link(value, 0, len(value), percent_encoded, is_doubtful=not _SOURCE.search(key))
    else:
        is_prose = re.search(r"\w \w", value) and not re.search("(?i)run|script|command|cmd|args", key)
        for link in bare_links(value):
            yield link if is_prose or _SOURCE.search(key) else replace(link, is_doubtful=True)


def _strings(text: str) -> Iterator[_String]:
    holders, keys = [0], list[str]()
    for token in re.finditer(rf"({_STRING})(\s*:)?|[{{}}]", text):
        if token[0] == "{":
            holders.append(token.start())
            keys.append("")
        elif token[0] == "}":
            del holders[max(len(holders) - 1, 1) :], keys[-1:]
        elif token[2]:
            keys[-1:] = [token[1][1:-1]]
        else:
            yield _String(tuple(keys[-20:]), holders[-1], token)


def _in_strings(strings: list[re.Match[str]], find: Finder) -> Iterator[Link]:
    """The links in the text that some quoted strings spell together, placed in the file."""
    pieces = [
        (piece.start(), _unescaped(piece[0]))
        for string in strings
        for piece in re.compile(rf"{_ESCAPE}|[^\\]+").finditer(
            string.string, string.start() + 1, string.end() - 1
        )
    ]
    offsets = [0, *accumulate(len(piece) for _, piece in pieces)]

    def place(offset: int) -> int:
        index = bisect_right(offsets, offset) - 1
        return pieces[index][0] + offset - offsets[index]

    def end_of(offset: int) -> int:
        escaped = re.compile(_ESCAPE).match(strings[0].string, last := place(offset - 1))
        return escaped.end() if escaped else last + 1

    for link in find("".join(piece for _, piece in pieces)):
        start, end = place(link.start), end_of(link.end)
        quote = partial(_quoted, "\\/" if "\\/" in strings[0].string[start:end] else "/")
        if link.beside:
            link = link.followed_by(quote(link.beside.words), end_of(link.beside.end))
        yield replace(link, start=start, end=end, escape=partial(_escaped_with, link, quote))


def _unescaped(piece: str) -> str:
    try:
        return str(json.loads(f'"{piece}"')) if piece[0] == "\\" else piece
    except ValueError:
        return piece[1]


def _quoted(slash: str, written: str) -> str:
    return json.dumps(written)[1:-1].replace("/", slash)


def _escaped_with(inner: Link, outer: Callable[[str], str], url: str) -> str:
    return outer(inner.escape(url) if inner.escape else url)
