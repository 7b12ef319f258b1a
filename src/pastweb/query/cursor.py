"""Cursors: where a listing stopped, in a form that survives new captures and other processes."""

import base64
import zlib

import msgspec
from msgspec import Struct

from pastweb.errors import InvalidArgument
from pastweb.model import urls
from pastweb.model.capture import Capture

Place = tuple[str, str]
"""Where a row sorts: key and stamp. One URL's rows have no key here, as archives spell keys differently."""
Mark = tuple[Place, tuple[int, int]]
"""A row's place, and its rank there."""

BEFORE_ANY_RANK, AFTER_ANY_RANK = (-1, 0), (1_000_000, 0)


def rank_in_second(capture: Capture) -> tuple[int, int]:
    """Orders captures with equal key and stamp, the same way whichever provider lists them."""
    told_apart_by = f"{urls.clean(capture.url) or capture.url} {capture.digest}"
    return capture.time.microsecond, zlib.crc32(told_apart_by.encode())


class Cursor(Struct, frozen=True, array_like=True):
    listing: int
    """A checksum of the arguments, as a cursor means nothing in another listing."""
    passed: Mark
    bookmarks: dict[str, str]
    behind: dict[str, Mark | None]
    """Providers that failed on the way, and how far their rows have been listed, if at all."""

    def passed_in(self, provider: str) -> Mark | None:
        return self.behind.get(provider, self.passed)

    def __str__(self) -> str:
        return base64.urlsafe_b64encode(msgspec.msgpack.encode(self)).decode().rstrip("=")


def checksum(*arguments: object) -> int:
    return zlib.crc32(repr(arguments).encode()) & 0xFFFF


def parse_cursor(text: str, listing: int) -> Cursor:
    try:
        cursor = msgspec.msgpack.decode(base64.urlsafe_b64decode(text + "=="), type=Cursor)
    except (ValueError, msgspec.MsgspecError) as error:
        raise InvalidArgument.expected("cursor", "the cursor of a `continue:` line", text) from error
    if cursor.listing != listing:
        raise InvalidArgument(
            "cursor: belongs to another listing; send the arguments of its `continue:` line"
        )
    return cursor
