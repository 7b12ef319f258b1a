"""The questions that the catalogue answers."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from sqlite3 import Row
from typing import NamedTuple

import msgspec

from pastweb.model import urls
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.entry import ArchiveTotals, Summary
from pastweb.model.query import Query
from pastweb.model.target import Target
from pastweb.model.times import ALL_TIME, Period
from pastweb.store.catalogue import Catalogue, state_of
from pastweb.store.records import TEXT_CUT, Sighting, from_ticks, to_ticks

# Anyone can write a file that names an archive, so an imported capture never answers for one.
_COPIES = "SELECT * FROM sightings WHERE provider != 'local' AND warc IS NOT NULL AND imported IS NULL"
_NEWEST_COPY = _COPIES + " AND {} ORDER BY bytes_from IS NULL DESC, partial IS NULL DESC, kept DESC"
_WHOLE_BESIDE = """EXISTS (SELECT 1 FROM places w INDEXED BY places_by_page CROSS JOIN sightings o USING (id)
    WHERE w.page_key = p.page_key AND w.stamp = p.stamp AND o.partial IS NULL AND o.status IS s.status)"""
_RECENT_VISITS = 32
_OLDER_COMPARED = 3
_SAME_ARCHIVE = "provider = ? AND collection IS ?"


class Selection(NamedTuple):
    """The sightings that meet every condition given."""

    ids: tuple[str, ...] = ()
    site: Target | None = None
    window: Period = ALL_TIME
    query: str = ""
    type: str = ""

    def condition(self, table: str) -> tuple[str, list[object]]:
        """SQL and its values, for all but the query."""
        conditions = [f"{table}.time BETWEEN ? AND ?"]
        values: list[object] = [*map(to_ticks, self.window)]
        if self.type:
            conditions.append(f"{table}.type = ?")
            values.append(self.type)
        if self.ids:
            conditions.append(f"{table}.id IN (SELECT value FROM json_each(?))")
            values.append(as_json(self.ids))
        if self.site:
            held, bounds = _held_by(self.site)
            conditions.append(f"{table}.id IN (SELECT id FROM places WHERE {held})")
            values += bounds
        return " AND ".join(conditions), values


def as_json(values: Iterable[object]) -> str:
    """A list, as `json_each` takes it."""
    return msgspec.json.encode(list(values)).decode()


def _held_by(target: Target, table: str = "places") -> tuple[str, list[str]]:
    """`Target.holds` in SQL, for a row of `places`."""
    ranges = target.key_ranges(urls.page_key)
    held = " OR ".join(["(page_key >= ? AND page_key < ?)"] * len(ranges))
    values = [bound for bounds in ranges for bound in bounds]
    if target.pattern:
        values += [target.url, target.scope, target.pattern]
        return f"({held}) AND holds(?, ?, ?, {table}.url)", values
    return f"({held})", values


def sighting(catalogue: Catalogue, id: str) -> Row | None:
    return catalogue.one("SELECT * FROM sightings WHERE id = ?", id)


def part(catalogue: Catalogue, id: str) -> Row | None:
    return catalogue.one("SELECT * FROM parts WHERE id = ?", id)


def sighting_or_part(catalogue: Catalogue, id: str) -> Row | None:
    return sighting(catalogue, id) or part(catalogue, id)


def original(catalogue: Catalogue, of: Sighting) -> Row | None:
    """The record that holds these bytes. It is of the same URL, so that no page depends on another."""
    table = "parts" if of.is_part else "sightings"
    query = f"SELECT * FROM {table} WHERE sha256 = ? AND url = ? AND is_revisit = 0 ORDER BY kept DESC"
    return catalogue.one(query, of.sha256, of.capture.url)


def holder_of(catalogue: Catalogue, digest: str) -> Row | None:
    """A record that holds the bytes with this base32 SHA-1 or hex SHA-256, whatever its URL."""
    places = (("sightings", "digest"), ("sightings", "sha256"), ("parts", "sha256"))
    queries = (f"SELECT * FROM {table} WHERE {column} = ? AND is_revisit = 0" for table, column in places)
    return next((row for query in queries if (row := catalogue.one(query, digest))), None)


def copy(catalogue: Catalogue, provider: str, collection: str | None, url: str, stamp: str) -> Row | None:
    query = _NEWEST_COPY.format(f"{_SAME_ARCHIVE} AND url = ? AND stamp = ?")
    return catalogue.one(query, provider, collection, url, stamp)


def copy_at(
    catalogue: Catalogue, provider: str, collection: str | None, key: str, time: datetime
) -> Row | None:
    query = _NEWEST_COPY.format(f"{_SAME_ARCHIVE} AND key = ? AND time = ?")
    return catalogue.one(query, provider, collection, key, to_ticks(time))


def copy_of_snapshot(catalogue: Catalogue, snapshot: str) -> Row | None:
    return catalogue.one(_NEWEST_COPY.format("snapshot = ?"), snapshot)


def copy_with_digest(catalogue: Catalogue, provider: str, digest: str, status: int) -> Row | None:
    """By the digest that an archive listed, which differs from that of bytes which replay recompressed."""
    query = f"{_COPIES} AND listed_digest = ? AND status = ? AND provider = ?"
    return catalogue.one(query, digest, status, provider)


def converted_by_another(catalogue: Catalogue, of: Sighting) -> list[Row]:
    """The last few other bodies of the source, where their text is not this release's."""
    rows = catalogue.run(
        "SELECT s.* FROM places p INDEXED BY places_by_page CROSS JOIN sightings s USING (id)"
        " WHERE page_key = ? AND p.stamp <= ? AND source = ? ORDER BY p.stamp DESC, p.time DESC LIMIT ?",
        *(urls.page_key(of.source), of.capture.stamp, of.source, _RECENT_VISITS),
    )
    bodies = {row["sha256"]: row for row in rows if row["sha256"] and not row["partial"]}
    last = list(bodies.values())[:_OLDER_COMPARED]
    return [row for row in last if row["converter"] != of.converter and row["sha256"] != of.sha256]


