"""`history` and `diff` for the app: their changes as passages with the changed words marked."""

import asyncio
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pastweb.context import Context
from pastweb.operations.diff import Diff, diff, is_site
from pastweb.operations.diff_site import SiteDiff
from pastweb.operations.history import history
from pastweb.report.wording import near_edits
from pastweb.text.diff.changelog import describe_folded, describe_move, word_counts
from pastweb.text.diff.patch import Hunk
from pastweb.text.diff.redline import Run, runs
from pastweb.text.diff.wording import WordingChange

_FEW, _FEW_CHARS = 6, 2_500
_NEARBY_CHARS = 140
_MAX_PATCH_CHARS = 1_000_000


class RedlinedPassage(Struct, frozen=True):
    runs: list[Run]
    section: str = ""
    move: str | None = None
    """What marks among the words cannot show."""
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
    checked: dict[str, Any] = {**diff.check(values), "max_chars": _MAX_PATCH_CHARS, "words": False}
    if is_site(checked["target"]):
        return await asyncio.to_thread(_of_site, await diff.run(ctx, values, as_tool=True))
    found = await diff.function(ctx, **checked)
    assert isinstance(found, Diff)
    passages = await asyncio.to_thread(
        list,
        _first(found.changes, _MAX_PATCH_CHARS)
        if found.changes
        else _of_hunks(found.hunks, _MAX_PATCH_CHARS),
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
    passages = [
        replace(one, runs=[run or Run("same", "…") for run in near_edits(one.runs, _NEARBY_CHARS)])
        for one in _first(changes[:_FEW], _FEW_CHARS)
    ]
    return {"passages": passages, "changes": len(changes)}


def _first(changes: Iterable[WordingChange], max_chars: int) -> Iterator[RedlinedPassage]:
    for change in changes:
        marked = [] if change.kind == "moved" else runs(change.before, change.after)
        yield RedlinedPassage(marked, change.section, describe_move(change))
        if (max_chars := max_chars - sum(len(run.text) for run in marked)) < 0:
            return


def _of_hunks(hunks: list[Hunk], max_chars: int) -> Iterator[RedlinedPassage]:
    """Only whole edits: one that is cut would show its lines as removed, with nothing in their place."""
    position = 0
    for span, edits in hunks:
        if span.start > position:
            yield RedlinedPassage([], skipped=span.start - position)
        position = span.end
        for edit in edits:
            if (max_chars := max_chars - sum(len(line) + 1 for lines in edit for line in lines)) < 0:
                return
            same, pairs = edit.passages()
            yield from (RedlinedPassage([Run("same", line)]) for line in same)
            yield from (RedlinedPassage(runs(*pair)) for pair in pairs)
            if (edit.removed or edit.added) and not pairs:
                yield RedlinedPassage([], move="blank lines differ")
