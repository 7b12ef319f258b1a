"""Delete what should not be held, so that no byte of it is left in our files."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from pastweb.errors import InvalidArgument, StoreError
from pastweb.model import times
from pastweb.model.entry import is_entry_id
from pastweb.model.target import is_bare_domain, parse_target
from pastweb.operations.declare import Result, operation
from pastweb.progress import Progress, run_in_thread
from pastweb.store.faults import FileFaults, ForgottenEntry
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.store.forget import ForgetPlan, ForgetScope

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
    unread: FileFaults
    """Those that stay, and might hold some of it."""
    notes: tuple[str, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.captures or self.parts or self.hops or self.damaged)

    def text(self) -> str:
        others = {
            "part(s) of browsed pages": self.parts,
            "redirect hop(s)": self.hops,
            "damaged record(s)": self.damaged,
        }
        counts = "".join(f", {count} {name}" for name, count in others.items() if count)
        subject = f" for {present.quoted(self.target)}" if self.target else ""
        summary = f"{'forgot' if self.is_done else 'would forget'} {len(self.captures)} capture(s){counts}"
        header = [f"[local] {'nothing to forget' if self.is_empty else summary}{subject}"]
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
    from pastweb.store.forget import ForgetScope

    if not target and not damaged:
        raise InvalidArgument("target: is required. URL, example.com/docs/*, *.example.com or entry id")
    if is_entry_id(target):
        subject = ForgetScope(id=target, damage=damaged)
    else:
        subject = ForgetScope(parse_target(target) if target else None, damage=damaged)
    plan = await run_in_thread(partial(_delete if yes else _look, ctx, subject), ctx.progress)
    notes = []
    if subject.target and is_bare_domain(target):
        notes.append(f"a bare domain covers its home page; *.{target} covers the whole site")
    if subject.target and not (plan and plan.doomed) and (snapshot := ctx.registry.recognise(target)):
        page = snapshot.url or "the page's own URL"
        notes.append(f"this is a snapshot URL; to forget what was read from it, give {page} or an entry id")
    if not plan:
        return Forgotten(target=target, is_done=yes, unread=FileFaults(), notes=tuple(notes))
    if plan.heirs:
        heirs = ", ".join(plan.heirs[:_SHOWN])
        notes.append(f"the same bytes stay, since they were kept from another address too: {heirs}")
    if plan.unread.count:
        notes.append(
            "what cannot be read might hold some of it; `pastweb forget --damaged` drops what is damaged"
        )
    if (ctx.store.folder / "index.fst").exists():
        notes.append(
            "index.fst is another program's, and keeps its words until `pastweb rebuild` refreshes it"
        )
    return Forgotten(
        target=target,
        is_done=yes,
        captures=tuple(sorted(plan.doomed.values(), key=lambda one: (one.time, one.id))),
        parts=plan.parts,
        hops=plan.hops,
        damaged=plan.damaged,
        unread=plan.unread,
        notes=tuple(notes),
    )


def _look(ctx: "Context", subject: "ForgetScope", progress: Progress) -> "ForgetPlan | None":
    from pastweb.store.forget import ForgetPlan

    if not ctx.store.exists():
        return None
    return ctx.store.inspect(
        partial(ForgetPlan, ctx.store.folder, subject, progress), lambda plan: plan.unread.count
    )


def _delete(ctx: "Context", subject: "ForgetScope", progress: Progress) -> "ForgetPlan | None":
    """What is derived goes first, so that a kill cannot leave a copy of what has gone."""
    from pastweb.net.cache import ListingCache
    from pastweb.store import swap
    from pastweb.store.forget import ForgetPlan

    try:
        # Its files are named by hash, so none can be singled out.
        ListingCache(ctx.config.cache_dir, 0).clear()
    except OSError as error:
        raise StoreError(
            f"nothing was forgotten: cannot delete {error.filename}: {error.strerror}"
        ) from error
    if not ctx.store.exists():
        return None
    with ctx.store.rewriting():
        plan = ForgetPlan(ctx.store.folder, subject, progress)
        swap.apply(ctx.store.folder, plan.edits)
    return plan
