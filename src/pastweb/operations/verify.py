"""Show that the local archive, or an export, is unchanged since it was written."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from pastweb.errors import InvalidArgument, NothingToRead
from pastweb.operations.declare import Result, operation
from pastweb.progress import Progress, run_in_thread
from pastweb.store.faults import FileFaults
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.transfer.verify import Verifier


class Verified(Result, frozen=True, kw_only=True):
    path: str
    files: int
    records: int
    entries: int
    unhashed: int
    """Those that other programs wrote with no hash to check them against."""
    flaws: FileFaults

    @property
    def exit_code(self) -> int:
        return int(bool(self.flaws.count))

    def text(self) -> str:
        verdict = f"DAMAGED in {self.flaws.count} place(s)" if self.flaws.count else "intact"
        header = [
            f"[verify] {verdict}: {self.path}",
            f"checked: {self.files} file(s), {self.records} record(s), {self.entries} entries",
            f"note: {self.unhashed} of them have no hash, so a change to those would not show"
            if self.unhashed
            else None,
        ]
        return present.answer(header, self.flaws.block("Damaged"))


@operation(read_only=True, open_world=False)
async def verify(
    ctx: "Context",
    path: Annotated[
        str, Meta(description="An export, or another archive's folder; else your own archive")
    ] = "",
) -> Verified:
    """Check the local archive, or an export, against its hashes. Exits 1 and names each damaged record if
    anything has changed.
    """
    audit = await run_in_thread(partial(_check, ctx, path), ctx.progress)
    return Verified(
        path=path or str(ctx.store.folder),
        files=audit.files,
        records=audit.records,
        entries=audit.entries,
        unhashed=audit.unhashed,
        flaws=audit.flaws,
    )


def _check(ctx: "Context", text: str, progress: Progress) -> "Verifier":
    from pastweb.transfer import sources
    from pastweb.transfer.verify import Verifier

    store, new_audit = ctx.store, partial(Verifier, ctx.config.max_bytes, progress)
    if text and (path := sources.existing(text, "path")).resolve() != store.folder.resolve():
        try:
            (audit := new_audit()).check(path)
        except OSError as error:
            raise InvalidArgument(f"path: cannot read {error.filename or path}: {error.strerror}") from error
        if not audit.flaws.count and audit.unhashed >= audit.records + audit.entries and audit.files < 2:
            raise NothingToRead(f"{path} holds no hashes, so it cannot be verified")
        return audit
    if not store.exists():
        raise NothingToRead(f"there is no local archive at {store.folder} yet")

    def look() -> Verifier:
        (audit := new_audit()).check_archive(store.folder)
        return audit

    return store.inspect(look, lambda audit: audit.flaws.count)
