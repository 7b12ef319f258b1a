"""Entries: one line of JSON for each distinct text of a source, in the form that web-archive-mcp writes."""

import codecs
import hashlib
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, BinaryIO

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pastweb.model import times, urls
from pastweb.model.entry import entry_id, is_entry_id
from pastweb.text.present import one_line

SUFFIX = ".jsonl"

_MAX_SLUG_CHARS = 40
_HASH_CHARS = 64
# Part of the format. A key that is added later needs a hash of its own, or older releases would cry damage.
_HASHED_KEYS = (
    *("type", "source", "title", "timestamp", "content_hash", "id", "url", "status", "provider", "snapshot"),
    *("estimated", "partial", "page", "imported", "raw_html"),
)
_LINE_BREAKS = {"\x85": rb"\u0085", "\u2028": rb"\u2028", "\u2029": rb"\u2029"}


class Entry(Struct, kw_only=True, omit_defaults=True):
    """Other programs may put anything under the keys that follow the first six."""

    type: str
    source: str
    title: str | None = None
    content: str
    timestamp: str
    content_hash: str | None = None
    id: Any = None
    url: Any = None
    """Where the source redirected to."""
    status: Any = None
    provider: Any = None
    snapshot: Any = None
    estimated: Any = None
    partial: Any = None
    page: Any = None
    imported: Any = None
    """The file that it came from, on a line that was imported without a record."""
    raw_html: Any = None
    """Written by web-archive-mcp alone."""
    facts_hash: Any = None
    bytes_from: Any = None

    @property
    def time(self) -> datetime:
        return times.as_utc(datetime.fromisoformat(self.timestamp))

    @property
    def is_ours(self) -> bool:
        return isinstance(self.id, str) and is_entry_id(self.id)

    @property
    def page_url(self) -> str | None:
        return None if self.type == "search" else clean_url(self.source)

    @property
    def markup(self) -> str | None:
        return self.raw_html if self.raw_html and isinstance(self.raw_html, str) else None

    @property
    def has_hash(self) -> bool:
        """Other programs may write none, or another kind."""
        return self.is_ours or len(self.content_hash or "") == _HASH_CHARS

    @property
    def is_altered(self) -> bool:
        if (self.is_ours or self.facts_hash) and self.facts_hash != _hash_facts(self):
            return True
        return self.has_hash and self.content_hash != hash_content(self.content)

    @property
    def why_partial(self) -> str | None:
        return one_line(str(self.partial)) if self.is_ours and self.partial else None

    @property
    def loaded_for(self) -> str | None:
        """The id of the page that a browser loaded this for."""
        return self.page if self.is_ours and isinstance(self.page, str) else None

    def sighting_id(self, content_hash: str) -> str:
        return str(self.id) if self.is_ours else entry_id(self.type, self.source, self.time, content_hash)


_decode = msgspec.json.Decoder(Entry).decode


def clean_url(text: object) -> str | None:
    """A line's address, with its route if it is a page of an app."""
    url = urls.clean(str(text)) if text else None
    return url and url + urls.route(str(text))


def hash_content(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()


def _hash_facts(entry: Entry) -> str:
    facts = (getattr(entry, key) for key in _HASHED_KEYS)
    return hash_content("\0".join("" if fact is None else str(fact) for fact in facts))


def hashed(entry: Entry) -> Entry:
    """With a hash of all that `content_hash` does not cover."""
    return replace(entry, facts_hash=_hash_facts(entry))


def encode(entry: Entry) -> bytes:
    """One line, even to a reader that splits at every Unicode line break."""
    line = msgspec.json.encode(entry)
    for character, escaped in _LINE_BREAKS.items():
        if character.encode()[-1] in line:  # one byte is far quicker to seek than several
            line = line.replace(character.encode(), escaped)
    return line + b"\n"


def decode(line: bytes) -> Entry | str:
    """The entry, or why the line is none."""
    try:
        entry = _decode(line.removeprefix(codecs.BOM_UTF8))
    except msgspec.ValidationError as error:
        return f"not an entry ({error})"
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return "not a line of UTF-8 JSON"
    try:
        _ = entry.time
    except (ValueError, OverflowError):
        return "its timestamp is no ISO 8601 time"
    return entry


def scan(file: BinaryIO, offset: int = 0) -> Iterator[tuple[int, int, Entry | str]]:
    """Each line's offset, length and entry. A last line that may still be growing has length 0."""
    file.seek(offset)
    for line in file:
        if line.removeprefix(codecs.BOM_UTF8).strip():
            entry = decode(line)
            is_unfinished = isinstance(entry, str) and not line.endswith(b"\n")
            yield offset, 0 if is_unfinished else len(line), entry
        offset += len(line)


def are_ours(lines: bytes) -> bool:
    """Whether pastweb wrote every whole line of these."""
    entries = (decode(line) for line in lines.split(b"\n")[:-1] if line)
    return all(isinstance(entry, Entry) and entry.is_ours for entry in entries)


def file_name(entry: Entry, tag: str) -> str:
    """`2026-07-30-fetch-example-com.jsonl`, for today."""
    return f"{times.now():%Y-%m-%d}-{slug(entry.type)}-{label(entry.source, entry.page_url)}{tag}{SUFFIX}"


def label(source: str, url: str | None) -> str:
    """The host, or else the query, as part of a file's name."""
    return slug(urls.host_and_port(url)[0] if url else source)


def slug(text: str) -> str:
    """ASCII alone, because file systems disagree on how other letters are spelt and which are equal."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:_MAX_SLUG_CHARS].rstrip("-") or "other"
