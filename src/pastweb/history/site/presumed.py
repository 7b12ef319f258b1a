"""The pages whose fate is presumed from the index, and which of them to read as a check.

Equal digests, a first capture, and a 200 followed by a 404 all tell a page's fate without a request. But
they do so only if the bytes are a page, and not a shell for scripts or a notice that the page is missing.
"""

import zlib
from sqlite3 import Connection

from msgspec.structs import replace

from pastweb.history.site.result import Doubt, SitePage
from pastweb.model.capture import Capture

SCHEMA = "CREATE TABLE presumed (state, bytes, turn, to_read, pages, is_page, PRIMARY KEY (state, bytes));"
_SAMPLE = 5
_SHARED = 4
"""The same bytes at so many addresses may well be a shell or an error page."""
# Shared bytes, and a sample of the others in each state. Where that has shown the index to mislead, all.
_DUE = """
SELECT id FROM (
    SELECT rowid AS id, *, row_number() OVER (PARTITION BY state, pages < :shared ORDER BY turn) AS nth
    FROM presumed
)
WHERE to_read NOT NULL AND (state != 'unknown' OR :knows_first) AND (
    pages >= :shared OR nth <= :sample
    OR state IN (SELECT state FROM presumed WHERE NOT is_page AND pages < :shared)
)
ORDER BY turn
"""


def evidence(page: SitePage) -> Capture | None:
    """The capture that is presumed to be a page. A new one is `unknown` until the site is settled."""
    return page.after if page.state == "unknown" else page.before


def _key(page: SitePage) -> tuple[str, str]:
    capture = evidence(page)
    return page.state, (capture and capture.content_digest) or page.url


def add(database: Connection, page: SitePage, to_read: bytes) -> None:
    if evidence(page):
        database.execute(
            "INSERT INTO presumed VALUES (?, ?, ?, ?, 1, NULL) ON CONFLICT DO UPDATE SET pages = pages + 1",
            (*_key(page), zlib.crc32(page.url.encode()), to_read),
        )


def due(database: Connection, knows_first: bool) -> list[int]:
    """The rows to check next. Without `knows_first` no first capture counts, so none needs checking."""
    values = {"shared": _SHARED, "sample": _SAMPLE, "knows_first": knows_first}
    return [id for (id,) in database.execute(_DUE, values)]


def record(database: Connection, page: SitePage, checked: SitePage | None) -> None:
    """What reading a presumed page showed holds for all that have its bytes."""
    is_page = checked is not None and checked.doubt not in ("not the page", "cannot be compared")
    database.execute(
        "UPDATE presumed SET to_read = NULL, is_page = ? WHERE state = ? AND bytes = ?",
        (None if checked and checked.is_presumed else is_page, *_key(page)),
    )


def settle(database: Connection, page: SitePage) -> SitePage:
    query = "SELECT is_page FROM presumed WHERE state = ? AND bytes = ? AND is_page NOT NULL"
    if not page.is_presumed or not (row := database.execute(query, _key(page)).fetchone()):
        return page
    if row[0]:
        return replace(page, is_presumed=False)
    detail = "other addresses have the same bytes, which do not show a page's words"
    is_old_and_equal = page.state == "unchanged" and not page.first_captured
    doubt: Doubt = "cannot be compared" if is_old_and_equal else "not the page"
    return replace(page, state="unknown", doubt=doubt, detail=detail)
