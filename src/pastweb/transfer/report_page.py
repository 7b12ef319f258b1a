"""The parts that every `report.html` has. It holds no script, and others' text stays text."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from html import escape
from importlib.resources import files
from typing import NamedTuple

from pastweb.model import times
from pastweb.model.capture import LOCAL
from pastweb.model.document import BYTES_FROM, header
from pastweb.store.documents import StoredCapture
from pastweb.store.records import Sighting
from pastweb.text.present import one_line

SUMS, REPORT, RECORDS = "SHA256SUMS", "report.html", "captures.warc.gz"

Fact = tuple[str, object]


class Html(str):
    """Our own markup. Anything else is escaped on its way in."""


class Filed(NamedTuple):
    """A capture whose bytes are in the folder."""

    stored: StoredCapture
    name: str
    size: int
    sha256: str


def html(*parts: object) -> Html:
    """Lists are flattened, and None and False left out."""
    return Html("".join(map(_as_markup, parts)))


def _as_markup(part: object) -> str:
    if isinstance(part, Html):
        return part
    if isinstance(part, list | tuple | Iterator):
        return html(*part)
    if part is None or part is False:
        return ""
    return "\n".join(escape(one_line(line)) for line in str(part).split("\n"))


def tag(name: str, /, *parts: object, **attributes: object) -> Html:
    """`p.note` is a `p` of the class `note`."""
    name, *classes = name.split(".")
    attributes |= {"class": " ".join(classes)}
    written = "".join(f' {key}="{escape(str(value))}"' for key, value in attributes.items() if value)
    return Html(f"<{name}{written}>{html(*parts)}</{name}>")


def facts(pairs: Iterable[Fact]) -> Html:
    return tag("dl", ((tag("dt", label), tag("dd", value), "\n") for label, value in pairs if value))


def section(heading: str, *parts: object) -> Html:
    return html(tag("section", tag("h2", heading), "\n", parts), "\n")


def opening(title: str) -> Html:
    style = (files(__package__) / "report.css").read_text(encoding="utf-8")
    return Html(f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
{tag("title", title)}
<style>
{style}</style>
<body>
""")


def capture_facts(filed: Filed) -> Iterator[Fact]:
    stored = filed.stored
    yield from _record_facts(stored) if stored.record else _entry_facts(stored)
    yield "SHA-256", tag("code", filed.sha256)
    if stored.record and stored.record.sighting.sha256 != filed.sha256:
        yield "SHA-256 as sent", tag("code", stored.record.sighting.sha256)
    yield "File", html(tag("a", filed.name, href=filed.name), f" ({filed.size:,} bytes)")


def _entry_facts(stored: StoredCapture) -> Iterator[Fact]:
    entry = stored.entry
    assert entry
    yield "URL" if entry.page_url else "Web search", entry.source
    yield "Time", times.iso(entry.time)
    yield "Source", "an entry of the local archive; the bytes as served were not kept"
    yield "Imported from", entry.imported


def _record_facts(stored: StoredCapture) -> Iterator[Fact]:
    assert stored.record
    sighting, capture = stored.record.sighting, stored.record.sighting.capture
    estimate = " (an estimate: the archive's own is impossible)" if capture.estimated else ""
    yield "URL", capture.url
    yield "Source", _source(sighting)
    kept = "imported" if sighting.imported else "retrieved" if capture.provider != LOCAL else None
    yield "Captured", [times.iso(capture.time), estimate, kept and f"; {kept} {times.iso(sighting.kept)}"]
    if other := header(stored.record.headers, BYTES_FROM):
        yield "Not requested", f"these are the bytes of {other}, which the archive lists with the same digest"
    if sighting.imported:
        yield "Imported from", f"{sighting.imported}, on whose word the time and source rest"
    for hop in sighting.redirects:
        yield "Redirected from", f"{hop.url} ({hop.status})" if hop.status else hop.url
    yield "Reply", "; ".join(str(fact) for fact in (capture.status, sighting.media_type) if fact)
    yield "Partial", sighting.partial
    if sighting.is_rendering:
        yield "Rendering", "made by a browser or an archive; not the bytes that the site sent"


def _source(sighting: Sighting) -> str:
    capture = sighting.capture
    if capture.provider != LOCAL:
        held = f" (held by {capture.holder})" if capture.holder else ""
        return f"{capture.provider}{held}, {capture.snapshot}"
    if sighting.page:
        return f"loaded by a browser for the page {sighting.page}"
    return "another program's capture" if sighting.type == "capture" else "fetched from the site"


def how_to_check(made: datetime, is_stamped: bool) -> Html:
    return section(
        "How to check this",
        tag(
            "p",
            "Each file under files/ holds the bytes as served, without the compression of the transfer."
            f" Web pages end in .txt, so that opening one runs nothing. {RECORDS} holds the same captures"
            f" with their HTTP headers. {SUMS} lists the hash of every file, this page included."
            " In the folder, run this (on a Mac, with shasum -a 256 for sha256sum):",
        ),
        tag("pre", f"sha256sum -c {SUMS}"),
        tag(
            "p",
            "Matching hashes show that no file has changed since the list was made. They do not show who"
            " published a page, or when. ",
            not is_stamped
            and "The list has no timestamp, so whoever can edit the files can make a new one. ",
            tag("code", "pastweb verify FOLDER"),
            " runs every check at once.",
        ),
        is_stamped and _how_to_check_stamp(made),
    )


def _how_to_check_stamp(made: datetime) -> Html:
    stamp = f"{SUMS}.tsr"
    # Without -attime the check fails once the authority's certificate has expired.
    verify = f"openssl ts -verify -data {SUMS} -in {stamp} -CAfile root.pem -attime {int(made.timestamp())}"
    return html(
        tag("h3", "The timestamp"),
        tag(
            "p",
            f"{stamp} is an RFC 3161 timestamp: an outside authority has signed the hash of {SUMS} together"
            " with the time. It was asked for after this page was written; if that file is missing, there is"
            " no timestamp. With OpenSSL 3, these show its time and who signed it:",
        ),
        tag(
            "pre",
            f"openssl ts -reply -in {stamp} -text\n"
            f"openssl ts -reply -in {stamp} -token_out | openssl pkcs7 -inform DER -print_certs -noout",
        ),
        tag(
            "p",
            "Get that authority's root certificate from the authority itself, not from whoever gave you"
            " this folder, and save it as root.pem. This must then print “Verification: OK”:",
        ),
        tag("pre", verify),
        tag(
            "p",
            f"The number is {times.iso(made)}, when this page was written; the stamp's time should follow it"
            f" closely. A second authority's stamp is {SUMS}.2.tsr. A timestamp shows that these files ",
            tag("strong", "existed by that time"),
            ". It shows nothing about where they came from, or about the dates that an archive gives them.",
        ),
    )
