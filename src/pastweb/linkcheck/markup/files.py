"""A file with links in it. A change to a link touches no other byte, whatever the encoding."""

import os
import re
import shutil
import tempfile
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace
from w3lib.encoding import html_to_unicode

from pastweb.errors import InvalidArgument
from pastweb.files import path_of, read_whole, sync
from pastweb.linkcheck.markup import dates, formats
from pastweb.linkcheck.patch import Edit, edited
from pastweb.model import urls
from pastweb.text.written_links import REST_OF_A_FILE_NAME, Link, line_starts

ANY_REPLAY = re.compile(r"(?i)/\d{14}(?:[a-z]{2}_)?/(https?:/.*)")
_BESIDE_CHARS = 300
_CAPTURE_LABEL = r"(?i)(?:\(\W?archived\W{1,4}(?:url\{)?|archiveurl = \{|\{\{webarchive ?\|url=)\Z"


class NotRewritten(Exception):
    """The file is as it was. The message says why."""


class SourceFile(Struct, frozen=True):
    name: str
    """As it was given."""
    path: Path
    """With symbolic links resolved."""
    data: bytes
    encoding: str
    text: str
    links: list[Link]
    line_starts: list[int]

    def line_of(self, link: Link) -> int:
        return bisect_right(self.line_starts, link.start)

    def edits(self, changes: Iterable[tuple[int, int, str]]) -> list[Edit]:
        """Where in the bytes each stretch of the text, in order, becomes its new text."""
        edits: list[Edit] = []
        position = offset = 0
        is_lossless = self._encode(self.text) == self.data
        for first, last, written in changes:
            start = offset + len(self._encode(self.text[position:first]))
            old = self._encode(self.text[first:last])
            position, offset = last, start + len(old)
            if self.data[start:offset] != old or not (old or is_lossless):
                raise NotRewritten(f"its {self.encoding} text cannot be edited in place; save it as UTF-8")
            edits.append(Edit(start, offset, self._encode(written)))
        return edits

    def _encode(self, text: str) -> bytes:
        return text.encode(self.encoding, _keeping_bytes(self.encoding))

    def rewrite(self, edits: list[Edit]) -> None:
        """Readers see the old file or the new one, never part of either."""
        try:
            status = self.path.stat()
            if not (status.st_mode & 0o222 and os.access(self.path, os.W_OK)):
                raise NotRewritten("it is read-only")
            with tempfile.TemporaryDirectory(dir=self.path.parent, prefix=".pastweb-") as folder:
                with (draft := Path(folder, "draft")).open("wb") as file:
                    file.write(edited(self.data, edits))
                    sync(file)
                with suppress(AttributeError, OSError):  # not on Windows, nor to another user unless by root
                    os.chown(draft, status.st_uid, status.st_gid)
                shutil.copymode(self.path, draft)
                if self.path.read_bytes() != self.data:
                    raise NotRewritten("it changed while its links were being checked; run this again")
                draft.replace(self.path)
        except OSError as error:
            raise NotRewritten(f"it cannot be written: {error.strerror}") from error


def read_sources(names: list[str], max_bytes: int, *, is_for_patch: bool) -> list[SourceFile]:
    """Blocking. A file that is named twice, or through a symbolic link too, is taken once."""
    sources: dict[Path, SourceFile] = {}
    for name in names:
        source = read_source(name, max_bytes)
        if is_for_patch and not source.path.is_relative_to(Path.cwd().resolve()):
            raise InvalidArgument.of(
                "patch", f"{name!r} is outside this folder, where git apply would not reach"
            )
        sources.setdefault(source.path, source)
    return list(sources.values())


def read_source(name: str, max_bytes: int) -> SourceFile:
    path = Path(os.path.realpath(path_of(name, "files")))  # unlike `resolve`, it does not raise at a loop
    if os.path.exists(path) and not path.is_file():  # noqa: PTH110 (nor does this, at a name that is too long)
        raise InvalidArgument.of("files", f"{name!r} is not a file; name the files themselves")
    data = read_whole(name, "files", max_bytes)
    named = formats.by_ending(name)
    # Outside HTML, a `<meta charset>` is only being quoted.
    encoding, _ = html_to_unicode(None, data if named is formats.HTML else data.replace(b"<", b" "))
    try:
        text = data.decode(encoding, _keeping_bytes(encoding))
    except (UnicodeError, LookupError) as error:
        raise InvalidArgument.of("files", f"{name!r} is not valid {encoding}; save it as UTF-8") from error
    if "\0" in text or data.startswith(b"%PDF-"):
        raise InvalidArgument.of("files", f"{name!r} is not text: it holds NUL bytes, or is a PDF")
    scanned = re.sub(r"\r(?!\n)", "\n", text)  # an old Mac's line ends, which patterns do not take for any
    format = named or formats.by_content(name, scanned)
    with_dates = dates.with_dates_of_rows if format is formats.TABLE else dates.with_dates
    links = with_dates(scanned, list(_in_context(scanned, list(format.find(scanned)))))
    return SourceFile(name, path, data, encoding, text, links, line_starts(text))


def _in_context(text: str, links: list[Link]) -> Iterator[Link]:
    """In any markup a file's name may go on after a space, and a link's own capture may follow it."""
    for link, following in zip_longest(links, links[1:]):
        if not link.longer and (rest := re.compile(REST_OF_A_FILE_NAME).match(text, link.end)):
            link = replace(link, longer=link.url + rest[0])
        if following and following.start - link.end < _BESIDE_CHARS:
            replay = ANY_REPLAY.search(following.url)
            is_labelled = re.search(_CAPTURE_LABEL, text[link.end : following.start])
            if is_labelled or (replay and urls.is_same_page(replay[1], link.url)):
                link = replace(link, is_archived=True)
        yield link


def _keeping_bytes(encoding: str) -> str:
    return "surrogatepass" if encoding.startswith("utf-16") else "surrogateescape"
