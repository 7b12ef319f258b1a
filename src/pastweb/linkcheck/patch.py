"""Edits to a file's bytes, applied or written as a unified diff."""

import io
import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

_CONTEXT_LINES = 3


class Edit(NamedTuple):
    start: int
    end: int
    new: bytes


class _Change(NamedTuple):
    """The edits that fall in the lines from `first` up to `stop`."""

    first: int
    stop: int
    edits: list[Edit]


def edited(data: bytes, edits: list[Edit], start: int = 0, end: int | None = None) -> bytes:
    """The bytes, or a stretch of them, with edits that are in order and do not overlap."""
    parts = []
    for edit in edits:
        parts += [data[start : edit.start], edit.new]
        start = edit.end
    return b"".join([*parts, data[start:end]])


def unified_diff(name: str, data: bytes, edits: list[Edit]) -> bytes:
    """Made from the edits and not by comparing, which would take quadratic time.

    It has no `diff --git` line, with which git would take the name as relative to the repository's root.
    """
    lines = _lines(data)
    offsets = [0, *accumulate(map(len, lines))]
    patch = [b"--- %s\n+++ %s\n" % (_quoted(f"a/{name}"), _quoted(f"b/{name}"))]
    shift = 0
    for changes in _hunks(offsets, edits):
        first = position = max(changes[0].first - _CONTEXT_LINES, 0)
        stop = min(changes[-1].stop + _CONTEXT_LINES, len(lines))
        body, growth = [], 0
        for change in changes:
            old = lines[change.first : change.stop]
            new = _lines(edited(data, change.edits, offsets[change.first], offsets[change.stop]))
            body += [*_marked(b" ", lines[position : change.first]), *_marked(b"-", old), *_marked(b"+", new)]
            position, growth = change.stop, growth + len(new) - len(old)
        header = b"@@ -%d,%d +%d,%d @@\n" % (
            first + 1,
            stop - first,
            first + 1 + shift,
            stop - first + growth,
        )
        patch += [header, *body, *_marked(b" ", lines[position:stop])]
        shift += growth
    return b"".join(patch)


def _hunks(offsets: list[int], edits: list[Edit]) -> list[list[_Change]]:
    hunks: list[list[_Change]] = []
    for edit in edits:
        first, stop = bisect_right(offsets, edit.start) - 1, bisect_right(offsets, edit.end)
        stop = min(stop, len(offsets) - 1)
        if not hunks or first > hunks[-1][-1].stop + 2 * _CONTEXT_LINES:
            hunks.append([_Change(first, stop, [edit])])
        elif first > (last := hunks[-1][-1]).stop:
            hunks[-1].append(_Change(first, stop, [edit]))
        else:
            last.edits.append(edit)
            hunks[-1][-1] = last._replace(stop=stop)
    return hunks


def _lines(data: bytes) -> list[bytes]:
    return io.BytesIO(data).readlines()  # `splitlines` would also split at a lone CR, which git does not


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")


def _quoted(name: str) -> bytes:
    plain = os.fsencode(name)
    escaped = re.sub(rb'[\x00-\x1f"\\]', lambda char: b"\\%03o" % ord(char[0]), plain)
    return b'"%s"' % escaped if escaped != plain else plain + b"\t" * (b" " in plain)
