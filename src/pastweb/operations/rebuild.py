"""Make everything that is derived from the local archive's files again."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pastweb.model.entry import Damage
from pastweb.operations.declare import Result, operation
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context

_FST_TIMEOUT_S = 600

FstState = Literal["absent", "refreshed", "stale"]


class Rebuilt(Result, frozen=True, kw_only=True):
    entries: int
    sightings: int
    files: int
    damage: Damage
    fst: FstState
    """The state of `index.fst`, which unified-history-mcp trusts where there is one."""
    fst_problem: str | None

    def text(self) -> str:
        header = [
            f"[local] rebuilt: {self.entries} entries, {self.sightings} sightings, {self.files} files",
            "index.fst: refreshed" if self.fst == "refreshed" else None,
            self.fst_problem
            and f"index.fst: not refreshed, so unified-history-mcp will miss newer pages; {self.fst_problem}",
        ]
        if not self.damage.count:
            return present.answer(header)
        skipped = [f"  {present.one_line(str(one))}" for one in self.damage.first]
        if unnamed := self.damage.count - len(skipped):
            skipped.append(f"  and {unnamed} more")
        return present.answer(header, "\n".join([f"Skipped {self.damage.count}:", *skipped]))


@operation(tool="rebuild", read_only=False, open_world=False)
async def rebuild(ctx: "Context") -> Rebuilt:
    """Recreate the local archive's indexes. Rarely needed."""
    totals = await asyncio.to_thread(ctx.store.rebuild, ctx.progress)
    fst, problem = await asyncio.to_thread(_refresh_fst, ctx.store.folder)
    return Rebuilt(
        entries=totals.entries,
        sightings=totals.sightings,
        files=totals.files,
        damage=totals.damage,
        fst=fst,
        fst_problem=problem,
    )


def _refresh_fst(folder: Path) -> tuple[FstState, str | None]:
    import shutil
    import subprocess

    if not (folder / "index.fst").exists():
        return "absent", None
    if not (program := shutil.which("fst-indexer")):
        return "stale", "fst-indexer is not on PATH"
    where = str(folder.absolute())
    options = ["--dir", where, "--pattern", "*.jsonl", "--extractor", "jsonl", "--output", where]
    command = [program, "build", *options]
    try:
        ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_FST_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        return "stale", f"fst-indexer did not finish in {_FST_TIMEOUT_S} s"
    except OSError as error:
        return "stale", f"fst-indexer could not start: {error.strerror}"
    if ran.returncode:
        said = present.shorten(ran.stderr.decode(errors="replace").strip(), 200)
        return "stale", f"fst-indexer exited with {ran.returncode}: {present.quoted(said)}"
    return "refreshed", None
