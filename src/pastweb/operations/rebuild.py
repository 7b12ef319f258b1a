"""Make everything that is derived from the local archive's files again."""

import asyncio
from typing import TYPE_CHECKING, Literal

from pastweb.errors import StoreError
from pastweb.model.entry import Damage
from pastweb.operations.declare import operation
from pastweb.operations.result import Result
from pastweb.text import present
from pastweb.text.counting import block

if TYPE_CHECKING:
    from pastweb.context import Context


class Rebuilt(Result, frozen=True, kw_only=True):
    entries: int
    sightings: int
    files: int
    damage: Damage
    fst: Literal["absent", "refreshed", "stale"]
    """The state of `index.fst`, which unified-history-mcp trusts where there is one."""
    fst_problem: str | None

    def text(self) -> str:
        header = [
            f"[local] rebuilt: {self.entries} entries, {self.sightings} sightings, {self.files} files",
            "index.fst: refreshed" if self.fst == "refreshed" else None,
            self.fst_problem
            and f"index.fst: not refreshed, so unified-history-mcp will miss newer pages; {self.fst_problem}",
        ]
        count, first = self.damage.count, self.damage.first
        return present.answer(header, block(f"Skipped {count}", first, count - len(first)) if count else None)


@operation(tool="rebuild", read_only=False, open_world=False)
async def rebuild(ctx: "Context") -> Rebuilt:
    """Recreate the local archive's indexes. Rarely needed."""
    from pastweb.store import fst_index

    totals = await asyncio.to_thread(ctx.store.rebuild, ctx.progress)
    has_fst, problem = fst_index.exists(ctx.store.folder), None
    if has_fst:
        try:
            await asyncio.to_thread(fst_index.refresh, ctx.store.folder)
        except StoreError as error:
            problem = str(error)
    return Rebuilt(
        entries=totals.entries,
        sightings=totals.sightings,
        files=totals.files,
        damage=totals.damage,
        fst="stale" if problem else "refreshed" if has_fst else "absent",
        fst_problem=problem,
    )
