"""Hand what is in the local archive to someone else."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from pastweb.errors import InvalidArgument, NothingToRead
from pastweb.model import times, urls
from pastweb.model.entry import Damage, is_entry_id
from pastweb.model.target import Target, parse_target
from pastweb.operations.arguments import From, To
from pastweb.operations.declare import Result, operation
from pastweb.progress import Progress, run_in_thread
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.store.documents import StoredCapture
    from pastweb.store.lookups import Selection


class Exported(Result, frozen=True, kw_only=True):
    out: str
    form: str
    captures: int
    parts: int
    """Scripts, images and screenshots of browsed pages."""
    bytes: int
    has_bytes: bool
    """False for a form that holds only the text."""
    damage: Damage

    def text(self) -> str:
        parts = f" and {self.parts} part(s)" if self.parts else ""
        notes = [] if self.has_bytes else ["this form holds the text alone, not the bytes as served"]
        summary = f"[local] exported {self.captures} capture(s){parts} to {self.out}"
        return present.answer(
            [
                f"{summary}; form={self.form}; {self.bytes:,} bytes",
                *present.note_lines(notes + self.damage.notes()),
            ]
        )


@operation(read_only=False, open_world=False)
async def export(
    ctx: "Context",
    out: Annotated[str, Meta(description="A new .wacz, .warc.gz, .jsonl or .parquet file, or folder")],
    ids: Annotated[Sequence[str], Meta(description="Only these entry ids")] = (),
    *,
    site: Annotated[str, Meta(description="Only this domain or URL folder")] = "",
    from_: From = "",
    to: To = "",
    query: Annotated[str, Meta(max_length=2_000, description="Only texts that this search finds")] = "",
) -> Exported:
    """Write captures from the local archive to a file or folder. The form follows the name. A folder holds
    the original files, their hashes and a report.
    """
    from pastweb.store.lookups import Selection

    if wrong := next((id for id in ids if not is_entry_id(id)), None):
        raise InvalidArgument.expected("ids", "entry ids such as e-5c1f09a27be43f1c", wrong)
    selection = Selection(
        tuple(ids), _parse_site(site) if site else None, times.parse_window(from_, to), query
    )
    return await run_in_thread(partial(_export, ctx, selection, out), ctx.progress)


def _parse_site(site: str) -> Target:
    target = parse_target(site, "site")
    if target.scope != "exact":
        return target
    if target.url == f"{urls.origin(target.url)}/":
        return Target(target.url, "domain")
    return target if "?" in target.url else Target(f"{target.url.rstrip('/')}/", "prefix")


def _export(ctx: "Context", selection: "Selection", name: str, progress: Progress) -> Exported:
    from pastweb.transfer import exporting, sources

    out = sources.path_of(name, "out")
    form = exporting.form_of(out)
    exporting.check_place(out, ctx.store.folder)
    if unknown := next((id for id in selection.ids if not ctx.store.holds(id)), None):
        raise NothingToRead(f"nothing was exported: {unknown} is not in the local archive")
    ids, damage = ctx.store.select(selection, progress)
    if not ids:
        raise NothingToRead(
            "; ".join(["nothing was exported: no capture in the local archive matches", *damage.notes()])
        )
    captures = 0

    def counted() -> Iterator["StoredCapture"]:
        nonlocal captures
        for exhibit in exporting.exhibits(ctx.store, ids, progress):
            captures += bool(exhibit.entry)
            yield exhibit

    size = exporting.write(form, counted(), out)
    return Exported(
        out=str(out),
        form=form.name,
        captures=captures,
        parts=len(ids) - captures if form.has_bytes else 0,
        bytes=size,
        has_bytes=form.has_bytes,
        damage=damage,
    )
