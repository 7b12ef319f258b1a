"""Index rows as captures, and what all listings share."""

from collections.abc import Callable, Iterable
from datetime import datetime
from operator import attrgetter

from pastweb.errors import Unavailable, Unsupported
from pastweb.model import times, urls
from pastweb.model.capture import EMPTY_DIGEST, REVISIT_TYPE, Capture
from pastweb.model.query import Query
from pastweb.net.http import Reply
from pastweb.providers import replies
from pastweb.providers.cdx_table import Row, Table, parse_cdx

by_key_and_stamp = attrgetter("key", "stamp")
_SCHEMES = ("https://", "http://")
_STATUSES = {str(status): status for status in range(100, 1_000)}
_UNKNOWN_TYPES = frozenset({"-", "unk", "unknown", "no-type"})


def one_url(query: Query) -> str:
    if query.target.scope != "exact":
        raise Unsupported("it lists one URL at a time, not wildcards")
    return query.target.url


def in_order(captures: Iterable[Capture], query: Query) -> list[Capture]:
    order = attrgetter("stamp") if query.target.scope == "exact" else by_key_and_stamp
    return sorted(captures, key=order, reverse=query.newest_first)


def read_table(reply: Reply) -> Table:
    """The rows of an index's reply. Raises if it is anything but rows, or plainly none."""
    if reply.status != 200 or replies.is_html(reply):
        raise replies.unexpected(reply, "rows")
    text = reply.body.decode(errors="replace")
    table = parse_cdx(text[: text.rfind("\n") + 1] if reply.is_cut or reply.is_capped else text)
    table.is_cut = table.is_cut or reply.is_cut
    if excluded := replies.exclusion_in(" ".join(table.strays[:1_000])):
        raise excluded
    if not table.rows and table.is_cut:
        raise Unavailable("the listing was cut short")
    if not table.rows and (table.strays or reply.is_capped):
        raise replies.unexpected(reply, "rows")
    return table


def to_captures(
    rows: Iterable[Row],
    provider: str,
    locate: Callable[[Row, str], tuple[str, str | None]],
    collection: str | None,
    *,
    mend_urls: bool = False,
) -> list[Capture]:
    """Captures by key and stamp, without junk and near misses.

    `locate` gives the snapshot URL and the locator of a row and its URL.
    """
    rows = [row for row in rows if not (row.fields and row.fields.get("is_fuzzy"))]
    kinds = set(map(attrgetter("type"), rows))
    if REVISIT_TYPE in kinds:
        _resolve_revisits(rows)
    types = {kind: None if kind in _UNKNOWN_TYPES else kind.lower() for kind in kinds}
    captures, fromisoformat = [], datetime.fromisoformat
    when: tuple[datetime, bool] | None
    for row in rows:
        url, stamp, digest = row.url, row.stamp[:14], row.digest
        if "@" in url or '"' in row.key or not url.startswith(_SCHEMES):
            url = _unless_junk(row, mend_urls)
        try:  # nearly every stamp is whole and possible, and this is the hottest loop of a listing
            when = (fromisoformat(f"{stamp[:8]}T{stamp[8:]}Z" if len(stamp) == 14 else ""), False)
        except ValueError:
            when = times.parse_stamp(stamp)
        if url and when:
            snapshot, locator = locate(row, url)
            captures.append(
                Capture(
                    provider,
                    url,
                    when[0],
                    stamp,
                    row.key or urls.surt(url),
                    snapshot,
                    _STATUSES.get(row.status),
                    types[row.type],
                    None if digest == "-" else digest.removeprefix("sha1:"),
                    when[1],
                    None,
                    collection,
                    locator,
                )
            )
    captures.sort(key=by_key_and_stamp)
    return captures


def _unless_junk(row: Row, mend_urls: bool) -> str:
    """Crawlers took `mailto:x@host` and `"data:…` for links. Empty for those."""
    if not row.url.lower().startswith(_SCHEMES) or ')/"data:' in row.key:
        return ""
    if urls.has_userinfo(row.url):
        return (mend_urls and urls.clean(row.url)) or ""
    return row.url


def _resolve_revisits(rows: list[Row]) -> None:
    """A revisit takes its status and type from a row with the same key and digest, where there is one."""
    originals = {(row.key, row.digest): row for row in rows if row.type != REVISIT_TYPE}
    for row in rows:
        original = row.type == REVISIT_TYPE and originals.get((row.key, row.digest))
        if original and row.digest.removeprefix("sha1:") not in ("-", EMPTY_DIGEST):
            row.status, row.type = original.status if row.status == "-" else row.status, original.type
