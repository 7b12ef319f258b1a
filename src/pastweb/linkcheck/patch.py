"""Edits to a file's bytes, applied or written as a unified diff."""

import os
import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from pastweb.text.diff.align import Change, join_changes
from pastweb.text.diff.patch import split_lines, unified_hunks

_CONTEXT_LINES = 3


class Edit(NamedTuple):
    start: int
    end: int
    new: bytes


def edited(data: bytes, edits: list[Edit]) -> bytes:
    """The bytes, with edits that are in order and do not overlap."""
    parts, start = [], 0
    for edit in edits:
        parts += [data[start : edit.start], edit.new]
        start = edit.end
    return b"".join([*parts, data[start:]])


def unified_diff(name: str, data: bytes, edits: list[Edit]) -> bytes:
    """Made from the edits and not by comparing, which would take quadratic time.

    It has no `diff --git` line, with which git would take the name as relative to the repository's root.
    """
    old, new = (split_lines(side.decode("latin-1")) for side in (data, edited(data, edits)))  # a byte each
    old_starts, new_starts = ([0, *accumulate(map(len, lines[:-1]))] for lines in (old, new))
    touched, growth = [], 0
    for edit in edits:
        new_start = edit.start + growth
        growth += len(edit.new) - (edit.end - edit.start)
        first, new_first = bisect_right(old_starts, edit.start) - 1, bisect_right(new_starts, new_start) - 1
        touched.append(
            Change(
                first,
                bisect_right(old_starts, edit.end),
                new_first,
                bisect_right(new_starts, edit.end + growth),
            )
        )
    header = b"--- %s\n+++ %s\n" % (_quoted(f"a/{name}"), _quoted(f"b/{name}"))
    return header + unified_hunks(old, new, join_changes(touched, 0), _CONTEXT_LINES).encode("latin-1")


def _quoted(name: str) -> bytes:
    plain = os.fsencode(name)
    escaped = re.sub(rb'[\x00-\x1f"\\]', lambda char: b"\\%03o" % ord(char[0]), plain)
    if escaped != plain:
        return b'"%s"' % escaped
    return plain + b"\t" if b" " in plain else plain
