"""Delete what should not be held, so that no byte of it is left in our files."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from pastweb.errors import InvalidArgument
from pastweb.model import times
from pastweb.model.entry import ForgottenEntry, is_entry_id
from pastweb.model.target import is_bare_domain, parse_target
from pastweb.operations.declare import operation
from pastweb.operations.result import Result
from pastweb.progress import run_in_thread
from pastweb.store.faults import FileFaults
from pastweb.text import present
from pastweb.text.counting import first_few

if TYPE_CHECKING:
    from pastweb.context import Context

_SHOWN = 20


class Forgotten(Result, frozen=True, kw_only=True):
    target: str
    is_done: bool
    """False where it only shows what would go."""
    captures: tuple[ForgottenEntry, ...] = ()
    parts: int = 0
    """Scripts, images and screenshots of browsed pages."""
    hops: int = 0
    """Captures that stay, without this address among their redirects."""
    damaged: int = 0
    """Lines and records that go although they cannot be read."""
    watches: int = 0
    """Records of what `watch` has told."""
    unread: FileFaults
    """Those that stay, and might hold some of it."""
    notes: tuple[str, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.captures or self.parts or self.hops or self.damaged or self.watches)

    def text(self) -> str:
        others = {
            "part(s) of browsed pages": self.parts,
            "redirect hop(s)": self.hops,
            "damaged record(s)": self.damaged,
            "record(s) of watch": self.watches,
        }
        counts = "".join(f", {count} {name}" for name, count in others.items() if count)
        named = f" for {present.quoted(self.target)}" if self.target else ""
        summary = f"{'forgot' if self.is_done else 'would forget'} {len(self.captures)} capture(s){counts}"
        header = [f"[local] {'nothing to forget' if self.is_empty else summary}{named}"]
        for number, one in enumerate(self.captures[:_SHOWN], 1):
            header.append(
                f"{number}. {times.iso(one.time)} [{one.type}] {one.id} {present.shorten(one.source, 200)}"
            )
        if len(self.captures) > _SHOWN:
            header.append(f"and {len(self.captures) - _SHOWN} more; --json lists them all")
        return present.answer(
            [*header, *present.note_lines(self.notes)], self.unread.block("Unreadable, and left")
        )


@operation(read_only=False, open_world=False)
async def forget(
    ctx: "Context",
    target: Annotated[str, Meta(description="URL, example.com/docs/*, *.example.com or entry id")] = "",
    *,
    damaged: Annotated[bool, Meta(description="Drop unreadable or altered lines and records")] = False,
    yes: Annotated[bool, Meta(description="Delete without asking")] = False,
) -> Forgotten:
    """Delete a page, a site or an entry from the local archive, for good. It first shows what would go, and
    deletes only once you say yes.
    """
    from pastweb.store import fst_index
    from pastweb.store.forget import delete, plan
    from pastweb.store.forget_plan import ForgetScope

    if not target and not damaged:
        raise InvalidArgument.of("target", "is required. URL, example.com/docs/*, *.example.com or entry id")
    if is_entry_id(target):
        scope = ForgetScope(id=target, damage=damaged)
    else:
        scope = ForgetScope(parse_target(target) if target else None, damage=damaged)
    if yes:
        found = await delete(ctx.store, ctx.config.cache_dir, scope, ctx.progress)
    else:
        found = await run_in_thread(partial(plan, ctx.store, scope), ctx.progress)
    notes = []
    if scope.target and is_bare_domain(target):
        notes.append(f"a bare domain covers its home page; *.{target} covers the whole site")
    if scope.target and not found.captures and (snapshot := ctx.registry.recognise(target)):
        page = snapshot.url or "the page's own URL"
        notes.append(f"this is a snapshot URL; to forget what was read from it, give {page} or an entry id")
    if found.elsewhere:
        others = [f"{present.quoted(source)} ({id})" for source, id in found.elsewhere.items()]
        notes.append(f"the same text or bytes stay, as they were also kept from {first_few(others, _SHOWN)}")
    if found.unread.count:
        notes.append(
            "what cannot be read might hold some of it; `pastweb forget --damaged` drops what is damaged"
        )
    if found.edits and fst_index.exists(ctx.store.folder):
        notes.append(
            "index.fst is another program's, and keeps its words until `pastweb rebuild` refreshes it"
        )
    return Forgotten(
        target=target,
        is_done=yes,
        captures=tuple(sorted(found.captures.values(), key=lambda one: (one.time, one.id))),
        parts=found.parts,
        hops=found.hops,
        damaged=found.damaged,
        watches=len(found.watch_files),
        unread=found.unread,
        notes=tuple(notes),
    )
