"""Index rows as captures, and what all listings share."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cache
from itertools import pairwise
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from pastweb.errors import Unavailable, Unsupported
from pastweb.model import times, urls
from pastweb.model.capture import REVISIT_TYPE, Capture
from pastweb.model.query import Query
from pastweb.net.http import Reply
from pastweb.providers import replies
from pastweb.providers.cdx_table import Fields, Make, Row, Table, parse_cdx

Place = tuple[str, str]
"""Where a row sorts: key and stamp. One URL's rows have no key here, as archives spell keys differently."""

by_key_and_stamp: Callable[[Capture], Place] = attrgetter("key", "stamp")
_SCHEMES = ("https://", "http://")
_STATUSES = {str(status): status for status in range(100, 1_000)}
_UNKNOWN_TYPES = frozenset({"-", "unk", "unknown", "no-type"})


def one_url(query: Query) -> str:
    if query.target.scope != "exact":
        raise Unsupported("it lists one URL at a time, not wildcards")
    return query.target.url


def place_in(query: Query) -> Callable[[Capture], Place]:
    return (lambda capture: ("", capture.stamp)) if query.target.scope == "exact" else by_key_and_stamp


def in_order(captures: Iterable[Capture], query: Query) -> list[Capture]:
    return sorted(captures, key=place_in(query), reverse=query.newest_first)


def read_table(reply: Reply, make: Make[Any] = Row) -> Table[Any]:
    """The rows of an index's reply. Raises if it is anything but rows, or plainly none."""
    if reply.status != 200 or replies.is_html(reply):
        raise replies.unexpected(reply, "rows")
    text = reply.body.decode(errors="replace")
    table = parse_cdx(text[: text.rfind("\n") + 1] if reply.is_cut or reply.is_capped else text, make)
    table.is_cut = table.is_cut or reply.is_cut
    if excluded := replies.exclusion_in(" ".join(table.strays[:1_000])):
        raise excluded
    if not table.rows and table.is_cut:
        raise Unavailable("the listing was cut short")
    if not table.rows and (table.strays or reply.is_capped):
        raise replies.unexpected(reply, "rows")
    return table


def capture_maker(
    provider: str, collection: str | None, page_url: Callable[[str, str], str], *, mend_urls: bool = False
) -> Make[Capture]:
    """`page_url` gives the snapshot URL of a stamp and a URL. Junk and near misses get an empty URL."""
    media_type = cache(lambda kind: None if kind in _UNKNOWN_TYPES else kind.lower())
    fromisoformat = datetime.fromisoformat

    def make(
        key: str, stamp: str, url: str, kind: str, status: str, digest: str, fields: Fields | None
    ) -> Capture:
        if "@" in url or '"' in key or not url.startswith(_SCHEMES):
            url = _unless_junk(url, key, mend_urls)
        try:  # nearly every stamp is whole and possible, and this is the hottest code of a listing
            time, is_estimate = fromisoformat(f"{stamp[:8]}T{stamp[8:]}Z" if len(stamp) == 14 else ""), False
        except ValueError:
            when = times.parse_stamp(stamp := stamp[:14])
            (time, is_estimate), url = (when, url) if when else ((times.EARLIEST, True), "")
        return Capture(
            provider,
            "" if fields and fields.get("is_fuzzy") else url,
            time,
            stamp,
            key or urls.surt(url),
            page_url(stamp, url),
            _STATUSES.get(status),
            media_type(kind),
            None if digest == "-" else digest.removeprefix("sha1:"),
            is_estimate,
            None,
            collection,
        )

    return make


def _unless_junk(url: str, key: str, mend_urls: bool) -> str:
    """Crawlers took `mailto:x@host` and `"data:…` for links. Empty for those."""
    if not url.lower().startswith(_SCHEMES) or ')/"data:' in key:
        return ""
    if urls.has_userinfo(url):
        return (mend_urls and urls.clean(url)) or ""
    return url


def tidy(made: list[Capture]) -> list[Capture]:
    """By key and stamp, without junk. A revisit takes its status and type from the row that it repeats."""
    originals = cache(lambda: {(row.key, row.digest): row for row in made if row.type != REVISIT_TYPE})

    def resolved(revisit: Capture) -> Capture:
        original = originals().get((revisit.key, revisit.digest)) if revisit.content_digest else None
        return (
            replace(revisit, status=revisit.status or original.status, type=original.type)
            if original
            else revisit
        )

    captures = [resolved(row) if row.type == REVISIT_TYPE else row for row in made if row.url]
    # Nearly every reply is in order, and seeing that makes no garbage.
    for one, other in pairwise(captures):
        if one.key >= other.key and (one.key != other.key or one.stamp > other.stamp):
            return sorted(captures, key=by_key_and_stamp)
    return captures


def to_captures(
    rows: Iterable[Row],
    provider: str,
    locate: Callable[[Row, str], tuple[str, str | None]],
    collection: str | None,
) -> list[Capture]:
    """For rows that say where their records are. `locate` gives the snapshot URL and the locator."""
    make, made = capture_maker(provider, collection, lambda stamp, url: ""), []
    for row in rows:
        capture = make(*row)
        snapshot, locator = locate(row, capture.url) if capture.url else ("", None)
        made.append(replace(capture, snapshot=snapshot, locator=locator))
    return tidy(made)
