"""Index rows as captures."""

from collections.abc import Callable, Iterable
from operator import attrgetter

from pastweb.errors import Unavailable
from pastweb.formats.cdx import Row, Table, parse_cdx
from pastweb.model import times, urls
from pastweb.model.capture import EMPTY_DIGEST, REVISIT_TYPE, Capture
from pastweb.net.http import Reply
from pastweb.providers import replies
from pastweb.providers.replay import has_userinfo

by_key_and_stamp = attrgetter("key", "stamp")
_UNKNOWN_TYPES = frozenset({"-", "unk", "unknown", "no-type"})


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

    A revisit takes its status and type from a row with the same key and digest, where there is one.
    """
    rows = list(rows)
    originals = {(row.key, row.digest): row for row in rows if row.type != REVISIT_TYPE}
    captures = []
    for row in rows:
        url: str | None = row.url
        if has_userinfo(row.url):
            url = urls.clean(row.url) if mend_urls else None
        if not url or not url[:8].lower().startswith(("http://", "https://")) or ')/"data:' in row.key:
            continue
        if not (when := times.parse_stamp(row.stamp[:14])) or (row.fields and row.fields.get("is_fuzzy")):
            continue
        digest = None if row.digest == "-" else row.digest.removeprefix("sha1:")
        status, kind = row.status, row.type
        if kind == REVISIT_TYPE and digest not in (None, EMPTY_DIGEST):
            original = originals.get((row.key, row.digest), row)
            status, kind = original.status if status == "-" else status, original.type
        snapshot, locator = locate(row, url)
        captures.append(
            Capture(
                provider,
                url,
                when[0],
                row.stamp[:14],
                row.key or urls.surt(url),
                snapshot,
                int(status) if len(status) == 3 and status.isascii() and status.isdigit() else None,
                None if kind in _UNKNOWN_TYPES else kind.lower(),
                digest,
                when[1],
                collection=collection,
                locator=locator,
            )
        )
    captures.sort(key=by_key_and_stamp)
    return captures
