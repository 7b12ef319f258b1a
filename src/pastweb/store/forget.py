"""Forgetting: all of the target goes or none of it, and then nothing at all is touched."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path

from pastweb.config import VIEWS
from pastweb.errors import StoreError
from pastweb.model.target import Target
from pastweb.net.cache import ListingCache
from pastweb.progress import Progress, run_in_thread
from pastweb.store import swap
from pastweb.store.forget_plan import ForgetPlan, ForgetScope
from pastweb.store.store import Store


def plan(store: Store, scope: ForgetScope, progress: Progress) -> ForgetPlan:
    look = partial(ForgetPlan, store.folder, scope, progress)
    return store.inspect(look, lambda plan: plan.unread.count) if store.exists() else look()


async def delete(store: Store, cache_dir: Path, scope: ForgetScope, progress: Progress) -> ForgetPlan:
    """If it is cancelled, nothing was forgotten. Once it is too late for that, it finishes and returns."""
    decision = threading.Lock()  # taken by whichever comes first: the cancellation or the first deletion

    def go_ahead() -> None:
        if not decision.acquire(blocking=False):
            raise asyncio.CancelledError

    job = asyncio.ensure_future(
        run_in_thread(partial(delete_now, store, cache_dir, scope, go_ahead), progress)
    )
    try:
        return await asyncio.shield(job)
    except asyncio.CancelledError:
        if decision.acquire(blocking=False):
            job.cancel()
            raise
        return await job


def delete_now(
    store: Store, cache_dir: Path, scope: ForgetScope, go_ahead: Callable[[], None], progress: Progress
) -> ForgetPlan:
    """Blocking. `go_ahead` is called before anything is touched, and may raise."""
    is_decided = False

    def discard_copies() -> None:
        """They go first, so that a kill cannot leave a copy of what has gone."""
        nonlocal is_decided
        go_ahead()
        _clear(cache_dir)
        for path in found.watch_files:
            path.unlink(missing_ok=True)
        store.discard_derived()
        is_decided = True

    try:
        with store.alone() if store.exists() else nullcontext():
            if (found := ForgetPlan(store.folder, scope, progress)).edits:
                swap.apply(store.folder, found.edits, discard_copies)
            elif found.watch_files:
                discard_copies()
    except StoreError as error:
        outcome = "forgetting is unfinished; run it again" if is_decided else "nothing was forgotten"
        raise StoreError(f"{outcome}: {error}") from error
    target = None if is_decided else scope.target
    if target and any(_mentions(path, target) for path in cache_dir.glob("*/*")):
        go_ahead()
        _clear(cache_dir)
    return found


def _mentions(path: Path, target: Target) -> bool:
    """A page may have been listed although it was never kept."""
    address = target.url.partition("://")[2].removeprefix("www.").rstrip("/")
    with suppress(OSError):
        return address.encode() in path.read_bytes()
    return False


def _clear(cache_dir: Path) -> None:
    """Its files are named by hash, so none can be singled out."""
    try:
        ListingCache(cache_dir, 0).clear()
        for path in (cache_dir / VIEWS).glob("*"):
            path.unlink(missing_ok=True)
    except OSError as error:
        raise StoreError(f"cannot delete {error.filename}: {error.strerror}") from error
