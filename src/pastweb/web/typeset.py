"""`content` and `read` for the app: a text as a tree of plain elements, and where words stand in a text."""

import asyncio
import re
from collections.abc import Iterable
from typing import Any

import msgspec
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from msgspec import Struct

from pastweb.context import Context
from pastweb.errors import InvalidArgument
from pastweb.operations.content import content
from pastweb.operations.excerpt import Excerpt
from pastweb.operations.read import read
from pastweb.text import find

Node = str | tuple[str, dict[str, object], list["Node"]]
"""Text, or a tag with its attributes and children. None links to anything or loads anything."""

_VERBATIM = re.compile(r"text/(?:plain|css)|.*(?:json|javascript)")
_PDF_PAGE = re.compile(r"^\[page (\d+)\]\n", re.MULTILINE)


async def reading(ctx: Context, given: dict[str, object]) -> dict[str, Any]:
    result = await (read if "id" in given else content).run(ctx, given, as_tool=True)
    return result.data() | {"nodes": await asyncio.to_thread(_typeset, result.excerpt)}


def _typeset(excerpt: Excerpt) -> list[Node]:
    if not (text := excerpt.content):
        return []
    if excerpt.type == "application/pdf" or _PDF_PAGE.match(text):
        return [
            ("p", {"class": "page-break", "data-page": part}, []) if index % 2 else ("p", {}, [part])
            for index, part in enumerate(_PDF_PAGE.split(text))
            if part
        ]
    if excerpt.format == "raw" or _VERBATIM.fullmatch(excerpt.type or ""):
        return [("pre", {}, [text])]
    parser = MarkdownIt("js-default", {"html": True, "maxNesting": 40}).disable("html_block")
    return _nodes(SyntaxTreeNode(parser.parse(text)).children)


def _nodes(parsed: Iterable[SyntaxTreeNode]) -> list[Node]:
    opened: list[list[Node]] = [[]]
    for node in parsed:
        nodes, written = opened[-1], node.content if node.type == "html_inline" else ""
        inner: list[Node] = _nodes(node.children) if node.children else [node.content]
        if written in ("<strong>", "<em>"):  # where Markdown's own marks would not be read as emphasis
            opened.append([])
            nodes.append((written.strip("<>"), {}, opened[-1]))
        elif written in ("</strong>", "</em>"):
            opened = opened[:-1] or opened
        elif written == "<br>" or node.type in ("softbreak", "hardbreak"):
            nodes.append("\n")
        elif written or node.type in ("text", "inline", "link") or node.hidden:
            nodes += [*inner, *["\n"] * node.hidden]
        elif node.type == "image":
            nodes.append(("span", {"class": "picture", "data-alt": node.content}, []))
        else:
            nodes += _element(node, inner)
    return opened[0]


def _element(node: SyntaxTreeNode, inner: list[Node]) -> list[Node]:
    tag = "pre" if node.type in ("fence", "code_block") else node.tag
    if node.type == "heading":  # beneath the app's own two levels
        tag = f"h{min(int(tag[1]) + 2, 6)}"
    # The line break keeps two blocks' words apart for `highlights`.
    return [(tag, {"start": node.attrs.get("start")}, inner), *["\n"] * node.block]


class _Wanted(Struct, forbid_unknown_fields=True):
    text: str = ""
    find: str = ""
    regex: bool = False
    query: str = ""


async def highlights(ctx: Context, given: dict[str, object]) -> dict[str, Any]:
    """Where a phrase, a pattern or the words of a search stand in a text: in UTF-16 units."""
    try:
        wanted = msgspec.convert(given, _Wanted)
    except msgspec.ValidationError as error:
        raise InvalidArgument.of("body", f"{error}") from error
    if wanted.query:
        return {"highlights": await asyncio.to_thread(ctx.store.highlights, wanted.text, wanted.query)}
    return {"highlights": await asyncio.to_thread(find.highlights, wanted.text, wanted.find, wanted.regex)}
