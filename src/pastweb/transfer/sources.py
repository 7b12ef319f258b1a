"""What a file holds, whichever kind it is, as a stream."""

import codecs
import io
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple, Protocol

from pastweb.errors import InvalidArgument
from pastweb.model.document import Document
from pastweb.store import entries
from pastweb.store.entries import Entry
from pastweb.warc import har, reader, wacz
from pastweb.warc.reader import RawRecord, WarcFile
from pastweb.warc.stream import Damaged

ACCEPTED = "WARC, ARC, WACZ, HAR or JSONL"

_WARC_SUFFIXES = (".warc", ".warc.gz", ".warc.zst", ".arc", ".arc.gz")
SUFFIXES = (*_WARC_SUFFIXES, ".wacz", ".har", entries.SUFFIX)
_LINE_CHARS_PER_BYTE = 8
"""A line holds a page as Markdown, and perhaps as escaped HTML too."""


class File(Protocol):
    """A `Path`, or a file at a URL."""

    @property
    def name(self) -> str: ...

    def open(self, mode: Literal["rb"], /) -> IO[bytes]: ...

    def stat(self) -> Any: ...


class Line(NamedTuple):
    place: str
    entry: Entry


Content = RawRecord | Document | Line | Damaged | str
"""A string says why something that is sound is no capture."""


def path_of(text: str, argument: str) -> Path:
    if not text or "\0" in text:
        raise InvalidArgument.expected(argument, "a path", text)
    return Path(os.path.expanduser(text))  # noqa: PTH111 (it leaves an unknown ~user as it is)


def existing(text: str, argument: str) -> Path:
    path = path_of(text, argument)
    if not (os.path.isfile(path) or os.path.isdir(path)):  # noqa: PTH112, PTH113 (they never raise)
        raise InvalidArgument.expected(argument, "a file or folder that exists", text)
    return path


def is_named_as_source(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) and not name.startswith("._")


def files_under(path: Path) -> list[Path]:
    """The file itself, or those in a folder that have the name of a kind we read."""
    if not path.is_dir():
        return [path]

    def refuse(error: OSError) -> None:
        raise InvalidArgument(f"{error.filename}: {error.strerror}") from error

    found: list[Path] = []
    for parent, folders, names in os.walk(path, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if is_named_as_source(name)]
    return sorted(file for file in found if file.is_file() and not file.is_symlink())


def contents(file: IO[bytes], name: str, max_bytes: int, on_read: Callable[[int], None]) -> Iterator[Content]:
    """The kind is told from the first bytes. Raises InvalidArgument, with the cause, for any other file."""
    if not (start := file.read(4096)):
        raise InvalidArgument("it is empty")
    encoding = json.detect_encoding(start)
    text = start.decode(encoding, "replace")
    if wacz.is_one(start):
        yield from _in_package(wacz.Package(file), max_bytes, on_read)
    elif reader.is_one(start) or name.lower().endswith(_WARC_SUFFIXES):
        for offset, found in WarcFile(file, name, max_bytes).with_offsets():
            on_read(offset)
            yield found
    elif har.is_one(text) or text.startswith('{"') or name.lower().endswith((".har", entries.SUFFIX)):
        file.seek(0)
        errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
        decoded = io.TextIOWrapper(file, encoding, errors, newline="\n")
        is_har = har.is_one(text) or name.lower().endswith(".har")
        try:
            for item in har.read(decoded, max_bytes) if is_har else _lines(decoded, max_bytes):
                on_read(file.tell())
                yield item
        finally:
            if not file.closed:
                decoded.detach()
    else:
        is_index = name.lower().endswith((".cdx", ".cdxj"))
        raise InvalidArgument("it is an index, which holds no pages" if is_index else f"it is not {ACCEPTED}")


def _in_package(package: wacz.Package, max_bytes: int, on_read: Callable[[int], None]) -> Iterator[Content]:
    for member in package.warcs:
        try:
            with package.open(member) as file:
                for offset, found in WarcFile(file, member.filename, max_bytes).with_offsets():
                    share = offset / (member.file_size or 1)
                    on_read(member.header_offset + int(share * member.compress_size))
                    if isinstance(found, Damaged):
                        yield found._replace(place=f"{member.filename}, {found.place}")
                    else:
                        yield found._replace(zipped_as=member.filename)
        except wacz.FAULTS as error:
            yield Damaged(member.filename, f"the rest of it cannot be unzipped ({error})")


def _lines(file: IO[str], max_bytes: int) -> Iterator[Content]:
    limit, number = _LINE_CHARS_PER_BYTE * max_bytes, 0
    while line := file.readline(limit):
        place = f"line {(number := number + 1)}"
        if len(line) == limit and not line.endswith("\n"):
            while (rest := file.readline(limit)) and not rest.endswith("\n"):
                pass
            yield Damaged(place, f"it is past the limit of {limit:,} characters")
        elif data := line.encode(errors="surrogateescape").removeprefix(codecs.BOM_UTF8).strip():
            entry = entries.decode(data)
            if isinstance(entry, str):
                yield Damaged(place, entry)
            elif entry.is_altered:
                yield Damaged(place, f"the entry does not match its hash ({entry.source[:200]})")
            else:
                yield Line(place, entry)