def run_before(
    catalogue: Catalogue, of: Sighting, compared: Mapping[str, bool]
) -> tuple[datetime | None, datetime | None]:
    """When the source was last visited before this, and since when it has read the same."""
    if of.type == "capture" or of.imported:
        return None, None
    visits = catalogue.run(
        "SELECT time, status, sha256, state, partial FROM sightings WHERE type != 'capture'"
        " AND imported IS NULL AND source = ? AND time <= ? AND id != ? ORDER BY time DESC",
        *(of.source, to_ticks(of.capture.time), of.id),
    )
    is_same, states = {**compared, of.sha256: True}, {state_of(of)}
    last = since = None
    for time, status, sha256, state, partial in visits:
        last = last or from_ticks(time)
        is_cut = {partial, of.partial} - {None, TEXT_CUT}
        if is_cut or status not in (None, of.capture.status) or not is_same.get(sha256, state in states):
            break
        # Equal bytes link the texts of two converters, and equal texts link different bytes.
        is_same[sha256], since = True, from_ticks(time)
        states |= {state} - {None}
    visits.close()
    return last, since


def unfinished(catalogue: Catalogue, tries: int, tried_before: datetime) -> list[Row]:
    """The sightings whose text is lost or cut short, and that are due for another try."""
    return catalogue.run(
        "SELECT s.* FROM unfinished u CROSS JOIN sightings s USING (id) WHERE tries < ? OR tried < ?"
        " GROUP BY awaits ORDER BY s.partial IS NOT NULL, tried",
        *(tries, to_ticks(tried_before)),
    ).fetchall()


def _holder(row: Row) -> str | None:
    """Marked where it is only a file's word, so that it is never taken for that archive's own row."""
    if row["provider"] == LOCAL:
        return None
    return f"{row['provider']} (imported)" if row["imported"] else str(row["provider"])


