"""A stand-in for an archive of the Wayback Machine's kind: a CDX index, and replay by nearest capture."""

import base64
import bisect
import hashlib
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import groupby, islice
from operator import attrgetter
from typing import Any

from msgspec import Struct

from pastweb.model import times, urls
from pastweb.model.capture import REVISIT_TYPE
from pastweb.model.target import Target
from pastweb.testing.loopback import Answer, LoopbackServer, Seen

INDEX_PATH = "/cdx/search/cdx"
REPLAY_PATH = "/web/"
_HTML = "text/html; charset=utf-8"
_COLUMNS = "urlkey,timestamp,original,mimetype,statuscode,digest,length"
_by_time, _by_stamp = attrgetter("time"), attrgetter("stamp")


class Held(Struct, frozen=True):
    url: str
    key: str
    stamp: str
    time: datetime
    status: int
    type: str
    body: bytes
    digest: str
    headers: Mapping[str, str]
    is_revisit: bool = False

    @property
    def columns(self) -> dict[str, str]:
        return {
            "urlkey": self.key,
            "timestamp": self.stamp,
            "original": self.url,
            "mimetype": REVISIT_TYPE if self.is_revisit else self.type.partition(";")[0],
            "statuscode": "-" if self.is_revisit else str(self.status),
            "digest": self.digest,
            "length": str(len(self.body)),
        }


def _bytes_and_digest(body: str | bytes) -> tuple[bytes, str]:
    data = body.encode() if isinstance(body, str) else body
    return data, base64.b32encode(hashlib.sha1(data).digest()).decode()


class _Series(Sequence[Held]):
    """Captures that are made only when they are looked at."""

    def __init__(self, count: int, make: Callable[[int], Held]) -> None:
        self._numbers, self._make = range(count), make

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, number: Any) -> Any:
        return self._make(self._numbers[number])


