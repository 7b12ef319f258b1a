"""What a file holds, whichever kind it is, as a stream."""

import codecs
import io
import json
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple, Protocol

from pastweb.errors import InvalidArgument
from pastweb.files import path_of
from pastweb.model import times
from pastweb.model.document import Document
from pastweb.store import entries
from pastweb.store.entries import Entry
from pastweb.transfer.location import Location
from pastweb.warc import har, reader, saved_page, wacz
from pastweb.warc.reader import RawRecord, WarcFile
from pastweb.warc.stream import Damaged

ACCEPTED = "WARC, ARC, WACZ, HAR, MHTML, SingleFile or JSONL"

SUFFIXES = (*reader.SUFFIXES, ".wacz", ".har", ".mhtml", ".mht", entries.SUFFIX)
_START_BYTES = 4096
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


def existing(text: str, argument: str) -> Path:
    path = path_of(text, argument)
    if not (os.path.isfile(path) or os.path.isdir(path)):  # noqa: PTH112, PTH113 (they never raise)
        raise InvalidArgument.expected(argument, "a file or folder that exists", text)
    return path


def files_named(paths: list[str], *, is_for_workers: bool) -> list[File]:
    files: list[File] = []
    for text in paths:
        found: Sequence[File]
        if "://" in text:
            place = Location(text, "paths")
            found, shown = place.contents(_is_named_as_source), place.shown
        else:
            path = existing(text, "paths")
            found, shown = _files_under(path.absolute() if is_for_workers else path), str(path)
        if not found:
            raise InvalidArgument.of("paths", f"the folder {shown} holds no {ACCEPTED} file")
        files += found
    return list(dict.fromkeys(files))


def _is_named_as_source(name: str) -> bool:
    return reader.has_suffix(name, SUFFIXES)


def _is_single_file(path: Path) -> bool:
    if path.suffix.lower() not in (".html", ".htm"):
        return False
    with suppress(OSError), path.open("rb") as file:
        return saved_page.is_single_file(file.read(_START_BYTES).decode(errors="replace"))
    return True  # so that it is refused, with the cause


def _files_under(path: Path) -> list[Path]:
    """The file itself, or those in a folder that are of a kind we read."""
    if not path.is_dir():
        return [path]

    def refuse(error: OSError) -> None:
        raise InvalidArgument(f"{error.filename}: {error.strerror}") from error

    found: list[Path] = []
    for parent, folders, names in os.walk(path, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names]
    regular = (file for file in found if file.is_file() and not file.is_symlink())
    return sorted(file for file in regular if _is_named_as_source(file.name) or _is_single_file(file))


def contents(file: IO[bytes], path: File, max_bytes: int) -> Generator[Content]:
    """The kind is told from the first bytes. Raises InvalidArgument, with the cause, for any other file."""
    file.seek(0)
    if not (start := file.read(_START_BYTES)):
        raise InvalidArgument("it is empty")
    name, encoding = path.name, json.detect_encoding(start)
    text = start.decode(encoding, "replace")
    file.seek(0)
    if wacz.is_one(start):
        yield from _in_package(wacz.Package(file), max_bytes)
    elif reader.is_one(start) or name.lower().endswith(reader.SUFFIXES):
        yield from WarcFile(file, name, max_bytes)
    elif har.is_one(text) or text.startswith('{"') or name.lower().endswith((".har", entries.SUFFIX)):
        errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
        decoded = io.TextIOWrapper(file, encoding, errors, newline="\n")
        is_har = har.is_one(text) or name.lower().endswith(".har")
        try:
            yield from (har.read if is_har else _lines)(decoded, max_bytes)
        finally:
            if not file.closed:
                decoded.detach()
    elif saved_page.is_mhtml(text):
        yield from saved_page.read_mhtml(file, name, _modified(path), max_bytes)
    elif saved_page.is_single_file(text):
        yield saved_page.read_single_file(file, text, name, _modified(path), max_bytes)
    else:
        is_index = name.lower().endswith((".cdx", ".cdxj"))
        raise InvalidArgument("it is an index, which holds no pages" if is_index else f"it is not {ACCEPTED}")


def _modified(path: File) -> datetime:
    return datetime.fromtimestamp(int(path.stat().st_mtime), UTC) if isinstance(path, Path) else times.now()


def _in_package(package: wacz.Package, max_bytes: int) -> Iterator[Content]:
    for member in package.warcs:
        try:
            with package.open(member) as file:
                for found in WarcFile(file, member.filename, max_bytes):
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