def local_capture(row: Row, url: str | None = None, key: str | None = None) -> Capture:
    is_copy = row["provider"] != LOCAL
    return Capture(
        provider=LOCAL,
        url=url or row["url"],
        time=from_ticks(row["time"]),
        stamp=row["stamp"],
        key=key or urls.surt(row["url"]),
        snapshot=row["snapshot"] if is_copy else row["id"],
        status=row["status"],
        type=row["media_type"],
        digest=row["digest"],
        estimated=bool(row["estimated"]),
        holder=_holder(row),
        locator=row["id"],
        imported_from=row["provider"] if is_copy and row["imported"] else None,
    )


def captures(
    catalogue: Catalogue, query: Query, after: Capture | None, limit: int, *, by_key: bool
) -> list[Capture]:
    """Of two copies of one capture, the one kept later counts as the newer. A whole one hides a partial."""
    target = query.target
    # Archives file `?q=a+b` apart from `?q=a%20b`, so that one page is sought by its own key.
    is_spaced = target.scope == "exact" and "%20" in urls.page_key(target.url).partition("?")[2]
    key, key_of = ("p.page_key", urls.page_key) if is_spaced else ("p.key", urls.surt)
    columns = (key, "p.stamp", "p.time", "s.kept", "p.id", "p.page_key")
    beyond, direction = ("<", "DESC") if query.newest_first else (">", "ASC")
    conditions = ["p.time BETWEEN ? AND ?", f"(s.partial IS NULL OR NOT {_WHOLE_BESIDE})"]
    values: list[object] = [*map(to_ticks, query.window)]
    if not by_key:
        held, bounds = _held_by(target, "p")
        conditions.append(held.replace("page_key", "+page_key"))  # the rows are sought and sorted by `key`
        values += bounds
    ranges = target.key_ranges(key_of)
    last_key = ranges[0][0] if is_spaced or not after else after.key
    if after:
        kept = catalogue.value("SELECT kept FROM sightings WHERE id = ?", after.locator) or 0
        conditions.append(f"({', '.join(columns)}) {beyond} (?, ?, ?, ?, ?, ?)")
        values += [last_key, after.stamp, to_ticks(after.time), kept, after.locator or ""]
        values.append(urls.page_key(after.url))
    found: list[Capture] = []
    for start, end in reversed(ranges) if query.newest_first else ranges:
        # The bounds are narrowed to `after` here, so that each page of a long listing starts with one seek.
        low, high = (start, ""), (end, "")
        if after and query.newest_first:
            high = min(high, (last_key, after.stamp + "!"))
        elif after:
            low = max(low, (last_key, after.stamp))
        rows = catalogue.run(
            "SELECT s.*, p.url AS place_url, p.key AS place_key"
            " FROM places p CROSS JOIN sightings s USING (id)"
            f" WHERE ({key}, p.stamp) >= (?, ?) AND ({key}, p.stamp) < (?, ?) AND {' AND '.join(conditions)}"
            f" ORDER BY {', '.join(f'{column} {direction}' for column in columns)} LIMIT ?",
            *(*low, *high, *values, limit - len(found)),
        )
        asked_key = urls.surt(target.url) if is_spaced else None
        found += [local_capture(row, row["place_url"], asked_key or row["place_key"]) for row in rows]
    return found


def _seen_before(selection: Selection) -> tuple[str, list[object]]:
    """That a listing has the entry of the sighting `s` already. A line without a record is always listed."""
    # The unary plus keeps SQLite from going through a whole site for each sighting.
    condition, values = selection.condition("+o")
    earlier = (
        "SELECT 1 FROM sightings o WHERE o.version = s.version"
        " AND ((o.time, o.id) < (s.time, s.id) OR s.partial IS NOT NULL)"
        " AND (o.partial IS NOT NULL, o.time, o.id) < (s.partial IS NOT NULL, s.time, s.id)"
    )
    return f"(s.warc IS NOT NULL AND EXISTS ({earlier} AND {condition}))", values


