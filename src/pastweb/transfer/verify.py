"""Verifying: each record, line and file against its hash, and then against each other."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from msgspec import Struct, field

from pastweb.config import Config, StampSettings
from pastweb.errors import InvalidArgument, NothingToRead
from pastweb.files import shown_name
from pastweb.model import times
from pastweb.progress import Progress
from pastweb.store import records
from pastweb.store.catalogue import text_key
from pastweb.store.faults import FileFault, FileFaults
from pastweb.store.follower import regular_files
from pastweb.store.records import Sighting
from pastweb.store.store import Store
from pastweb.transfer import file_captures, sources, stamp
from pastweb.transfer.exporting import hashed_file
from pastweb.transfer.report_page import RECORDS, SUMS
from pastweb.transfer.sources import Line
from pastweb.transfer.stamp import Stamp
from pastweb.warc import reader, wacz, writer
from pastweb.warc.reader import RawRecord
from pastweb.warc.stream import Damaged

_NEW_COPY = "get this export again from whoever made it; `pastweb import` takes what is sound"
_RESTORE = (
    "restore this file from a backup, or import a copy; `pastweb forget --damaged` drops what is damaged"
)
_SUM_LINE = re.compile(r"([0-9a-f]{64}) [ *](.+)")
_DESKTOP_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


class _Position(NamedTuple):
    file: str
    place: str
    id: str


class Checked(Struct):
    files: int = 0
    records: int = 0
    entries: int = 0
    unhashed: int = 0
    flaws: FileFaults = field(default_factory=FileFaults)
    stamps: list[Stamp] = []
    unconfirmed: list[FileFault] = []


def verify(store: Store, name: str, config: Config, progress: Progress) -> Checked:
    """What the name leads to, or else the local archive."""
    max_bytes = config.max_bytes
    if name and (path := sources.existing(name, "path")).resolve() != store.folder.resolve():
        try:
            checked = Verifier(max_bytes, progress).check(path)
            _check_stamps(hashed_file(path), config.stamp, checked)
        except OSError as error:
            raise InvalidArgument.of(
                "path", f"cannot read {error.filename or path}: {error.strerror}"
            ) from error
        has_hashes = checked.unhashed < checked.records + checked.entries or checked.files > 1
        if not (has_hashes or checked.flaws.count or checked.stamps or checked.unconfirmed):
            raise NothingToRead(f"{path} holds no hashes, so it cannot be verified")
        return checked
    if not store.exists():
        raise NothingToRead(f"there is no local archive at {store.folder} yet")
    return store.inspect(
        lambda: Verifier(max_bytes, progress).check_archive(store.folder), lambda found: found.flaws.count
    )


def _check_stamps(file: Path, settings: StampSettings, checked: Checked) -> None:
    if not (file.is_file() and (paths := stamp.stamps_of(file))):
        return
    digest, roots = stamp.hash_of(file), stamp.Roots(settings)
    for path in paths:
        try:
            checked.stamps.append(stamp.check(path.read_bytes(), path.name, digest, roots))
        except stamp.UnknownRoot as error:
            checked.unconfirmed.append(FileFault(path.name, "", error.detail))
        except stamp.BadStamp as error:
            checked.flaws.add(FileFault(path.name, "", error.detail, _NEW_COPY))


class Verifier:
    def __init__(self, max_bytes: int, progress: Progress) -> None:
        self._checked = Checked()
        self._max_bytes, self._progress = max_bytes, progress
        self._cure, self._is_archive = _NEW_COPY, False
        self._done = self._total = 0
        self._sightings: dict[str, bytes] = {}
        self._holders: set[bytes] = set()
        self._revisits: dict[bytes, _Position] = {}
        self._texts_without_line: dict[bytes, _Position] = {}

    def check(self, path: Path) -> Checked:
        """An export of any form, or the folder of an archive."""
        if not path.is_dir():
            self._check_files(path.parent, {path.name: path.stat().st_size})
        elif (path / SUMS).exists() or (path / RECORDS).exists():
            self._check_sums(path)
            if (path / RECORDS).is_file():
                self._check_files(path, {RECORDS: (path / RECORDS).stat().st_size})
        elif regular_files(path):
            self.check_archive(path)
        else:
            raise InvalidArgument.of(
                "path", f"{path} is neither an archive nor an export: it has no {SUMS} or entries"
            )
        return self._checked

    def check_archive(self, folder: Path) -> Checked:
        self._cure, self._is_archive = _RESTORE, True
        self._check_files(folder, regular_files(folder))
        for at in self._texts_without_line.values():
            cure = f"after `pastweb forget --damaged`, import {folder / at.file} to make it from the record"
            self._checked.flaws.add(
                FileFault(at.file, at.place, f"{at.id}: its entry is damaged or missing", cure)
            )
        return self._checked

    def _flag(self, file: str, place: str, reason: str) -> None:
        self._checked.flaws.add(FileFault(shown_name(file), place, reason, self._cure))

    def _flag_missing(self, at: _Position, reason: str) -> None:
        cure = f"restore or import a copy of it; `pastweb forget {at.id}` drops the rest of it"
        self._checked.flaws.add(
            FileFault(at.file, at.place, f"{at.id}: {reason}", cure if self._is_archive else self._cure)
        )

    def _check_files(self, folder: Path, sizes: dict[str, int]) -> None:
        self._total = sum(sizes.values()) // 1000
        for name, size in sizes.items():
            self._checked.files += 1
            try:
                with (folder / name).open("rb") as file:
                    self._check_file(file, folder / name, name)
            except InvalidArgument as error:
                if not name.lower().endswith(sources.SUFFIXES):
                    raise InvalidArgument.of("path", f"cannot verify {folder / name}: {error}") from error
                if size or not self._is_archive:
                    self._flag(name, "", str(error))
            except OSError as error:
                self._flag(name, "", error.strerror or str(error))
            self._done += size
        for key, at in self._revisits.items():
            if key not in self._holders:
                self._flag_missing(at, "the record that holds its bytes is damaged or missing")

    def _check_file(self, file: IO[bytes], path: Path, name: str) -> None:
        if wacz.is_one(file.read(4)):
            for damaged in wacz.Package(file).check_hashes():
                self._flag(name, *damaged)
        for content in sources.contents(file, path, self._max_bytes):
            self._progress("verifying (kB)", (self._done + file.tell()) // 1000, self._total)
            if isinstance(content, RawRecord):
                self._checked.records += 1
                if flaw := self._check_record(file, name, content):
                    self._flag(name, *flaw)
            elif isinstance(content, Damaged):
                self._flag(name, *content)
            elif isinstance(content, Line):
                self._check_line(name, content)
            else:
                self._checked.unhashed += 1

    def _check_record(self, file: IO[bytes], name: str, record: RawRecord) -> Damaged | None:
        if isinstance(found := file_captures.ours(record), Damaged):
            return found
        if isinstance(found, Sighting):
            self._note(found, _Position(name, record.place, found.id))
        if records.FORMAT_FIELD.lower() not in record.fields:
            if (matches := reader.matches_digest(record)) is False:
                return record.damaged("the record does not match its digest")
            self._checked.unhashed += not (matches or record.member_end or record.zipped_as)
            return None
        end = None if record.zipped_as else record.member_end  # a WACZ has a hash of the whole file
        if end and writer.has_broken_seal(file, record.offset, end):
            return record.damaged("the record's compressed bytes have changed, though it still reads")
        if isinstance(found, Line):
            self._check_line(name, found)
        self._checked.unhashed += record.is_cut
        return None

    def _note(self, sighting: Sighting, at: _Position) -> None:
        payload = text_key(sighting.capture.url, sighting.sha256)
        if sighting.is_revisit:
            self._revisits.setdefault(payload, at)
        else:
            self._holders.add(payload)
        if self._is_archive and not sighting.is_part:
            self._sightings[sighting.id] = _facts(
                sighting.source, times.iso(sighting.capture.time), sighting.content_hash
            )
            self._texts_without_line.setdefault(text_key(sighting.source, sighting.content_hash), at)

    def _check_line(self, name: str, line: Line) -> None:
        entry = line.entry
        self._checked.entries += 1
        self._checked.unhashed += not entry.has_hash
        self._texts_without_line.pop(text_key(entry.source, str(entry.content_hash)), None)
        if not (self._is_archive and entry.is_ours and entry.type != "search" and not entry.imported):
            return
        at, facts = _Position(name, line.place, entry.id), self._sightings.get(entry.id)
        if not facts:
            self._flag_missing(at, "its record is damaged or missing")
        elif facts != _facts(entry.source, entry.timestamp, str(entry.content_hash)):
            self._flag_missing(at, "its source, time or hash is not that of its record")

    def _check_sums(self, folder: Path) -> None:
        listed = dict(self._sums(folder))
        for done, (name, expected) in enumerate(listed.items()):
            self._progress("verifying files", done, len(listed))
            self._checked.files += name != RECORDS
            if not (path := folder / name).is_file() or not path.resolve().is_relative_to(folder.resolve()):
                self._flag(name, "", "it is missing")
            elif stamp.hash_of(path).hex() != expected:
                self._flag(name, "", f"it does not match its hash in {SUMS}")
        known = {*listed, SUMS, *(path.name for path in stamp.stamps_of(folder / SUMS))}
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder).as_posix()
            if not path.is_dir() and name not in known and path.name not in _DESKTOP_LITTER:
                self._flag(name, "", f"it is not listed in {SUMS}")

    def _sums(self, folder: Path) -> Iterator[tuple[str, str]]:
        if not (folder / SUMS).is_file():
            self._flag(SUMS, "", "it is missing")
            return
        data = (folder / SUMS).read_bytes()
        for number, line in enumerate(data.decode(json.detect_encoding(data), "replace").splitlines(), 1):
            match = _SUM_LINE.fullmatch(line)
            is_inside = match and not match[2].startswith("/") and ".." not in match[2]
            if match and is_inside and line.isprintable():
                yield match[2], match[1]
            elif line:
                self._flag(SUMS, f"line {number}", "it is not a hash and the name of a file in this folder")


def _facts(source: str, timestamp: str, content_hash: str) -> bytes:
    return text_key(source, f"{timestamp} {content_hash}")
