"""The folder that a site is restored into. Nothing of anyone else's in it is replaced."""

import hashlib
import os
import uuid
from pathlib import Path

import msgspec
from msgspec import Struct

from pastweb.errors import InvalidArgument, PastwebError
from pastweb.files import path_of
from pastweb.model import times
from pastweb.model.capture import Capture
from pastweb.replay.paths import RECORD
from pastweb.replay.references import Missing


class WrittenFile(Struct, frozen=True):
    url: str
    captured: str
    snapshot: str
    sha256: str
    """Of the file as it was written, by which a later run knows that nobody has changed it."""


class RestoreRecord(Struct):
    site: str
    at: str
    files: dict[str, WrittenFile] = {}
    missing: list[Missing] = []


class SiteFolder:
    """Blocking."""

    def __init__(self, name: str, site: str, at: str, archive_dir: Path) -> None:
        self.path = path_of(name, "folder")
        self._root = self.path.resolve()
        if self._root.is_relative_to(archive_dir.resolve()):
            raise InvalidArgument.of("folder", f"{self.path} is inside the local archive. Give another")
        if self._root.is_file():
            raise InvalidArgument.of("folder", f"{self.path} is a file. Give a folder")
        try:
            self._record = msgspec.json.decode((self.path / RECORD).read_bytes(), type=RestoreRecord)
        except FileNotFoundError:
            self._record = RestoreRecord(site, at)
        except (OSError, msgspec.DecodeError) as error:
            raise InvalidArgument.of(
                "folder", f"cannot use {self.path / RECORD}: {error}. Give another"
            ) from error
        if (self._record.site, self._record.at) != (site, at):
            held = f"{self._record.site} at {self._record.at or 'its latest'}"
            raise InvalidArgument.of(
                "folder", f"{self.path} holds {held}, and is never overwritten. Give another"
            )

    def write(self, name: str, content: bytes, capture: Capture) -> bool:
        """False if something else has the place.

        What an earlier run wrote of this same capture gains the links that it lacked, unless it was edited.
        """
        path, digest = self._root / name, hashlib.sha256(content).hexdigest()
        if path.is_symlink() or not Path(os.path.realpath(path)).is_relative_to(self._root):
            return False
        if any(map(os.path.isfile, path.parents)) or path.is_dir():
            return False
        found = hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else None
        ours = self._record.files.get(name)
        is_ours = ours and (ours.snapshot, ours.sha256) == (capture.snapshot, found)
        if found not in (None, digest) and not is_ours:
            return False
        if found != digest:
            _put(path, content)
        self._record.files[name] = WrittenFile(capture.url, times.iso(capture.time), capture.snapshot, digest)
        return True

    def record(self, missing: list[Missing]) -> None:
        self._record.missing = missing
        _put(self._root / RECORD, msgspec.json.format(msgspec.json.encode(self._record)))


def _put(path: Path, content: bytes) -> None:
    """Whole or not at all."""
    draft = path.with_name(f".pastweb-{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise PastwebError(f"could not write {path}: {error.strerror}. The same command resumes") from error
