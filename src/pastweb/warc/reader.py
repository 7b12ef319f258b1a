"""The records of a WARC or ARC file, one at a time, with every damaged stretch named.

warcio takes a torn record for a whole one and drops what follows it, so the records are told apart here.
"""

import base64
import hashlib
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

from isal import isal_zlib

from pastweb.model import times
from pastweb.net.codings import GZIP_MAGIC, unchunked
from pastweb.warc.stream import GZIP, GZIP_WINDOW, ZSTD_STARTS, Break, ByteStream, Damaged, salvage, zstandard
from pastweb.warc.writer import BLANK_LINE

SUFFIXES = (".warc", ".warc.gz", ".warc.zst", ".arc", ".arc.gz")

_ARC_LINE = (
    rb"((?:https?|ftp|dns|filedesc):[^\n]{1,4096}?) [\d.a-f:-]+ (\d{12,14}) [^\n]{0,512} (\d{1,18})\r?\n"
)
_WARC_START = re.compile(rb"WARC/[01]\.\d+\r{0,2}\n(?=[A-Za-z-]+:)")
_ARC_START = re.compile(rb"(?m)^" + _ARC_LINE)
HEAD_END = re.compile(rb"\r{0,2}\n\r{0,2}\n")
_NEWLINES = re.compile(rb"[\r\n]*")
_MAX_HEAD_BYTES = 1 << 20
# A record is given out only when this much follows it, by when its gzip member's checksum has been checked.
_LOOKAHEAD_BYTES = 1 << 16
_ALGORITHMS = ("md5", "sha1", "sha256", "sha512")


class RawRecord(NamedTuple):
    offset: int
    member_end: int | None
    """Where its gzip member ends, if it has one."""
    head: bytes
    fields: dict[str, str]
    """Under lower-case names."""
    block: bytes
    is_cut: bool
    """The block is only the start of one that is past the size limit."""
    zipped_as: str = ""
    """The name of its file within a WACZ."""

    @property
    def place(self) -> str:
        return f"{self.zipped_as and self.zipped_as + ', '}byte {self.offset}"

    @property
    def kind(self) -> str:
        return self.fields.get("warc-type", "").lower()

    @property
    def url(self) -> str:
        return url_in(self.fields)

    def damaged(self, reason: str) -> Damaged:
        return _damaged(self.offset, self.fields, reason)._replace(place=self.place)


def fields_in(head: bytes) -> dict[str, str]:
    lines = re.split("\r?\n", HEAD_END.split(head, 1)[0].decode(errors="replace"))
    pairs = (line.partition(":") for line in lines[1:])
    return {name.lower(): value.strip() for name, _, value in pairs}


def url_in(fields: dict[str, str]) -> str:
    return fields.get("warc-target-uri", "").removeprefix("<").removesuffix(">")  # wget writes <URL>


def _damaged(offset: int, fields: dict[str, str], reason: str) -> Damaged:
    url = url_in(fields)[:200]
    return Damaged(f"byte {offset}", f"{reason} ({url})" if url else reason)


def has_suffix(name: str, suffixes: tuple[str, ...]) -> bool:
    """A Mac keeps the attributes of `NAME` in a file `._NAME`."""
    return name.lower().endswith(suffixes) and not name.startswith("._")


def is_one(start: bytes) -> bool:
    """Whether a file that begins so is a WARC or an ARC, compressed or not."""
    return start.startswith(ZSTD_STARTS) or _inflated(start).startswith((b"WARC/", b"filedesc:"))


def _inflated(start: bytes) -> bytes:
    return (salvage(start) if start.startswith(GZIP_MAGIC) else start).lstrip(b"\r\n")


def unpack(member: bytes) -> tuple[bytes, bytes]:
    """The head and block of one of our own gzip members. Both are empty if it is damaged."""
    try:
        head, _, rest = isal_zlib.decompress(member, GZIP_WINDOW).partition(BLANK_LINE)
    except GZIP.error:
        return b"", b""
    return head, rest.removesuffix(BLANK_LINE)


def members(file: IO[bytes], offset: int) -> Iterator[tuple[int, int, bytes | None]]:
    """Each gzip member's offset, length and first WARC header, or None. A damaged end has length 0."""
    warc, head = WarcFile(file, ".warc.gz", 0, offset), None
    for start, found in warc.with_offsets():
        is_damaged = isinstance(found, Damaged)
        if start > offset and head:
            yield offset, start - offset, head
            offset, head = start, None
        elif start > offset and not is_damaged:
            yield offset, start - offset, None
            offset = start
        head = None if isinstance(found, Damaged) else head or found.head
    if offset < warc.stream.position:
        yield offset, warc.stream.position - offset if head else 0, head


