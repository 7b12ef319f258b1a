"""Exports as WARC and WACZ."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path

from pastweb.model import times, urls
from pastweb.model.capture import REVISIT_TYPE
from pastweb.store import entries, records
from pastweb.store.documents import StoredCapture
from pastweb.store.entries import Entry
from pastweb.store.records import Record
from pastweb.transfer.file_captures import TEXT_FIELD
from pastweb.version import VERSION
from pastweb.warc import wacz, writer


class Members:
    """Turns stored captures into the gzip members of one file that needs no other, and indexes them."""

    def __init__(self) -> None:
        self.index: list[bytes] = []
        self._offset = 0
        self._originals: dict[tuple[str, str], datetime] = {}

    def opening(self) -> bytes:
        return self._counted(records.opening())

    def of(self, stored: StoredCapture) -> bytes:
        if stored.record:
            return self._of_record(stored.record)
        assert stored.entry
        return self._of_entry(stored.entry)

    def _of_record(self, record: Record) -> bytes:
        sighting, capture = record.sighting, record.sighting.capture
        key = (capture.url, sighting.sha256)
        original_time = self._originals.get(key)
        if record.payload and not sighting.is_resource:
            self._originals.setdefault(key, capture.time)
        kind = REVISIT_TYPE if original_time else sighting.media_type
        fields = {"mime": kind, "status": str(capture.presumed_status), "digest": f"sha1:{sighting.digest}"}
        return self._indexed(records.encode(record, original_time), capture.url, capture.time, fields)

    def _of_entry(self, entry: Entry) -> bytes:
        """The line, for importing, and its text, for replay."""
        fields = {"Content-Type": "application/json", TEXT_FIELD: "line"}
        line = self._counted(records.member("metadata", entry.time, fields, entries.encode(entry)))
        if not (url := entry.page_url):
            return line
        body, kind = (entry.markup or entry.content).encode(), "text/html" if entry.markup else "text/plain"
        digest = f"sha1:{records.digest(body)}"
        fields = {
            "WARC-Target-URI": url,
            "WARC-Payload-Digest": digest,
            "Content-Type": f"{kind}; charset=utf-8",
            TEXT_FIELD: "view",
        }
        view = records.member("resource", entry.time, fields, body)
        return line + self._indexed(view, url, entry.time, {"mime": kind, "status": "200", "digest": digest})

    def _indexed(self, member: bytes, url: str, time: datetime, fields: Mapping[str, str | None]) -> bytes:
        url = writer.target_uri(url)
        place = {"length": str(len(member)), "offset": str(self._offset), "filename": Path(wacz.WARC).name}
        key = url if url.startswith("urn:") else urls.surt(url)
        self.index.append(
            f"{key} {times.stamp(time)} {json.dumps({'url': url, **fields, **place})}\n".encode()
        )
        return self._counted(member)

    def _counted(self, member: bytes) -> bytes:
        self._offset += len(member)
        return member


def write_warc(captures: Iterable[StoredCapture], path: Path) -> None:
    members = Members()
    with path.open("wb") as file:
        file.write(members.opening())
        file.writelines(map(members.of, captures))


def write_wacz(captures: Iterable[StoredCapture], path: Path) -> None:
    members = Members()
    pages = [{"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}]

    def warc() -> Iterator[bytes]:
        yield members.opening()
        for stored in captures:
            if (entry := stored.entry) and entry.page_url and entry.type != "request":
                url = stored.record.sighting.capture.url if stored.record else entry.page_url
                pages.append(
                    {"id": stored.id, "url": url, "ts": times.iso(entry.time), "title": entry.title or url}
                )
            yield members.of(stored)

    with path.open("wb") as file, wacz.writing(file, f"pastweb {VERSION}") as package:
        package.add(wacz.WARC, warc())
        package.add("indexes/index.cdx", sorted(members.index))
        package.add("pages/pages.jsonl", (f"{json.dumps(page)}\n".encode() for page in pages))
