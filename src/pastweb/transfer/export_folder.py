"""An export as a folder: the original files, their hashes, and a report that a person can read."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

from pastweb.model import times, urls
from pastweb.store import documents, entries
from pastweb.store.documents import StoredCapture
from pastweb.transfer import report_page
from pastweb.transfer.export_warc import Members
from pastweb.transfer.report_page import RECORDS, REPORT, SUMS, Filed, tag
from pastweb.transfer.stamp import hash_of
from pastweb.version import VERSION

# A file that a double click would run, in a browser or a spreadsheet, ends in .txt or .bin.
_ENDINGS = {
    "application/pdf": "pdf",
    "application/json": "json",
    "application/xhtml+xml": "html.txt",
    "audio/mpeg": "mp3",
    "image/gif": "gif",
    "image/jpeg": "jpg",
    "image/png": "png",
    "image/svg+xml": "svg.txt",
    "image/webp": "webp",
    "text/csv": "csv.txt",
    "text/html": "html.txt",
    "video/mp4": "mp4",
}
_TEXT_MARKERS = ("text/", "xml", "json", "javascript")


def write_folder(captures: Iterable[StoredCapture], folder: Path, *, is_stamped: bool = False) -> None:
    write_with_report(captures, folder, partial(_listing, is_stamped=is_stamped), {})


def write_with_report(
    captures: Iterable[StoredCapture],
    folder: Path,
    report: Callable[[Iterator[Filed]], Iterable[str]],
    other_files: Mapping[str, bytes],
) -> None:
    """The report hears of each capture as it is written, and must take them all."""
    members, sums = Members(), {}

    def put(name: str, body: bytes) -> str:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(body)
        sums[name] = hashlib.sha256(body).hexdigest()
        return sums[name]

    def filed() -> Iterator[Filed]:
        with (folder / RECORDS).open("wb") as warc:
            warc.write(members.opening())
            for stored in captures:
                name, body = _original(stored)
                warc.write(members.of(stored))
                yield Filed(stored, name, len(body), put(name, body))

    folder.mkdir()
    with (folder / REPORT).open("w", encoding="utf-8", newline="\n") as page:
        page.writelines(report(filed()))
    for name, body in other_files.items():
        put(name, body)
    sums |= {name: hash_of(folder / name).hex() for name in (RECORDS, REPORT)}
    (folder / SUMS).write_bytes("".join(f"{hash}  {name}\n" for name, hash in sums.items()).encode())


def _original(stored: StoredCapture) -> tuple[str, bytes]:
    """The name is short, lower-case ASCII, and distinct by its id."""
    if record := stored.record:
        sighting = record.sighting
        body = documents.as_kept(record, sighting.decoded_bytes or len(record.payload)).body
        time, kind = sighting.capture.time, sighting.media_type or ""
        label = entries.label("screenshot", urls.clean(sighting.capture.url))
    else:
        entry = stored.entry
        assert entry
        body = (entry.markup or entry.content).encode()
        time, kind = entry.time, "text/html" if entry.markup else "text/plain"
        label = entries.label(entry.source, entry.page_url)
    ending = _ENDINGS.get(kind) or ("txt" if any(marker in kind for marker in _TEXT_MARKERS) else "bin")
    return f"files/{times.stamp(time)}-{label}-{stored.id}.{ending}", body


def _listing(captures: Iterator[Filed], is_stamped: bool) -> Iterator[str]:
    yield report_page.opening(title := "Captures exported from pastweb")
    yield tag("h1", title) + tag("h2", "Captures")
    count = 0
    for filed in captures:
        count += 1
        facts = [*report_page.capture_facts(filed), ("Id", filed.stored.id)]
        entry = filed.stored.entry
        heading = tag("h3", tag("bdi", (entry and entry.title) or facts[0][1]))
        yield tag("div.capture" if entry else "div.capture.part", heading, report_page.facts(facts))
    made = times.now()
    yield tag("p.note", f"{count} file(s), exported {times.iso(made)} by pastweb {VERSION}. Times are UTC.")
    yield tag("footer", report_page.how_to_check(made, is_stamped))