class StandInArchive(LoopbackServer):
    def __init__(self) -> None:
        super().__init__()
        self.rows_per_page: int | None = None
        """A cap of its own on each reply, below whatever limit is asked."""
        self.links_neighbours = True
        self.index_delay_s = 0.0
        self.replay_delay_s = 0.0
        """For each hop: a redirect to the nearest capture takes as long as the capture."""
        self.max_scan_rows = 150_000
        """Past so many rows, `limit=-N` stops looking and says nothing, and a wildcard gives 504."""
        self.rows_per_block = 3_000
        """`fastLatest` reads only the last block."""
        self._held: dict[str, Sequence[Held]] = {}
        self.handle(self._index)
        self.handle(self._replay)

    @property
    def row(self) -> dict[str, Any]:
        """Its `[providers.NAME]` table."""
        return {
            "dialect": "cdx",
            "server": "wayback",
            "index": self.url + INDEX_PATH,
            "replay": f"{self.url}{REPLAY_PATH}{{timestamp}}id_/{{url}}",
            "newest_first": "limit=-N",
            "replay_is_complete": True,
        }

    @property
    def index_queries(self) -> list[Seen]:
        return [seen for seen in self.requests if seen.path == INDEX_PATH]

    @property
    def bodies_served(self) -> list[str]:
        """The replay paths that led to a capture and not to a redirect or a 404."""
        return [seen.target for seen in self.requests if self._exactly(seen)]

    def holds(
        self,
        url: str,
        at: str,
        body: str | bytes = "<p>A page.</p>",
        *,
        status: int = 200,
        type: str = _HTML,
        headers: Mapping[str, str] = {},
        revisit: bool = False,
    ) -> str:
        """Add a capture at the start of the period `at`, and give its snapshot URL.

        A revisit replays like any other, but its index row has no status and no type.
        """
        time, key = times.parse_period(at, "at").start, urls.surt(url)
        held = Held(
            url, key, times.stamp(time), time, status, type, *_bytes_and_digest(body), headers, revisit
        )
        series = self._held.setdefault(key, [])
        assert isinstance(series, list), "holds_many gave this page all its captures"
        bisect.insort(series, held, key=_by_time)
        return self._address(held, "")

    def holds_many(
        self,
        url: str,
        count: int,
        body: Callable[[int], str | bytes] = lambda number: "<p>A page.</p>",
        *,
        start: str = "2005",
        every_s: int = 1_000,
        status: Callable[[int], int] = lambda number: 200,
    ) -> Sequence[Held]:
        """Give a page all its captures, numbered from 0, at no cost however many they are."""
        first, key = times.parse_period(start, "start").start, urls.surt(url)

        def make(number: int) -> Held:
            time = first + timedelta(seconds=number * every_s)
            data, digest = _bytes_and_digest(body(number))
            return Held(url, key, times.stamp(time), time, status(number), _HTML, data, digest, {})

        self._held[key] = _Series(count, make)
        return self._held[key]

    def delay_s(self, seen: Seen) -> float:
        return self.latency_s + (self.index_delay_s if seen.path == INDEX_PATH else self.replay_delay_s)

    def _address(self, held: Held, modifier: str) -> str:
        return f"{self.url}{REPLAY_PATH}{held.stamp}{modifier}/{held.url}"

    def _index(self, seen: Seen) -> Answer | None:
        if seen.path != INDEX_PATH:
            return None
        scope: Any = seen.parameter("matchType") or "exact"
        covers = Target(urls.parse_url(seen.parameter("url"), "url"), scope).covers
        pages = [self._held[key] for key in sorted(filter(covers, self._held))]
        scan = range(_resumed_at(seen.parameter("resumeKey"), pages), sum(map(len, pages)))
        limit = int(seen.parameter("limit") or 10**9)
        size = min(abs(limit), self.rows_per_page or 10**9)
        found = self._last_rows(seen, pages, scan, -limit) if limit < 0 else _select(seen, pages, scan)
        rows = list(islice(found, size + 1))
        end = rows.pop()[0] if len(rows) > size else scan.stop
        if scope != "exact" and end - scan.start > self.max_scan_rows:
            return Answer("<h1>504 Gateway Time-out</h1>", 504)
        key = (
            f"\n{_resume_key(rows, end, pages)}\n"
            if end < scan.stop and seen.parameter("showResumeKey")
            else ""
        )
        return _plain(_lines(rows, seen) + key)

    def _last_rows(self, seen: Seen, pages: list[Sequence[Held]], scan: range, count: int) -> list["_Row"]:
        if len(pages) == 1 and (count == 1 or seen.parameter("fastLatest")) and not seen.parameter("to"):
            # Only the index's last block is read, so there may be fewer rows than were asked for.
            scan = scan[(len(scan) - 1) // self.rows_per_block * self.rows_per_block :]
        elif len(pages) == 1:
            first = bisect.bisect_left(pages[0], seen.parameter("from"), key=_by_stamp)
            scan = range(max(first, scan.start), scan.stop)[: self.max_scan_rows]
        return list(deque(_select(seen, pages, scan), count))

    def _nearest(self, seen: Seen) -> tuple[Held, Sequence[Held], int] | None:
        asked = re.fullmatch(rf"{REPLAY_PATH}(\d{{14}})(?:id_)?/(.+)", seen.target)
        if not asked or not (held := self._held.get(urls.surt(asked[2]))):
            return None
        time = times.parse_period(asked[1], "timestamp").start
        after = bisect.bisect_left(held, time, key=_by_time)
        around = range(max(after - 1, 0), min(after + 3, len(held)))
        place = min(around, key=lambda index: (abs(held[index].time - time), held[index].url != asked[2]))
        return held[place], held, place

    def _exactly(self, seen: Seen) -> bool:
        found = self._nearest(seen)
        return found is not None and seen.target.startswith(REPLAY_PATH + found[0].stamp)

    def _replay(self, seen: Seen) -> Answer | None:
        if not (found := self._nearest(seen)):
            return None
        held, series, place = found
        if not self._exactly(seen):
            return Answer(status=302, headers={"Location": self._address(held, "id_")})
        links = [f'<{held.url}>; rel="original"']
        neighbours = {"first": 0, "prev": place - 1, "next": place + 1, "last": len(series) - 1}
        for relation, index in neighbours.items():
            if self.links_neighbours and 0 <= index < len(series):
                address, date = self._address(series[index], ""), times.http_date(series[index].time)
                links.append(f'<{address}>; rel="{relation} memento"; datetime="{date}"')
        headers = {"Content-Type": held.type, "Memento-Datetime": times.http_date(held.time), **held.headers}
        if location := headers.get("Location"):
            headers["Location"] = f"{REPLAY_PATH}{held.stamp}id_/{urls.clean(location, held.url)}"
        return Answer(held.body, held.status, headers | {"Link": ", ".join(links)})


_Row = tuple[int, dict[str, str]]
"""A row's number in the scan, and its columns."""


def _resume_key(rows: list[_Row], end: int, pages: list[Sequence[Held]]) -> str:
    """As Wayback's, the last row's key and stamp; or a number, where the next row has the same."""
    place = f"{rows[-1][1]['urlkey']} {rows[-1][1]['timestamp']}"
    key = base64.urlsafe_b64encode(zlib.compress(place.encode())).decode().rstrip("=")
    return key if _resumed_at(key, pages) == end else str(end)


def _resumed_at(resume_key: str, pages: list[Sequence[Held]]) -> int:
    if not resume_key or resume_key.isdigit():
        return int(resume_key or 0)
    place = zlib.decompress(base64.urlsafe_b64decode(f"{resume_key}===")).decode()
    key, _, stamp = place.rpartition(" ")
    return sum(
        bisect.bisect_right(series, (key, stamp), key=lambda held: (held.key, held.stamp)) for series in pages
    )


def _plain(text: str, status: int = 200) -> Answer:
    return Answer(text, status, {"Content-Type": "text/plain"})


def _lines(rows: list[_Row], seen: Seen) -> str:
    names = (seen.parameter("fl") or _COLUMNS).split(",")
    return "".join(" ".join([columns.get(name, "-") for name in names]) + "\n" for _, columns in rows)


def _select(seen: Seen, pages: list[Sequence[Held]], scan: range) -> Iterator[_Row]:
    field, _, digits = seen.parameter("collapse").partition(":")
    filters = [condition.split(":", 1) for condition in seen.query.get("filter", [])]
    skips = int(digits) if field == "timestamp" and digits and not filters else 0
    rows = (
        (number, columns)
        for number, columns in _in_dates(seen, pages, scan, skips)
        if all(
            bool(re.fullmatch(test, columns[name.lstrip("!")])) != (name[0] == "!") for name, test in filters
        )
    )
    if not field:
        return rows
    return (next(run) for _, run in groupby(rows, key=lambda row: row[1][field][: int(digits or 10**6)]))


def _in_dates(seen: Seen, pages: list[Sequence[Held]], scan: range, skips: int) -> Iterator[_Row]:
    """With `skips`, rows whose stamps share so many digits with the last one are passed over unmade."""
    start, end, offset = seen.parameter("from"), seen.parameter("to").ljust(14, "9"), 0
    for series in pages:
        place = max(bisect.bisect_left(series, start, key=_by_stamp), scan.start - offset)
        stop = min(bisect.bisect_right(series, end, key=_by_stamp), scan.stop - offset)
        while place < stop:
            held = series[place]
            yield offset + place, held.columns
            last_alike = held.stamp[:skips].ljust(14, "9")
            place = bisect.bisect_right(series, last_alike, place, key=_by_stamp) if skips else place + 1
        offset += len(series)
