"""A change that recurs on many of a site's pages is of their surroundings, whatever their markup says."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from sqlite3 import Connection

from msgspec.structs import replace

from pastweb.history.site.result import Recurring, SitePage
from pastweb.text.diff.wording import Folded, WordingChange

_MANY_PAGES = 4
_MENU_LINE_CHARS = 40
_LINES_NAMED = 2_000
SCHEMA = """
CREATE TABLE lines (kind, line, nth, folder, pages, PRIMARY KEY (kind, line, nth, folder));
CREATE TABLE recurring (kind, line, nth, folder, PRIMARY KEY (kind, line, nth, folder));
CREATE TABLE folded (kind, line, url, pages, PRIMARY KEY (kind, line));
"""
# On half of the site's pages; or short, and on nearly all of a folder's.
_FIND = """
INSERT INTO recurring SELECT kind, line, nth, '' FROM lines GROUP BY kind, line, nth
HAVING sum(pages) >= :many AND 2 * sum(pages) >= (SELECT total(is_compared) FROM pages)
UNION SELECT kind, line, nth, folder FROM lines
JOIN (SELECT folder, total(is_compared) AS compared FROM pages GROUP BY folder) USING (folder)
WHERE folder != '' AND length(line) <= :short AND pages >= :many AND pages >= 0.9 * compared
"""

_Line = tuple[str, str, int]
"""What befell it, its text, and the how-manieth time on its page: a heading may have a menu item's words."""


def _lines(changes: Sequence[WordingChange]) -> Iterator[list[_Line]]:
    """Of each change. Which line is paired with which differs from page to page, so pairs are undone."""
    seen = Counter[tuple[str, str]]()
    for change in changes:
        sides = (
            {"moved": change.after}
            if change.kind == "moved"
            else {"removed": change.before, "added": change.after}
        )
        lines = []
        for line in ((kind, line) for kind, text in sides.items() for line in text.split("\n") if line):
            seen[line] += 1
            lines.append((*line, seen[line]))
        yield lines


def count(database: Connection, changes: Sequence[WordingChange], folder: str) -> None:
    database.executemany(
        "INSERT INTO lines VALUES (?, ?, ?, ?, 1) ON CONFLICT DO UPDATE SET pages = pages + 1",
        [(*line, folder) for lines in _lines(changes) for line in lines],
    )


def find(database: Connection) -> None:
    database.execute(_FIND, {"many": _MANY_PAGES, "short": _MENU_LINE_CHARS})


def fold(database: Connection, page: SitePage, around: Sequence[WordingChange], folder: str) -> SitePage:
    """`around` are the changes that the page alone showed to be of its surroundings."""
    query = "SELECT 1 FROM recurring WHERE kind = ? AND line = ? AND nth = ? AND folder IN ('', ?)"
    changes, own, folded, cut = [*around, *page.changes], [], list[_Line](), 0
    for number, (change, lines) in enumerate(zip(changes, _lines(changes), strict=True)):
        # A status that is reworded throughout a folder is news of each of its pages.
        is_own = number >= len(around)
        scope = "" if is_own and change.kind == "reworded" else folder
        recurring = [line for line in lines if database.execute(query, (*line, scope)).fetchone()]
        rest = "\n".join(line[1] for line in lines if line not in recurring)
        if is_own and (not recurring or (rest and change.kind == "reworded") or change.is_renumbering):
            own.append(change)
            continue
        folded += recurring
        cut += is_own
        if is_own and rest:
            own.append(replace(change, before=change.before and rest, after=change.after and rest))
    database.executemany(
        "INSERT INTO folded VALUES (?, ?, ?, 1) ON CONFLICT DO UPDATE SET pages = pages + 1",
        [(*line, page.url) for line in dict.fromkeys(line[:2] for line in folded)],
    )
    if not cut:
        return page
    page = replace(page, changes=own, folded=page.folded + Folded(surroundings=cut))
    return page if own else replace(page, state="unchanged")


def named(database: Connection) -> list[Recurring]:
    """Lines that came and went on the same pages are told as one change."""
    query = "SELECT pages, url, kind = 'moved', kind, line FROM folded ORDER BY 1 DESC, 2, 3, rowid LIMIT ?"
    found = []
    for (pages, url, _), group in groupby(database.execute(query, (_LINES_NAMED,)), lambda row: row[:3]):
        rows = list(group)
        before, after, moved = (
            "\n".join(row[4] for row in rows if row[3] == kind) for kind in ("removed", "added", "moved")
        )
        change = WordingChange(
            "reworded" if before and after else rows[0][3], "", before or moved, after or moved
        )
        found.append(Recurring(change, pages, url))
    return found
