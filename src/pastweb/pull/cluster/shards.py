"""Shards: each a folder with the bytes of one batch as WARC, and its text as Parquet."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pastweb.errors import StoreError
from pastweb.pull.cluster.location import Location
from pastweb.transfer.database import database

MARKER = "_pastweb_shards"
RECORDS, TABLE = "records.warc.gz", "pages.parquet"
_DRAFTS = ".drafts"
ACCOUNT = "import.json"
_PREFIX = "shard-"


class Spot(NamedTuple):
    """Where a record is."""

    shard: str
    offset: int
    length: int


def shard_name(identities: Iterable[bytes]) -> str:
    """The same work has the same name, whoever does it and however often."""
    return _PREFIX + hashlib.sha256(b"".join(sorted(identities))).hexdigest()[:24]


class ShardFolder:
    """Blocking. A shard exists once its table does."""

    def __init__(self, place: Location) -> None:
        self.place = place

    def _path(self, *names: str) -> str:
        return "/".join([self.place.path.rstrip("/"), *names])

    def prepare(self) -> None:
        with self.place.reporting("write to"):
            self.place.files.makedirs(self.place.path, exist_ok=True)
            self.place.files.pipe_file(self._path(MARKER), b"")

    def check_shared(self) -> None:
        """On a worker, a path may name a disk of its own, where nobody would find the shards."""
        with self.place.reporting("read"):
            if not self.place.files.exists(self._path(MARKER)):
                raise StoreError(
                    f"out: a worker cannot see {self.place.shown}; give a shared folder or a URL"
                )

    def names(self, *, imported: bool) -> list[str]:
        with self.place.reporting("read"):
            self.place.files.invalidate_cache()
            paths = self.place.files.find(self.place.path, maxdepth=2)
        found = {tuple(path.rsplit("/", 2)[-2:]) for path in paths}
        shards = (pair[0] for pair in found if pair[-1] == TABLE and pair[0].startswith(_PREFIX))
        return sorted(name for name in shards if ((name, ACCOUNT) in found) == imported)

    def has(self, name: str) -> bool:
        with self.place.reporting("read"):
            self.place.files.invalidate_cache()
            return bool(self.place.files.exists(self._path(name, TABLE)))

    def select(self, names: Iterable[str], columns: str) -> Iterator[tuple[str, list[Any]]]:
        """Some columns of each shard's table."""
        files = self.place.files
        with database(threads=1) as connection:
            if not self.place.is_local:
                connection.register_filesystem(files)
            for name in names:
                path = self._path(name, TABLE)
                with self.place.reporting(f"read {name} in"):
                    address = path if self.place.is_local else files.unstrip_protocol(path)
                    query = f"SELECT {columns} FROM read_parquet(?, hive_partitioning = false)"
                    rows = connection.execute(query, [address]).fetchall()
                yield name, rows

    def account_of(self, name: str) -> bytes:
        with self.place.reporting("read"):
            return bytes(self.place.files.cat_file(self._path(name, ACCOUNT)))

    def record_at(self, spot: Spot) -> bytes:
        with self.place.reporting("read"):
            path = self._path(spot.shard, RECORDS)
            return bytes(self.place.files.cat_file(path, start=spot.offset, end=spot.offset + spot.length))

    def publish(self, name: str, folder: Path) -> None:
        """On a disk the whole folder appears in one step; elsewhere the table comes last."""
        files, draft = self.place.files, self._path(_DRAFTS, f"{name}.{os.urandom(4).hex()}")
        parts = [part for part in (RECORDS, ACCOUNT, TABLE) if (folder / part).exists()]
        with self.place.reporting("write to"):
            files.makedirs(draft, exist_ok=True)
            for file in parts:
                files.put_file(str(folder / file), f"{draft}/{file}")
            if self.place.is_local:
                self._rename(Path(draft), name)
            elif not self.has(name):
                files.makedirs(self._path(name), exist_ok=True)
                for file in parts:
                    files.mv(f"{draft}/{file}", self._path(name, file))

    def _rename(self, draft: Path, name: str) -> None:
        for path in draft.iterdir():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        try:
            draft.rename(self._path(name))
        except OSError:
            if not self.has(name):  # else a worker that was thought lost has finished first
                raise

    def tidy(self) -> None:
        """Remove what lost workers left of shards that are now whole. Other drafts may be another run's."""
        files = self.place.files
        with self.place.reporting("write to"), suppress(OSError):
            files.invalidate_cache()
            for draft in files.ls(self._path(_DRAFTS), detail=False):
                if self.has(draft.rpartition("/")[2].partition(".")[0]):
                    files.rm(draft, recursive=True)
            if self.place.is_local:
                files.rmdir(self._path(_DRAFTS))
