"""The plan for forgetting: which records and lines must go, and how each file changes.

The files themselves are read, since the catalogue knows neither redirect hops nor superseded records.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from pastweb.files import shown_name
from pastweb.model import urls
from pastweb.model.capture import Capture
from pastweb.model.document import BYTES_FROM, REDIRECT_STATUSES, Neighbours
from pastweb.model.entry import ForgottenEntry
from pastweb.model.target import Target
from pastweb.progress import Progress
from pastweb.store import documents, entries, records, watch_files
from pastweb.store.catalogue import NO_TEXT, Outdated, text_key
from pastweb.store.entries import Entry
from pastweb.store.faults import FileFault, FileFaults
from pastweb.store.follower import regular_files
from pastweb.store.records import Record, Sighting
from pastweb.store.swap import FileRewrite
from pastweb.warc import reader
from pastweb.warc.stream import salvage

FORGOTTEN_URL = "https://forgotten.invalid/"

_SALVAGE_BYTES = 1 << 15
_IN_A_LINE = re.compile(rb'"(?:source|url|id)": ?"([^"]+)"')


class ForgetScope(NamedTuple):
    """What is to be forgotten."""

    target: Target | None = None
    id: str | None = None
    damage: bool = False

    def covers(self, url: str) -> bool:
        if not self.target:
            return url == self.id
        return self.target.holds(re.sub(r"^urn:\w+:", "", url))


class _Item(Struct, gc=False):
    """A record or a line."""

    file: str
    start: int
    end: int
    id: str
    text: bytes | None
    """The key of its entry; None for a part."""
    is_forgotten: bool
    page: str | None = None
    payload: bytes | None = None
    """The key that a record shares with its revisits; None for a line."""
    is_revisit: bool = False
    has_hop: bool = False
    names_forgotten: bool = False
    """It is a repeat, whose bytes were requested from a snapshot that goes."""
    sameness: tuple[int, ...] = ()
    """Hashes of its bytes and of its text. Another address may have given either."""
    version: tuple[bytes, ...] = ()
    """Keys that it shares with what another release made of the same text."""


class ForgetPlan:
    def __init__(self, folder: Path, scope: ForgetScope, progress: Progress) -> None:
        self.captures: dict[str, ForgottenEntry] = {}
        self.parts = self.hops = self.damaged = 0
        self.elsewhere: dict[str, str] = {}
        """The other addresses that hold the same bytes or text, and an id of each."""
        self.unread = FileFaults()
        self.edits: dict[str, list[FileRewrite]] = defaultdict(list)
        self._folder, self._scope = folder, scope
        self._items: list[_Item] = []
        self._has_remains: set[str] = set()
        self._sizes = regular_files(folder) if folder.exists() else {}
        done, total = 0, sum(self._sizes.values()) // 1000
        for name, size in self._sizes.items():
            for offset in self._scan(name, size):
                progress("looking (kB)", (done + offset) // 1000, total)
            done += size
        self._spread()
        self._edit()
        self.watch_files = watch_files.naming(folder, scope.covers, self.captures)

    def _scan(self, name: str, size: int) -> Iterator[int]:
        scan = entries.scan if name.endswith(entries.SUFFIX) else records.scan
        with (self._folder / name).open("rb") as file, (self._folder / name).open("rb") as second:
            for start, length, found in scan(file):
                end = start + length if length else size
                if isinstance(found, Sighting) and not (
                    self._scope.damage and records.is_altered(second, start, end)
                ):
                    self._items.append(self._record_item(name, start, end, found))
                elif isinstance(found, Entry) and not (self._scope.damage and found.is_altered):
                    self._items.append(self._line_item(name, start, end, found))
                else:
                    self._unreadable(
                        second, name, FileRewrite(start, end), found if isinstance(found, str) else "altered"
                    )
                yield end

    def _record_item(self, name: str, start: int, end: int, sighting: Sighting) -> _Item:
        covers, capture = self._scope.covers, sighting.capture
        text = None if sighting.is_part else text_key(sighting.source, sighting.content_hash)
        is_forgotten = any(
            map(covers, {sighting.source, capture.url} if self._scope.target else [sighting.id])
        )
        item = _Item(name, start, end, sighting.id, text, is_forgotten, sighting.page)
        item.payload = text_key(capture.url, f"{sighting.sha256}{sighting.is_part}")
        item.is_revisit = sighting.is_revisit
        if item.text:
            body, content = sighting.sha256, sighting.content_hash
            item.sameness = tuple(hash(one) for one in (body, content) if one != NO_TEXT)
            keys = (body, sighting.same_as) if content != NO_TEXT else (body,)
            item.version = tuple(text_key(sighting.source, key) for key in keys if key)
        item.has_hop = self._without_hops(sighting) != sighting
        if sighting.is_part and capture.status in REDIRECT_STATUSES:
            item.is_forgotten |= covers(documents.as_kept(self._record(item), 0).redirect_target or "")
        return item

    def _line_item(self, name: str, start: int, end: int, entry: Entry) -> _Item:
        content_hash = entries.hash_content(entry.content)
        id = entry.sighting_id(content_hash)
        names = [entry.page_url, entry.page_url and entry.url] if self._scope.target else [id]
        is_forgotten = any(isinstance(one, str) and self._scope.covers(one) for one in names)
        item = _Item(
            name, start, end, id, text_key(entry.source, content_hash), is_forgotten, entry.loaded_for
        )
        item.sameness = (hash(content_hash),) if entry.content else ()
        return item

    def _unreadable(self, file: BinaryIO, name: str, span: FileRewrite, reason: str) -> None:
        """It goes if what is left of it names the target, and is reported if nothing can be told."""
        file.seek(span.start)
        if name.endswith(entries.SUFFIX):
            found = _IN_A_LINE.findall(file.read(span.end - span.start))
            names = [one.decode(errors="replace") for one in found]
        else:
            head = salvage(file.read(min(span.end - span.start, _SALVAGE_BYTES))).partition(b"\r\n\r\n")[0]
            names = [reader.url_in(reader.fields_in(head))]
            names += [one.decode(errors="replace") for one in _IN_A_LINE.findall(head)]
        is_damage = reason not in (records.FOREIGN, records.NEWER)
        if (is_damage and self._scope.damage) or any(map(self._scope.covers, names)):
            self.edits[name].append(span)
            self.damaged += 1
            return
        self._has_remains.add(name)
        self.unread.add(FileFault(shown_name(name), f"byte {span.start}", reason))

    def _spread(self) -> None:
        """An id stands for its whole entry, and a page takes along what was loaded for it."""
        ids = {item.id for item in self._items if item.is_forgotten}
        keys: set[bytes | None] = set()
        while self._scope.id:
            known = len(keys)
            for item in self._items:
                if item.text and (item.id in ids or not keys.isdisjoint((item.text, *item.version))):
                    ids.add(item.id)
                    keys.update((item.text, *item.version))
            if len(keys) == known:
                break
        if self._scope.id:
            ids.add(self._scope.id)
        ids |= {item.id for item in self._items if item.page in ids}
        for item in self._items:
            item.is_forgotten = item.id in ids

    def _edit(self) -> None:
        staying = [item for item in self._items if not item.is_forgotten]
        going = [item for item in self._items if item.is_forgotten]
        lined = {item.text for item in staying if not item.payload}
        writers = {item.text: item for item in reversed(staying) if item.payload and item.text not in lined}
        for item in going:
            self.edits[item.file].append(FileRewrite(item.start, item.end, self._what_remains(item, writers)))
        self.parts = len({item.id for item in going if not item.text})
        self._find_alike(staying, going)
        for item, record in self._changed_records(staying, going):
            self.edits[item.file].append(FileRewrite(item.start, item.end, record))
        in_use = self._has_remains | {item.file for item in staying}
        for name, edits in self.edits.items():
            if name not in in_use and not any(edit.new for edit in edits):
                # The whole file goes, since its very name may be the host's.
                edits[:] = [FileRewrite(0, max(self._sizes[name], max(edits).end))]

    def _find_alike(self, staying: list[_Item], going: list[_Item]) -> None:
        lost = {one for item in going for one in item.sameness}
        if not (alike := [item for item in staying if not lost.isdisjoint(item.sameness)]):
            return
        snapshots = {
            self._record(item).sighting.capture.snapshot if item.payload else str(self._entry(item).snapshot)
            for item in going
        }
        for item in alike:
            kept = self._record(item) if item.payload else self._entry(item)
            self.elsewhere.setdefault(
                kept.sighting.source if isinstance(kept, Record) else kept.source, item.id
            )
            if not kept.bytes_from or str(kept.bytes_from) not in snapshots:
                continue
            if isinstance(kept, Record):
                item.names_forgotten = True
            else:
                line = entries.encode(replace(kept, bytes_from=FORGOTTEN_URL))
                self.edits[item.file].append(FileRewrite(item.start, item.end, line))

    def _what_remains(self, item: _Item, writers: dict[bytes | None, _Item]) -> bytes:
        """Nothing, unless it is the line of a text that other sightings share: that passes to one of them."""
        if item.payload:
            if item.text:
                sighting = self._record(item).sighting
                self.captures[item.id] = ForgottenEntry(
                    item.id, sighting.capture.time, sighting.type, sighting.source
                )
            return b""
        entry = self._entry(item)
        self.captures.setdefault(item.id, ForgottenEntry(item.id, entry.time, entry.type, entry.source))
        if not (writer := writers.pop(item.text, None)):
            return b""
        return entries.encode(documents.entry_for(self._record(writer), entry.content))

    def _changed_records(self, staying: list[_Item], going: list[_Item]) -> Iterator[tuple[_Item, bytes]]:
        """A revisit that loses its original is given the bytes. A hop or a repeat loses the address."""
        lost = {item.payload: item for item in going if item.payload and not item.is_revisit}
        holders = {item.payload: item for item in staying if item.payload and not item.is_revisit}
        for item in staying:
            if not (item.has_hop or item.names_forgotten or (item.is_revisit and item.payload in lost)):
                continue
            record, original_time = self._record(item), None
            if item.names_forgotten:
                headers = tuple(
                    (name, FORGOTTEN_URL if name.lower() == BYTES_FROM else value)
                    for name, value in record.headers
                )
                record = Record(replace(record.sighting, bytes_from=FORGOTTEN_URL), headers, record.payload)
            if item.is_revisit and item.payload in holders:
                original_time = self._record(holders[item.payload]).sighting.capture.time
            elif item.is_revisit and item.payload in lost:
                record = replace(record, payload=self._record(lost[item.payload]).payload)
                holders[item.payload] = item
            elif item.is_revisit:
                original_time = record.sighting.capture.time
            self.hops += item.has_hop
            record = replace(record, sighting=self._without_hops(record.sighting))
            yield item, records.encode(record, original_time)

    def _without_hops(self, sighting: Sighting) -> Sighting:
        def kept(hop: Capture) -> Capture:
            if not self._scope.covers(hop.url):
                return hop
            return Capture(
                hop.provider, FORGOTTEN_URL, hop.time, hop.stamp, urls.surt(FORGOTTEN_URL), "", hop.status
            )

        around = sighting.neighbours
        if any(one and self._scope.covers(one.url) for one in (around.previous, around.next)):
            around = Neighbours()
        return replace(sighting, redirects=tuple(map(kept, sighting.redirects)), neighbours=around)

    def _bytes(self, item: _Item) -> bytes:
        return documents.read_span(self._folder / item.file, item.start, item.end - item.start)

    def _entry(self, item: _Item) -> Entry:
        if isinstance(entry := entries.decode(self._bytes(item)), str):
            raise Outdated
        return entry

    def _record(self, item: _Item) -> Record:
        if not (record := records.decode(self._bytes(item))):
            raise Outdated
        return record
