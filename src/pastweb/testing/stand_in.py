"""A stand-in for an archive of the Wayback Machine's kind: a CDX index, and replay by nearest capture."""

import base64
import bisect
import hashlib
import re
from collections.abc import Mapping
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any

from msgspec import Struct

from pastweb.model import times, urls
from pastweb.model.target import Target
from pastweb.testing.loopback import Answer, LoopbackServer, Seen

INDEX_PATH = "/cdx/search/cdx"
REPLAY_PATH = "/web/"
_by_time = attrgetter("time")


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

    @property
    def columns(self) -> dict[str, str]:
        return {
            "urlkey": self.key,
            "timestamp": self.stamp,
            "original": self.url,
            "mimetype": self.type.partition(";")[0],
            "statuscode": str(self.status),
            "digest": self.digest,
            "length": str(len(self.body)),
        }


class StandInArchive(LoopbackServer):
    def __init__(self) -> None:
        super().__init__()
        self.rows_per_page: int | None = None
        """A cap of its own on each reply, below whatever limit is asked."""
        self.links_neighbours = True
        self._held: dict[str, list[Held]] = {}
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
        type: str = "text/html; charset=utf-8",
        headers: Mapping[str, str] = {},
    ) -> str:
        """Add a capture at the start of the period `at`, and give its snapshot URL."""
        data = body.encode() if isinstance(body, str) else body
        time = times.parse_period(at, "at").start
        digest = base64.b32encode(hashlib.sha1(data).digest()).decode()
        held = Held(url, urls.surt(url), times.stamp(time), time, status, type, data, digest, headers)
        bisect.insort(self._held.setdefault(held.key, []), held, key=_by_time)
        return self._address(held, "")

    def _address(self, held: Held, modifier: str) -> str:
        return f"{self.url}{REPLAY_PATH}{held.stamp}{modifier}/{held.url}"

    def _index(self, seen: Seen) -> Answer | None:
        if seen.path != INDEX_PATH:
            return None
        rows, limit = self._select(seen), int(seen.parameter("limit") or 10**9)
        start, key = int(seen.parameter("resumeKey") or 0), ""
        if limit < 0:
            rows = rows[limit:]
        end = start + min(abs(limit), self.rows_per_page or 10**9)
        if end < len(rows) and seen.parameter("showResumeKey"):
            key = f"\n{end}\n"
        lines = "".join(" ".join(row.columns.values()) + "\n" for row in rows[start:end])
        return Answer(lines + key, headers={"Content-Type": "text/plain"})

    def _select(self, seen: Seen) -> list[Held]:
        scope: Any = seen.parameter("matchType") or "exact"
        ranges = Target(urls.parse_url(seen.parameter("url"), "url"), scope).key_ranges()
        keys = sorted(key for key in self._held if any(start <= key < end for start, end in ranges))
        start, end = seen.parameter("from"), seen.parameter("to").ljust(14, "9")
        rows = [row for key in keys for row in self._held[key] if start <= row.stamp <= end]
        for condition in seen.query.get("filter", []):
            field, _, pattern = condition.partition(":")
            rows = [row for row in rows if re.fullmatch(pattern, row.columns[field])]
        if digits := seen.parameter("collapse").removeprefix("timestamp:"):
            rows = [next(run) for _, run in groupby(rows, key=lambda row: row.stamp[: int(digits)])]
        return rows

    def _nearest(self, seen: Seen) -> tuple[Held, list[Held], int] | None:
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
        for relation, index in (("first", 0), ("prev", place - 1), ("next", place + 1)):
            if self.links_neighbours and 0 <= index < len(series):
                address, date = self._address(series[index], ""), times.http_date(series[index].time)
                links.append(f'<{address}>; rel="{relation} memento"; datetime="{date}"')
        headers = {"Content-Type": held.type, "Memento-Datetime": times.http_date(held.time), **held.headers}
        if location := headers.get("Location"):
            headers["Location"] = f"{REPLAY_PATH}{held.stamp}id_/{urls.clean(location, held.url)}"
        return Answer(held.body, held.status, headers | {"Link": ", ".join(links)})
