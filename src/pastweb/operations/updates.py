"""What a call has to tell before it ends, for servers, whose calls share one context."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import ContextVar, copy_context
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context

T = TypeVar("T")
Kind = Literal["progress", "found"]

_STEP_INTERVAL_S = 0.2
_tell: ContextVar[Callable[[Kind, str], None]] = ContextVar("tell", default=lambda kind, text: None)


async def with_updates(
    ctx: "Context", work: Coroutine[Any, Any, T], send: Callable[[Kind, str], Awaitable[None]]
) -> T:
    """Sends each finding, and a few steps a second, in order and all before the work's result is given."""
    loop = asyncio.get_running_loop()
    updates: asyncio.Queue[tuple[Kind, str] | None] = asyncio.Queue()
    next_step_at = 0.0

    def tell(kind: Kind, text: str) -> None:
        nonlocal next_step_at
        if kind == "progress":
            if time.monotonic() < next_step_at:
                return
            next_step_at = time.monotonic() + _STEP_INTERVAL_S
        if not working.done():
            loop.call_soon_threadsafe(updates.put_nowait, (kind, present.one_line(text)))

    ctx.progress, ctx.found = _progress, _found
    variables = copy_context()
    variables.run(_tell.set, tell)
    working = asyncio.create_task(work, context=variables)
    working.add_done_callback(lambda _: updates.put_nowait(None))
    try:
        while update := await updates.get():
            await send(*update)
    finally:
        working.cancel()
    return working.result()


def _progress(label: str, done: int, total: int | None) -> None:
    _tell.get()("progress", f"{label}: {done:,}" + (f" of {total:,}" if total else ""))


def _found(text: str) -> None:
    _tell.get()("found", text)
