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
    return _nodes(SyntaxTreeNode(MarkdownIt("js-default", {"maxNesting": 40}).parse(text)).children)


def _nodes(parsed: Iterable[SyntaxTreeNode]) -> list[Node]:
    nodes: list[Node] = []
    for node in parsed:
        inner: list[Node] = _nodes(node.children) if node.children else [node.content]
        if node.type in ("softbreak", "hardbreak"):
            nodes.append("\n")
        elif node.type in ("text", "inline", "link") or node.hidden:
            nodes += inner
        elif node.type == "image":
            nodes.append(("span", {"class": "picture", "data-alt": node.content}, []))
        else:
            tag = "pre" if node.type in ("fence", "code_block") else node.tag
            if node.type == "heading":  # beneath the app's own two levels
                tag = f"h{min(int(tag[1]) + 2, 6)}"
            start = {"start": node.attrs["start"]} if "start" in node.attrs else {}
            # The line break keeps two blocks' words apart for `highlights`.
            nodes += [(tag, {**start}, inner), *["\n"] * node.block]
    return nodes


class _Wanted(Struct, forbid_unknown_fields=True):
    text: str
    find: str = ""
    query: str = ""


async def highlights(ctx: Context, given: dict[str, object]) -> dict[str, Any]:
    """Where a phrase, or the words of a search, stand in a text: in UTF-16 units."""
    try:
        wanted = msgspec.convert(given, _Wanted)
    except msgspec.ValidationError as error:
        raise InvalidArgument(f"body: {error}") from error
    where, words = (ctx.store.highlights, wanted.query) if wanted.query else (find.highlights, wanted.find)
    return {"highlights": await asyncio.to_thread(where, wanted.text, words)}
