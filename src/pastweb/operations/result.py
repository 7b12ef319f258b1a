"""What every operation returns."""

from typing import Any, ClassVar

import msgspec
from msgspec import Struct

from pastweb.operations import records
from pastweb.text import present


class Result(Struct, frozen=True, kw_only=True):
    """Fields for programs, and `text()` for people and agents."""

    row_fields: ClassVar[tuple[str, ...]] = ()
    """Lists that make up the rows side by side. Unless named, the rows are the first list of structs."""

    def text(self) -> str:
        raise NotImplementedError

    def data(self) -> dict[str, Any]:
        """The fields, as JSON values."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields

    @property
    def exit_code(self) -> int:
        """1 where the answer reports a failure, such as a damaged file."""
        return 0

    def records(self) -> list[dict[str, Any]]:
        """The rows as flat dicts, for `pandas.DataFrame` or `csv.DictWriter`. A list in a cell is JSON."""
        return records.flat_records(self._rows())

    def _rows(self) -> list[tuple[Struct, ...]]:
        names = self.row_fields or [name for name in self.__struct_fields__ if not name.endswith("failures")]
        fields = [getattr(self, name) for name in names]
        lists = [rows for rows in fields if isinstance(rows, list | tuple) and rows]
        lists = [rows for rows in lists if isinstance(rows[0], Struct)]
        return list(zip(*(lists if self.row_fields else lists[:1]), strict=True))

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        headline = self.text().partition("\n")[0]
        return f"<{type(self).__name__}: {present.shorten(headline, 200)}>"

    def _repr_html_(self) -> str:
        return records.as_html(self.text(), self._rows())


class WithNotes(Result, frozen=True, kw_only=True):
    """A tool's answer, with what was changed in its call."""

    result: Result
    notes: list[str]

    def text(self) -> str:
        headline, *rest = self.result.text().split("\n", 1)
        return "\n".join([headline, *present.note_lines(self.notes), *rest])

    def data(self) -> dict[str, Any]:
        data = self.result.data()
        return data | {"notes": [*self.notes, *data.get("notes", ())]}