class WarcFile:
    def __init__(self, file: IO[bytes], name: str, max_bytes: int, offset: int = 0) -> None:
        """The name counts only where the first bytes are too damaged to say what the file is."""
        file.seek(offset)
        start, name = file.read(4096), name.lower()
        opening = _inflated(start)
        if opening.startswith(b"WARC/"):
            self._is_arc = False
        else:
            self._is_arc = bool(_ARC_START.match(opening)) or name.endswith((".arc", ".arc.gz"))
        compression = None
        if start.startswith(GZIP_MAGIC) or (name.endswith(".gz") and not is_one(start)):
            compression = GZIP
        elif start.startswith(ZSTD_STARTS):
            compression = zstandard(file)
        self._start = _ARC_START if self._is_arc else _WARC_START
        self._max_block_bytes = max_bytes + _MAX_HEAD_BYTES
        self.stream = ByteStream(file, offset, self._start, compression)

    def __iter__(self) -> Iterator[RawRecord | Damaged]:
        return (found for _, found in self.with_offsets())

    def with_offsets(self) -> Iterator[tuple[int, RawRecord | Damaged]]:
        stream = self.stream
        while True:
            stream.fill(_LOOKAHEAD_BYTES)
            if blank := _newlines(stream.data, 0):
                stream.drop(blank)
            elif stream.data:
                offset = stream.offset
                if isinstance(found := self._take(), Damaged):
                    self._find_next()
                    if not stream.data and stream.broken and stream.broken.is_torn:
                        stream.resume()  # one tear, one report
                yield offset, found
            elif stream.broken:
                yield stream.broken.offset, _broken(stream.broken)
                stream.resume()
            else:
                return

    def _take(self) -> RawRecord | Damaged:
        stream, offset = self.stream, self.stream.offset
        if not (header := self._arc_header() if self._is_arc else self._warc_header()):
            return _damaged(offset, {}, "no record begins here")
        head, fields, start = header
        if not re.fullmatch(r"\d{1,18}", length := fields.get("content-length", ""), re.ASCII):
            return _damaged(offset, fields, "the record has no length")
        end, kept_end = start + int(length), start + min(int(length), self._max_block_bytes)
        stream.fill(kept_end + _LOOKAHEAD_BYTES)
        if len(stream.data) < kept_end:
            return _damaged(offset, fields, "the record is cut short")
        if end == kept_end and not self._ends_at(end, fields):
            return _damaged(offset, fields, "the record does not end where its length says")
        with memoryview(stream.data) as view:
            block = bytes(view[start:kept_end])
        member_end = stream.member_end if stream.compression is GZIP and end == kept_end else None
        if stream.drop(end) < end:
            return _damaged(offset, fields, "the record is cut short")
        return RawRecord(offset, member_end, head, fields, block, end > kept_end)

    def _warc_header(self) -> tuple[bytes, dict[str, str], int] | None:
        data = self.stream.data
        if not _WARC_START.match(data):
            return None
        if not (end := HEAD_END.search(data, 0, _MAX_HEAD_BYTES)):
            self.stream.fill(_MAX_HEAD_BYTES)
            end = HEAD_END.search(data, 0, _MAX_HEAD_BYTES)
        if not end or _WARC_START.search(data, 1, end.start()):  # torn inside its header
            return None
        head = bytes(data[: end.start()])
        return head, fields_in(head), end.end()

    def _arc_header(self) -> tuple[bytes, dict[str, str], int] | None:
        if not (line := _ARC_START.match(self.stream.data)):
            return None
        url, stamp, length = (part.decode(errors="replace") for part in line.groups())
        time = times.parse_stamp(stamp.ljust(14, "0"))
        fields = {
            "warc-type": "warcinfo" if url.startswith("filedesc:") else "response",
            "warc-target-uri": url,
            "warc-date": times.iso(time[0]) if time and not time[1] else "",
            "content-length": length,
        }
        return b"", fields, line.end()

    def _ends_at(self, end: int, fields: dict[str, str]) -> bool:
        data = self.stream.data
        after = end + _newlines(data, end)
        if after == len(data) or self._start.match(data, after):
            return True
        return fields["warc-type"] == "warcinfo" if self._is_arc else data[end : end + 4] == b"\r\n\r\n"

    def _find_next(self) -> None:
        """A torn record's length reaches into the records after it, so the search starts inside it."""
        stream = self.stream
        while True:
            stream.fill(_LOOKAHEAD_BYTES)
            if found := self._start.search(stream.data, 1):
                stream.drop(found.start())
                return
            if len(stream.data) < _LOOKAHEAD_BYTES:
                stream.drop(len(stream.data))
                return
            stream.drop(len(stream.data) - _LOOKAHEAD_BYTES // 2)


def _newlines(data: bytearray, start: int) -> int:
    run = _NEWLINES.match(data, start)
    return run.end() - start if run else 0


def _broken(at: Break) -> Damaged:
    reason = "the file ends inside a record" if at.is_torn else "the record fails its checksum"
    return _damaged(at.offset, fields_in(at.start), reason)


def parse_digest(field: str) -> tuple[str, bytes] | None:
    """`sha1:…` in base32, hex or base64, as an algorithm and its bytes."""
    label, _, text = field.partition(":")
    if (algorithm := label.lower().replace("-", "")) not in _ALGORITHMS:
        return None
    size, bare = hashlib.new(algorithm, usedforsecurity=False).digest_size, text.rstrip("=")
    try:
        if len(bare) == 2 * size:
            return algorithm, bytes.fromhex(bare)
        if len(bare) == -(-8 * size // 5):
            return algorithm, base64.b32decode(bare + "=" * (-len(bare) % 8), casefold=True)
        return algorithm, base64.urlsafe_b64decode(bare + "==")
    except ValueError:
        return None


def matches_digest(record: RawRecord) -> bool | None:
    """None where there is none that can be checked."""
    if record.is_cut:
        return None
    if declared := parse_digest(record.fields.get("warc-block-digest", "")):
        if _gives(record.block, declared) or record.kind != "revisit":
            return _gives(record.block, declared)
        return None  # crawlers that turn a response into a revisit often leave its digest
    declared = parse_digest(record.fields.get("warc-payload-digest", ""))
    if not declared or record.kind not in ("response", "resource") or "warc-truncated" in record.fields:
        return None
    payload = record.block if record.kind == "resource" else HEAD_END.split(record.block, 1)[-1]
    return _gives(payload, declared) or _gives(unchunked(payload), declared)  # writers disagree on which


def _gives(data: bytes, digest: tuple[str, bytes]) -> bool:
    return hashlib.new(digest[0], data, usedforsecurity=False).digest() == digest[1]