def newest_entries(catalogue: Catalogue, selection: Selection, after: Row | None, limit: int) -> list[Row]:
    """Each entry that has a selected sighting, at the first of them."""
    (condition, values), (seen, more) = selection.condition("s"), _seen_before(selection)
    return catalogue.run(
        f"SELECT * FROM sightings s WHERE (time, id) < (?, ?) AND {condition} AND NOT {seen}"
        " ORDER BY time DESC, id DESC LIMIT ?",
        *((after["time"], after["id"]) if after else (to_ticks(selection.window.end) + 1, "")),
        *(*values, *more, limit),
    ).fetchall()


def count_entries(catalogue: Catalogue, selection: Selection) -> int:
    """Of `newest_entries`. Only the versions that were seen more than once need a closer look."""
    (condition, values), (seen, more) = selection.condition("s"), _seen_before(selection)
    repeated = (
        "SELECT version FROM sightings INDEXED BY repeats WHERE is_first IS NULL"
        " UNION SELECT version FROM sightings INDEXED BY later_versions WHERE version != text"
    )
    count = f"SELECT count(*) FROM sightings s WHERE {condition}"
    hidden = catalogue.value(f"{count} AND version IN ({repeated}) AND {seen}", *values, *more)
    if selection == Selection():
        count, values = "SELECT count(*) FROM sightings", []  # which SQLite does without reading a row
    return int(catalogue.value(count, *values) - hidden)


def selected(catalogue: Catalogue, selection: Selection, texts: set[bytes] | None) -> list[str]:
    """Oldest first, each page followed by what a browser loaded for it."""
    condition, values = selection.condition("s")
    ids = {id: None for id in selection.ids if part(catalogue, id)}
    pages = f"SELECT id, text FROM sightings s WHERE {condition} ORDER BY time, kept, id"
    loaded = "SELECT id, time FROM sightings WHERE page = ?1 UNION SELECT id, time FROM parts WHERE page = ?1"
    for id, text in catalogue.run(pages, *values):
        if texts is None or text in texts:
            ids[id] = None
            ids.update((row["id"], None) for row in catalogue.run(f"{loaded} ORDER BY time, id", id))
    return list(ids)


def summary(catalogue: Catalogue, row: Row) -> Summary:
    entry = catalogue.one("SELECT title, chars, file FROM entries WHERE text = ?", row["text"])
    title, chars, file = entry or ("", 0, row["warc"])
    retitled = "SELECT title FROM titles WHERE text = ? AND state = ?"
    title = catalogue.value(retitled, row["text"], row["state"]) or title
    seen = "SELECT count(DISTINCT time || ifnull(snapshot, '')), max(time) FROM sightings WHERE version = ?"
    [(count, last)] = catalogue.run(seen, row["version"]).fetchall()
    return Summary(
        id=row["id"],
        type=row["type"],
        source=row["source"],
        title=title,
        time=from_ticks(row["time"]),
        status=row["status"],
        holder=_holder(row),
        chars=chars,
        file=row["file"] or file,
        sightings=count,
        last_seen=from_ticks(last),
        partial=row["partial"],
        bytes_from=row["bytes_from"],
    )


def part_summary(row: Row, capture: Capture) -> Summary:
    return Summary(
        id=row["id"],
        type="part",
        source=capture.url,
        title="",
        time=capture.time,
        status=capture.status,
        holder=None,
        chars=0,
        file=row["warc"],
        sightings=1,
        last_seen=capture.time,
    )


def totals(catalogue: Catalogue) -> ArchiveTotals:
    tables = ("sightings WHERE file IS NOT NULL", "sightings", "files")
    entries, sightings, files = (catalogue.value(f"SELECT count(*) FROM {table}") for table in tables)
    return ArchiveTotals(entries, sightings, files, catalogue.damage())
