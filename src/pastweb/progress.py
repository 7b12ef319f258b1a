"""How long work reports its progress, and is stopped."""

import asyncio
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
Progress = Callable[[str, int, int | None], None]
"""Told what is being done, how much of it is done, and of how much. It may be called from any thread."""


def no_progress(label: str, done: int, total: int | None) -> None:
    pass


async def run_in_thread(work: Callable[[Progress], T], progress: Progress) -> T:
    """A thread cannot be cancelled, so the work stops when it next reports its progress."""
    is_over = threading.Event()

    def report(label: str, done: int, total: int | None) -> None:
        if is_over.is_set():
            raise asyncio.CancelledError
        progress(label, done, total)

    try:
        return await asyncio.to_thread(work, report)
    finally:
        is_over.set()
