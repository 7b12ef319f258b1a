"""A file with links in it. A change to a link touches no other byte, whatever the encoding."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from w3lib.encoding import html_to_unicode

from pastweb.errors import InvalidArgument
from pastweb.linkcheck.markup.html import html_links
from pastweb.linkcheck.markup.markdown import markdown_links
from pastweb.linkcheck.markup.rst import rst_links
from pastweb.linkcheck.markup.table import table_links
from pastweb.linkcheck.patch import Edit, edited
from pastweb.text.written_links import Link, bare_links

_FINDERS: dict[str, Callable[[str], Iterator[Link]]] = {
    **dict.fromkeys((".md", ".markdown", ".mdown", ".mkd", ".mdx", ".qmd", ".rmd"), markdown_links),
    **dict.fromkeys((".html", ".htm", ".xhtml", ".shtml"), html_links),
    **dict.fromkeys((".rst", ".rest"), rst_links),
    **dict.fromkeys((".csv", ".tsv"), table_links),
}


class NotRewritten(Exception):
    """The file is as it was. The message says why."""


class Source(Struct, frozen=True):
    name: str
    """As it was given."""
    path: Path
    """With symbolic links resolved."""
    data: bytes
    encoding: str
    text: str
    links: list[Link]

    def edits(self, changes: Iterable[tuple[Link, str]]) -> list[Edit]:
        """Where in the bytes each link, in order, becomes its new text."""
        edits: list[Edit] = []
        position = offset = 0
        for link, written in changes:
            start = offset + len(self._encode(self.text[position : link.start]))
            old = self._encode(self.text[link.start : link.end])
            position, offset = link.end, start + len(old)
            if self.data[start:offset] != old:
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
                    file.flush()
                    os.fsync(file.fileno())
                with suppress(AttributeError, OSError):  # not on Windows, nor to another user unless by root
                    os.chown(draft, status.st_uid, status.st_gid)
                shutil.copymode(self.path, draft)
                if self.path.read_bytes() != self.data:
                    raise NotRewritten("it changed while its links were being checked; run this again")
                draft.replace(self.path)
        except OSError as error:
            raise NotRewritten(f"it cannot be written: {error.strerror}") from error


def read_source(name: str, max_bytes: int) -> Source:
    """The name's ending gives the format. Any other ending is plain text."""
    try:
        path = Path(name).resolve()
        if path.exists() and not path.is_file():
            raise InvalidArgument(f"files: {name!r} is not a file; name the files themselves")
        if path.stat().st_size > max_bytes:
            raise InvalidArgument(f"files: {name!r} is past the limit of {max_bytes:,} bytes (max_bytes)")
        data = path.read_bytes()
    except (OSError, RuntimeError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InvalidArgument(f"files: {name!r} cannot be read: {cause}") from error
    find = _FINDERS.get(Path(name).suffix.lower(), bare_links)
    # Outside HTML, a `<meta charset>` is only being quoted.
    encoding, _ = html_to_unicode(None, data if find is html_links else data.replace(b"<", b" "))
    try:
        text = data.decode(encoding, _keeping_bytes(encoding))
    except (UnicodeError, LookupError) as error:
        raise InvalidArgument(f"files: {name!r} is not valid {encoding}; save it as UTF-8") from error
    if "\0" in text or data.startswith(b"%PDF-"):
        raise InvalidArgument(f"files: {name!r} is not text: it holds NUL bytes, or is a PDF")
    return Source(name, path, data, encoding, text, list(find(text)))


def _keeping_bytes(encoding: str) -> str:
    return "surrogatepass" if encoding.startswith("utf-16") else "surrogateescape"
