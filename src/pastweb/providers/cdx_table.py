"""Index rows in the shapes that CDX servers send: columns, CDXJ, a JSON object a line, or a JSON table."""

import re
from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

T = TypeVar("T")
Fields = Mapping[str, Any]

# Every server's first six columns are these. Old crawls have URLs with spaces in them.
_COLUMNS = re.compile(r"(\S++) (\d++) (\S++(?: \S++)*?) (\S++) (\d{1,3}+|-1?+) (\S++)(?: |$)", re.ASCII)
_CDXJ = re.compile(r"(\S++) (\d++) (?=\{)", re.ASCII)
_INCOMPLETE = "warning: output may be incomplete"
_DIGEST_CHARS = 32
_STATUSES = frozenset({"200", "301", "302", "404", "-"})


class Row(NamedTuple):
    key: str
    """Empty where the server left it out."""
    stamp: str
    url: str
    type: str
    status: str
    digest: str
    fields: Fields | None = None
    """Everything in the row, where the server names its fields."""


Make = Callable[[str, str, str, str, str, str, Fields | None], T]
"""Takes what `Row` does. A large reply is read much sooner if no `Row` is kept on the way to a capture."""


class Table(Struct, Generic[T]):
    rows: list[T] = []
    stamps: list[str] = []
    """Of each row, as the server wrote it."""
    resume_key: str | None = None
    strays: list[str] = []
    """Lines that are not rows."""
    is_cut: bool = False


def parse_cdx(text: str, make: Make[T]) -> Table[T]:
    """Never raises: what cannot be read is in `strays`."""
    text = text.removeprefix("\ufeff").replace("\r", "").lstrip()
    return _parse_json_table(text, make) if text.startswith("[") else _parse_lines(text, make)


def _parse_lines(text: str, make: Make[T]) -> Table[T]:
    table: Table[T] = Table()
    rows, stamps, lines = table.rows, table.stamps, text.rstrip("\n").split("\n")
    if len(lines) > 2 and not lines[-2] and " " not in lines[-1]:
        table.resume_key = lines.pop()
    for line in lines:
        # Nearly every line is seven plain columns, for which a pattern is twice as slow.
        if len(cells := line.split(" ")) == 7:
            key, stamp, url, kind, status, digest, _ = cells
            if status in _STATUSES and stamp.isdecimal() and url and url[0] == "h":
                rows.append(make(key, stamp, url, kind, status, digest, None))
                stamps.append(stamp)
                continue
        if row := _parse_line(line):
            rows.append(make(*row))
            stamps.append(row.stamp)
        elif line.startswith(_INCOMPLETE):
            table.is_cut = True
        elif line.strip():
            table.strays.append(line)
    if rows and not table.resume_key and not text.endswith("\n"):
        last = _parse_line(lines[-1])
        if last and text.endswith(last.digest) and 1 < len(last.digest) < _DIGEST_CHARS:
            del rows[-1], stamps[-1]
            last = None
        table.is_cut = table.is_cut or last is None
    return table


def _parse_line(line: str) -> Row | None:
    if line.startswith("{"):
        return _named_row(_decode(line))
    if " {" in line and (head := _CDXJ.match(line)):
        return _named_row(_decode(line[head.end() :]), urlkey=head[1], timestamp=head[2])
    columns = _COLUMNS.match(line)
    return Row(*columns.groups()) if columns else None  # type: ignore[arg-type]


def _parse_json_table(text: str, make: Make[T]) -> Table[T]:
    lists = _decode(text)
    if not isinstance(lists, list) or not all(isinstance(values, list) for values in lists):
        return Table(strays=[text], is_cut=True)
    table: Table[T] = Table()
    if len(lists) > 1 and not lists[-2] and len(lists[-1]) == 1:
        table.resume_key = str(lists.pop()[0])
    names = [str(name) for name in lists[0]] if lists else []
    if names and "timestamp" not in names:
        return Table(strays=[text])
    for values in filter(None, lists[1:]):
        if row := _named_row(dict(zip(names, values, strict=False))):
            table.rows.append(make(*row))
            table.stamps.append(row.stamp)
        else:
            table.strays.append(str(values))
    return table


def _decode(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (msgspec.MsgspecError, RecursionError, UnicodeError):
        return None


def _named_row(fields: object, **known: str) -> Row | None:
    if not isinstance(fields, dict):
        return None
    fields |= known
    url, stamp = fields.get("url") or fields.get("original"), fields.get("timestamp")
    if not (url and str(stamp).isdecimal()):
        return None
    return Row(
        str(fields.get("urlkey") or ""),
        str(stamp),
        str(url),
        str(fields.get("mime") or fields.get("mimetype") or "-"),
        str(fields.get("status") or fields.get("statuscode") or "-"),
        str(fields.get("digest") or "-"),
        fields,
    )
