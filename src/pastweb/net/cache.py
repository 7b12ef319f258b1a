"""Listings on disk, each with an expiry. Nothing here is the only copy of anything."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")
_SWEEP_EVERY_S = 3_600
_CLOCK_SLACK_S = 5


class ListingCache:
    """Blocking. A file that cannot be read or written is a miss, never an error."""

    def __init__(self, folder: Path, longest_lifetime_s: float) -> None:
        self._folder = folder / "listings"
        self._longest_lifetime_s = longest_lifetime_s

    def get(self, key: str, kind: type[T], lifetime_s: float) -> T | None:
        path = self._path(key)
        with suppress(OSError, msgspec.MsgspecError):
            if _age_s(path) < lifetime_s:
                return msgspec.msgpack.decode(path.read_bytes(), type=kind)
        return None

    def put(self, key: str, value: object) -> None:
        import tempfile

        with suppress(OSError):
            self._folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._folder.mkdir(0o700, exist_ok=True)
            descriptor, draft = tempfile.mkstemp(dir=self._folder)
            with os.fdopen(descriptor, "wb") as file:
                file.write(msgspec.msgpack.encode(value))
            Path(draft).replace(self._path(key))
            self._sweep()

    def clear(self, older_than_s: float = float("-inf")) -> None:
        for path in self._folder.glob("*"):
            with suppress(FileNotFoundError):
                if _age_s(path) > older_than_s:
                    path.unlink()

    def _sweep(self) -> None:
        last_sweep = self._folder.with_name("listings.swept")
        if not last_sweep.exists() or _age_s(last_sweep) > _SWEEP_EVERY_S:
            last_sweep.touch()
            self.clear(older_than_s=self._longest_lifetime_s)

    def _path(self, key: str) -> Path:
        return self._folder / hashlib.sha256(key.encode()).hexdigest()


def _age_s(path: Path) -> float:
    """A file dated in the future was written before the clock was set back, so it may be of any age."""
    age_s = time.time() - path.stat().st_mtime
    return max(age_s, 0) if age_s > -_CLOCK_SLACK_S else float("inf")
