"""`history` and `diff` for the app: their changes as passages with the changed words marked."""

import asyncio
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from msgspec import Struct

from pastweb.context import Context
from pastweb.operations.diff import Diff, diff, is_site
from pastweb.operations.diff_site import SiteDiff
from pastweb.operations.history import history
from pastweb.text.diff.changelog import describe_folded, describe_move, word_counts
from pastweb.text.diff.redline import Run, pair_passages, runs
from pastweb.text.diff.wording import WordingChange

_FEW, _FEW_CHARS = 6, 2_500
_MAX_PATCH_CHARS = 1_000_000
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? .*\n", re.MULTILINE)


class RedlinedPassage(Struct, frozen=True):
    runs: list[Run]
    section: str = ""
    move: str | None = None
    skipped: int = 0
    """Unchanged lines that are left out here."""


async def changelog(ctx: Context, given: dict[str, object]) -> dict[str, Any]:
    found = await history.run(ctx, given, as_tool=True)
    data: dict[str, Any] = found.data() | {"folded": describe_folded(found.folded)}
    for row, version in zip(data["versions"], found.versions, strict=True):
        row |= await asyncio.to_thread(_opening, version.changes) | {"words": word_counts(version.changes)}
    return data


async def comparison(ctx: Context, given: dict[str, object]) -> dict[str, Any]:
    values, _ = diff.for_tool(given)
    checked: dict[str, Any] = {**diff.check(values), "max_chars": _MAX_PATCH_CHARS}
    if is_site(checked["target"]):
        return await asyncio.to_thread(_of_site, await diff.run(ctx, values, as_tool=True))
    found = await diff.function(ctx, **checked)
    assert isinstance(found, Diff)
    patch = found.slice.text
    if found.next:  # a change that is cut would show its lines as removed, with nothing in their place
        patch = patch[: max(patch.rfind("\n "), patch.rfind("\n@@ "), 0)]
    passages = await asyncio.to_thread(
        list, _first(found.changes, _MAX_PATCH_CHARS) if found.changes else _of_patch(patch)
    )
    return found.data() | {
        "slice": None,
        "changes": None,
        "passages": passages,
        "is_cut": len(passages) < len(found.changes) if found.changes else bool(found.next),
        "folded": describe_folded(found.folded),
    }


def _of_site(site: Diff | SiteDiff) -> dict[str, Any]:
    assert isinstance(site, SiteDiff)
    data: dict[str, Any] = site.data() | {"folded": describe_folded(site.folded)}
    for row, page in zip(data["pages"], site.pages, strict=True):
        row |= _opening(page.changes)
    for row, recurring in zip(data["recurring"], site.recurring, strict=True):
        row |= _opening([recurring.change])
    return data


def _opening(changes: list[WordingChange]) -> dict[str, object]:
    """The first few changes as passages, and the number of all."""
    return {"passages": list(_first(changes[:_FEW], _FEW_CHARS)), "changes": len(changes)}


def _first(changes: Iterable[WordingChange], max_chars: int) -> Iterator[RedlinedPassage]:
    for change in changes:
        marked = [] if change.kind == "moved" else runs(change.before, change.after)
        yield RedlinedPassage(marked, change.section, describe_move(change))
        if (max_chars := max_chars - sum(len(run.text) for run in marked)) < 0:
            return


def _of_patch(patch: str) -> Iterator[RedlinedPassage]:
    parts, next_line = _HUNK.split(patch), 1
    for start, length, hunk in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        if int(start) > next_line:
            yield RedlinedPassage([], skipped=int(start) - next_line)
        next_line = int(start) + int(length or 1)
        for is_same, group in groupby(hunk.split("\n"), key=lambda line: line.startswith(" ")):
            lines = list(group)
            if is_same:
                yield from (RedlinedPassage([Run("same", line[1:])]) for line in lines if line.strip())
                continue
            old, new = ([line[1:] for line in lines if line.startswith(sign)] for sign in "-+")
            for pair in pair_passages(old, new):
                sides = old[pair.start : pair.end], new[pair.new_start : pair.new_end]
                yield RedlinedPassage(runs(*map("\n".join, sides)))
