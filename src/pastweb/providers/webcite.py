"""WebCite: closed to new pages since 2019, and often down. It has no listing, only snapshots by id."""

import re
from collections.abc import AsyncIterator

from msgspec.structs import replace

from pastweb.errors import InvalidArgument, Unavailable, Unsupported
from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.query import Query
from pastweb.net.http import Reply
from pastweb.providers import replies
from pastweb.providers.base import Provider, host_of
from pastweb.providers.replay import dated, original_url, to_document
from pastweb.providers.visit import Visit

_HOME = "https://www.webcitation.org"
_SNAPSHOT = r"(?:https?://)?[^/]+/(?:query\?id=)?([0-9][0-9A-Za-z]{8}|[0-9]{16})(?:[?&#].*)?"


class WebCiteProvider(Provider):
    addresses = (_HOME,)
    aliases = ("https://webcitation.org",)
    needs = "a snapshot URL, as it has no listing"
    serves_renderings = True

    async def captures(self, query: Query, visit: Visit) -> AsyncIterator[Capture]:
        raise Unsupported(f"it has no listing, and can only read a snapshot URL such as {_HOME}/5ekDHBAVN")
        yield  # type: ignore[unreachable, unused-ignore]

    async def read(self, capture: Capture, visit: Visit) -> Document:
        about = self.rebase(f"{_HOME}/query?returnxml=true&id={capture.locator}")
        capture, stored_at = await visit.listing(about, lambda reply: _parse(reply, capture))
        address = stored_at if host_of(stored_at) in self.hosts else capture.snapshot
        reply = await visit.request(address, "replay", stay=True)
        # It sends no Memento headers, so a capture cannot be told from its own error pages but by status.
        if reply.status != 200:
            raise replies.unexpected(reply, "a snapshot")
        return replace(to_document(capture, reply, visit.max_bytes), is_rendering=True)

    def recognise(self, snapshot_url: str) -> Capture | None:
        if host_of(snapshot_url) in self.hosts and (match := re.fullmatch(_SNAPSHOT, snapshot_url)):
            return self.unread(self.rebase(f"{_HOME}/{match[1]}"), match[1])
        return None


def _parse(reply: Reply, capture: Capture) -> tuple[Capture, str]:
    """The capture with its URL and time, and where its body is stored if the reply says."""
    import html

    text = reply.body.decode(errors="replace") if reply.status == 200 else ""

    def field(name: str) -> str:
        # PHP warnings are mixed into the XML, so no XML parser accepts it.
        match = re.search(f"<{name}>([^<]*)</{name}>", text)
        return html.unescape(match[1]).strip() if match else ""

    if not (url := original_url(field("original_url"))):
        raise replies.unexpected(reply, "the facts of a snapshot")
    try:
        time = times.parse_period(field("timestamp"), "timestamp").start
    except InvalidArgument as error:
        raise Unavailable("the snapshot came with a date that cannot be read") from error
    return dated(capture, url, time), urls.clean(field("webcite_raw_url")) or ""
