"""Cursors: where a listing stopped, in a form that survives new captures and other processes."""

import base64
import zlib

import msgspec
from msgspec import Struct

from pastweb.errors import InvalidArgument
from pastweb.model.capture import Capture


def rank_in_second(capture: Capture) -> tuple[int, int]:
    """Orders captures with equal key and stamp, the same way whoever lists them."""
    return capture.time.microsecond, zlib.crc32(capture.snapshot.encode())


class Cursor(Struct, frozen=True, array_like=True):
    listing: int
    """A checksum of the arguments, as a cursor means nothing in another listing."""
    place: tuple[str, str]
    rank: tuple[int, int]
    bookmarks: dict[str, str]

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
