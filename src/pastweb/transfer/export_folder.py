"""An export as a folder: the original files, their hashes, and a report that a person can read."""

import hashlib
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path

from pastweb.model import times, urls
from pastweb.model.capture import LOCAL
from pastweb.model.document import BYTES_FROM, header
from pastweb.store import documents, entries
from pastweb.store.documents import StoredCapture
from pastweb.store.records import Sighting
from pastweb.text.present import one_line
from pastweb.transfer.export_warc import Members
from pastweb.version import VERSION

SUMS, REPORT, RECORDS = "SHA256SUMS", "report.html", "captures.warc.gz"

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
_OPENING = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Captures exported from pastweb</title>
<style>
:root {{ color-scheme: light dark; }}
body {{ font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }}
section {{ border-top: 1px solid #8886; padding: .5rem 0; break-inside: avoid; }}
section.part {{ margin-left: 2rem; font-size: 13px; }}
h2 {{ font-size: 1.1em; margin: .5rem 0; }}
h2, dd {{ overflow-wrap: anywhere; unicode-bidi: plaintext; }}
dl {{ display: grid; grid-template-columns: 9rem 1fr; gap: .15rem 1rem; margin: 0; }}
dt {{ opacity: .7; }}
dd {{ margin: 0; }}
</style>
<h1>Captures exported from pastweb</h1>
<p>Times are UTC. To check the files, run <code>sha256sum -c {SUMS}</code> or <code>pastweb verify .</code>
in this folder. A hash shows that a file is unchanged since it was kept. It does not show who published it,
or when.</p>
<p>Each file holds the bytes that were served, without the compression of the transfer. Web pages end in
<code>.txt</code> so that opening one runs none of its scripts. <code>{RECORDS}</code> holds the same
captures with their HTTP headers.</p>
"""


def write_folder(captures: Iterable[StoredCapture], folder: Path) -> None:
    (folder / "files").mkdir(parents=True)
    members, sums = Members(), {}
    with (
        (folder / RECORDS).open("wb") as warc,
        (folder / REPORT).open("w", encoding="utf-8", newline="\n") as report,
    ):
        warc.write(members.opening())
        report.write(_OPENING)
        for stored in captures:
            name, body = _original(stored)
            (folder / name).write_bytes(body)
            sums[name] = hashlib.sha256(body).hexdigest()
            warc.write(members.of(stored))
            report.write(_section(stored, name, len(body), sums[name]))
        report.write(f"<p>{len(sums)} file(s), exported {times.iso(times.now())} by pastweb {VERSION}.</p>\n")
    for name in (RECORDS, REPORT):
        with (folder / name).open("rb") as file:
            sums[name] = hashlib.file_digest(file, "sha256").hexdigest()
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


def _section(stored: StoredCapture, name: str, size: int, hash: str) -> str:
    def text(value: object) -> str:
        return escape(one_line(str(value)))

    facts = [*_facts(stored), ("Id", stored.id), ("SHA-256", hash)]
    if stored.record and stored.record.sighting.sha256 != hash:
        facts.append(("SHA-256 as sent", stored.record.sighting.sha256))
    rows = "".join(f"<dt>{label}</dt><dd>{text(value)}</dd>\n" for label, value in facts if value)
    title = (stored.entry and stored.entry.title) or facts[0][1]
    opening = "<section>" if stored.entry else '<section class="part">'
    link = f'<dt>File</dt><dd><a href="{name}">{name}</a> ({size:,} bytes)</dd>'
    return f"{opening}\n<h2>{text(title)}</h2>\n<dl>\n{rows}{link}\n</dl>\n</section>\n"


def _facts(stored: StoredCapture) -> Iterator[tuple[str, object]]:
    if not stored.record:
        entry = stored.entry
        assert entry
        yield "URL" if entry.page_url else "Web search", entry.source
        yield "Time", times.iso(entry.time)
        yield "Source", "an entry of the local archive; the bytes as served were not kept"
        yield "Imported from", entry.imported
        return
    sighting, capture = stored.record.sighting, stored.record.sighting.capture
    yield "URL", capture.url
    yield (
        "Time",
        times.iso(capture.time)
        + (" (an estimate: the archive's own is impossible)" if capture.estimated else ""),
    )
    yield "Source", _source(sighting)
    if other := header(stored.record.headers, BYTES_FROM):
        yield "Not requested", f"these are the bytes of {other}, which the archive lists with the same digest"
    yield (
        "Imported from",
        sighting.imported and f"{sighting.imported}, on whose word the time and source rest",
    )
    for hop in sighting.redirects:
        yield "Redirected from", f"{hop.url} ({hop.status})" if hop.status else hop.url
    yield "Reply", "; ".join(str(fact) for fact in (capture.status, sighting.media_type) if fact)
    yield "Partial", sighting.partial
    yield (
        "Rendering",
        sighting.is_rendering and "made by a browser or an archive; not the bytes that the site sent",
    )


def _source(sighting: Sighting) -> str:
    capture = sighting.capture
    if capture.provider != LOCAL:
        held = f" (held by {capture.holder})" if capture.holder else ""
        return f"{capture.provider}{held}, {capture.snapshot}"
    if sighting.page:
        return f"loaded by a browser for the page {sighting.page}"
    return "another program's capture" if sighting.type == "capture" else "fetched from the site"
