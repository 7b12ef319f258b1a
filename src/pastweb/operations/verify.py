"""Show that the local archive, or an export, is unchanged since it was written."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta
from msgspec.structs import asdict

from pastweb.operations.declare import operation
from pastweb.operations.result import Result
from pastweb.progress import run_in_thread
from pastweb.store.faults import FileFault, FileFaults
from pastweb.text import present
from pastweb.transfer.stamp import Stamp

if TYPE_CHECKING:
    from pastweb.context import Context


class Verified(Result, frozen=True, kw_only=True):
    path: str
    files: int
    records: int  # type: ignore[assignment]
    entries: int
    unhashed: int
    """Those that other programs wrote with no hash to check them against."""
    flaws: FileFaults
    stamps: list[Stamp]
    unconfirmed: list[FileFault]
    """Timestamps under a root that is not trusted here, which anyone could have made."""

    @property
    def exit_code(self) -> int:
        return int(bool(self.flaws.count or self.unconfirmed))

    def text(self) -> str:
        verdict = "the hashes match, but a timestamp is NOT CONFIRMED" if self.unconfirmed else "intact"
        verdict = f"DAMAGED in {self.flaws.count} place(s)" if self.flaws.count else verdict
        header = [
            f"[verify] {verdict}: {self.path}",
            f"checked: {self.files} file(s), {self.records} record(s), {self.entries} entries",
            f"note: {self.unhashed} of them have no hash, so a change to those would not show"
            if self.unhashed
            else None,
            *(() if self.flaws.count else map(str, self.stamps)),
            *(f"not confirmed: {fault}" for fault in self.unconfirmed),
        ]
        return present.answer(header, self.flaws.block("Damaged"))


@operation(read_only=True, open_world=False)
async def verify(
    ctx: "Context",
    path: Annotated[
        str, Meta(description="An export, or another archive's folder; else your own archive")
    ] = "",
) -> Verified:
    """Check the local archive, or an export, against its hashes and timestamps. Exits 1 and names each
    damaged record if anything has changed.
    """
    from pastweb.transfer.verify import verify

    checked = await run_in_thread(partial(verify, ctx.store, path, ctx.config), ctx.progress)
    return Verified(path=path or str(ctx.store.folder), **asdict(checked))
