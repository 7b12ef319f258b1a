"""When the bytes of one capture may be recorded for another, which is then not requested."""

from typing import NamedTuple

from msgspec.structs import replace

from pastweb.model import urls
from pastweb.model.capture import REVISIT_TYPE, Capture
from pastweb.model.document import BYTES_FROM, Document, header
from pastweb.store.records import digest


class Payload(NamedTuple):
    """What an archive lists alike for captures with the same bytes. No archive speaks for another."""

    provider: str
    digest: str
    status: int


def payload_of(capture: Capture) -> Payload | None:
    """None for a redirect, whose target is not in its digest."""
    if not capture.content_digest or capture.is_redirect:
        return None
    return Payload(capture.provider, capture.content_digest, capture.presumed_status)


def has_digest(document: Document, listed: str | None) -> bool:
    return any(digest(body) == listed for body in (document.received, document.body))


def can_stand_for(original: Document, capture: Capture) -> bool:
    """Blocking. Replay may alter bytes, so within one URL the archive's listing is taken at its word."""
    if original.partial or payload_of(original.capture) != payload_of(capture):
        return False
    if urls.is_same_page(original.capture.url, capture.url):
        return capture.type in (original.capture.type, REVISIT_TYPE, None)
    is_listed_alike = (capture.status, capture.type) == (original.capture.status, original.capture.type)
    return is_listed_alike and has_digest(original, capture.digest)


def as_repeat(original: Document, capture: Capture) -> Document:
    """A digest says nothing of dates, tags or other headers, so only those that the bytes need are taken."""
    headers = {
        "content-type": original.content_type,
        "content-encoding": header(original.headers, "content-encoding"),
        BYTES_FROM: original.bytes_from or original.capture.snapshot,
    }
    return Document(
        replace(capture, status=original.capture.status, type=original.capture.type),
        tuple((name, value) for name, value in headers.items() if value),
        original.received,
        original.body,
        is_rendering=original.is_rendering,
    )
