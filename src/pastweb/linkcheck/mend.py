"""Carry the replacements for dead links into a file, or into a patch."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from pastweb.linkcheck.markup.files import NotRewritten, SourceFile
from pastweb.linkcheck.patch import unified_diff
from pastweb.linkcheck.replacement import Replacement
from pastweb.linkcheck.review import Review
from pastweb.text.written_links import Link


class Mended(NamedTuple):
    links: set[Link]
    """Those that were changed in the file."""
    patch: bytes
    notes: list[str]


def mend(
    source: SourceFile, reviews: Mapping[Link, Review], *, fix: bool, patch: bool, keep_original: bool
) -> Mended:
    """Blocking. With neither `fix` nor `patch`, it only tells what would be left to the author."""
    changes, notes = {}, []
    for link in source.links:
        found = reviews[link].replacement
        if found and found.capture:
            try:
                changes[link] = list(_changes(source, link, found, keep_original))
            except NotRewritten as refusal:
                notes.append(f"{source.name}:{source.line_of(link)} must be changed by hand: {refusal}")
    try:
        stretches = [one for some in changes.values() for one in some]
        edits = source.edits(sorted(stretches, key=lambda one: one[:2]))
        if edits and fix:
            source.rewrite(edits)
            return Mended(set(changes), b"", notes)
        if edits and patch:
            name = source.path.relative_to(Path.cwd().resolve()).as_posix()
            return Mended(set(), unified_diff(name, source.data, edits), notes)
    except NotRewritten as refusal:
        notes.append(f"{source.name} was left as it is: {refusal}")
    return Mended(set(), b"", notes)


def _changes(
    source: SourceFile, link: Link, found: Replacement, keep_original: bool
) -> Iterator[tuple[int, int, str]]:
    if not link.escape:
        raise NotRewritten("a longer URL would break its table or title")
    written = link.escape(found.url_for(link.url))
    if not (keep_original or link.fields):
        yield link.start, link.end, written
        return
    if not (additions := link.fields or (link.beside and (link.beside,))):
        raise NotRewritten("a second link cannot stand beside it")
    assert found.capture
    line_end = re.search(r"\r\n?|\n", source.text)
    values = {
        "URL": written,
        "DATE": f"{found.capture.time:%Y-%m-%d}",
        "\n": line_end[0] if line_end else "\n",
    }
    for start, end, words in additions:
        yield start, end, re.sub("URL|DATE|\r?\n", lambda name: values[name[0].lstrip("\r")], words)
