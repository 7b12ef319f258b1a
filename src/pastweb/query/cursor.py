"""Cursors: where a listing stopped, in a form that survives new captures, failures and other processes."""

import base64
import zlib
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from pastweb.errors import InvalidArgument, Unsupported
from pastweb.model.capture import Capture
from pastweb.model.query import Query
from pastweb.providers.rows import Place, place_in
from pastweb.query.grouping import STAMP_DIGITS, Group, Per, page_rank
from pastweb.query.provider_rows import ProviderRows, rank_in_second

Mark = tuple[str, int, int]
"""A row's key, time and rank, made so that marks ascend in every listing."""
Stretch = tuple[Mark, Mark]
"""The rows after one mark, up to another."""

_FAR = 2**62
_START: Mark = ("", -_FAR, 0)
_END: Mark = ("\U0010ffff", 0, 0)


class Cursor(Struct, frozen=True, array_like=True):
    listing: int
    """A checksum of the arguments, as a cursor means nothing in another listing."""
    passed: Mark = _START
    bookmarks: dict[str, str] = {}
    owed: dict[str, list[Stretch]] = {}
    """What was listed without each provider that failed on the way."""

    def __str__(self) -> str:
        return base64.urlsafe_b64encode(msgspec.msgpack.encode(self)).decode().rstrip("=")

    def has_listed(self, provider: str, mark: Mark) -> bool:
        owed = self.owed.get(provider, ())
        return mark <= self.passed and not any(start < mark <= end for start, end in owed)


def checksum(*arguments: object) -> int:
    return zlib.crc32(repr(arguments).encode()) & 0xFFFF


def parse_cursor(text: str, listing: int) -> Cursor:
    try:
        cursor = msgspec.msgpack.decode(base64.urlsafe_b64decode(text + "=="), type=Cursor)
    except (ValueError, msgspec.MsgspecError) as error:
        raise InvalidArgument.expected("cursor", "the cursor of a `continue:` line", text) from error
    if cursor.listing != listing:
        raise InvalidArgument.of(
            "cursor", "belongs to another listing; send the arguments of its `continue:` line"
        )
    return cursor


class Paging(Struct, frozen=True):
    """Tells the rows of earlier pages from new ones.

    What a provider owes is listed again from all of them, as only that shows which of its rows are new.
    """

    cursor: Cursor
    query: Query
    per: Per

    def mark(self, capture: Capture) -> Mark:
        """All the captures of a period or a page have the same one."""
        place = place_in(self.query)(capture)
        if self.per not in ("capture", "change"):
            return *self._section(place), page_rank(capture) if place[0] else 0
        return *self._section(place), rank_in_second(capture) * (-1 if self.query.newest_first else 1)

    def has_listed(self, capture: Capture) -> bool:
        return self.cursor.has_listed(capture.provider, self.mark(capture))

    def shown_from(self, group: Group) -> list[Capture]:
        """The captures from which an earlier page made this row, if one did."""
        if not group.latest:
            return list(filter(self.has_listed, [group.opening]))
        listed = list(filter(self.has_listed, group.latest.values()))
        return listed if any(capture.provider in group.chosen_by for capture in listed) else []

    def may_have_shown(self, mark: Mark, sources: Sequence[ProviderRows]) -> bool:
        """Whether a provider that listed this place before has now failed short of it."""
        return any(
            self._reached(source) < mark and self.cursor.has_listed(source.provider.name, mark)
            for source in sources
        )

    def after(self, last: Mark, caught_up: Mark, sources: Sequence[ProviderRows]) -> Cursor:
        """For a page that ends at `last`, and gives what was owed as far as `caught_up`."""
        earlier = self.cursor
        passed, owed = max(earlier.passed, last), {}
        for source in sources:
            name, reached = source.provider.name, self._reached(source)
            paid = min(last, caught_up, reached)
            stretches = [(max(start, paid), end) for start, end in earlier.owed.get(name, ()) if end > paid]
            if (start := max(reached, earlier.passed)) < passed:
                is_adjacent = stretches and stretches[-1][1] == start
                stretches.append((stretches.pop()[0] if is_adjacent else start, passed))
            if stretches:
                owed[name] = stretches
        resumes_at = min([passed, *(stretches[0][0] for stretches in owed.values())])
        # Under a wildcard, the run of one spelling may have opened anywhere in the key.
        parts = 1 if self.per == "change" and self.query.target.scope != "exact" else 2
        bookmarks = earlier.bookmarks | {
            source.provider.name: bookmark
            for source in sources
            for place, bookmark in source.bookmarks
            if bookmark and self._section(place)[:parts] < resumes_at[:parts]
        }
        return Cursor(earlier.listing, passed, bookmarks, owed)

    def _section(self, place: Place) -> tuple[str, int]:
        digits = 0 if self.per == "url" else STAMP_DIGITS.get(self.per, 17)
        time = int(place[1][:digits].ljust(17, "0"))
        return place[0], -time if self.query.newest_first else time

    def _reached(self, source: ProviderRows) -> Mark:
        """How far its rows are known. One that cannot take the query at all owes nothing."""
        if not source.has_stopped_short:
            return _END
        if source.last_place is None:
            return _END if isinstance(source.error, Unsupported) else _START
        return *self._section(source.last_place), _FAR
