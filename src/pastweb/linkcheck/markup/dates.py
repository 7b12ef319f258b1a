"""When each link was cited: "accessed 2 April 2012", `urldate`, `access-date` and their like."""

import re
from bisect import bisect_left
from contextlib import suppress
from datetime import date

from msgspec.structs import replace

from pastweb.text import cells
from pastweb.text.written_links import Link

_LABEL = (
    r"(?:accessed|retrieved|visited|viewed|consulted|access[ _-]?date|date[ _-]?(?:of[ _-])?access(?:ed)?"
    r"|last[ _-]?(?:access|checked)|urldate|abgerufen|zugriff|consulté|consultado|geraadpleegd|\[cited)"
)
_MONTHS = "jan f[eé][bv] m[aä]r a[pvb]r ma[yi] jun|juin jul|juil a[uo][gû]|ago sep o[ck]t nov d[eéi][cz]"
_MONTH = rf"(?:{_MONTHS.replace(' ', '|')})[a-zé]*\.?"
_YEAR, _DAY = r"((?:199|20\d)\d)", r"(\d\d?)(?:st|nd|rd|th|er|\.)?"
_GAP = r"(?:[\s,~/-]|de\b)+"
_FORMS = {
    rf"{_YEAR}[-/.,\"\s]+(\d\d?)[-/.,\"\s]+(\d\d?)": "ymd",
    rf"{_DAY}{_GAP}({_MONTH}){_GAP}{_YEAR}": "dmy",
    rf"({_MONTH}){_GAP}{_DAY}{_GAP}{_YEAR}": "mdy",
    rf"{_YEAR} ({_MONTH}) (\d\d?)": "ymd",
    rf"(\d\d?)\.(\d\d?)\.{_YEAR}": "dmy",
    rf"(\d\d?)[/-](\d\d?)[/-]{_YEAR}": "??y",
    rf"({_MONTH}){_GAP}{_YEAR}": "my",
    rf"{_YEAR}[-/](\d\d)": "ym",
    rf"{_YEAR}(?! (?!from|at|http)[a-z])": "y",
}
# The look-ahead spares trying every label at most letters.
_LEAD_IN = re.compile(
    rf"(?im)(?=[acdglruvyz%\[])(?:(?<![\w/]){_LABEL}|^Y2  -|^%\[)"
    rf"(?:[\s:=,\"'{{\[*_~-]|\b(?:on|at|am|le|el|op|date-parts|raw)\b){{0,200}}+"
)
_NEXT_CITATION = re.compile(
    r"(?m)\n[ \t\r]*\n|^(?:[ \t]*(?:[-*+#]|\d+[.)])[ \t](?!family|given|year|literal|name|- )"
    r"|\[\^?\w+\]|@\w+\{|ER  -)"
    r"|<(?:li|p|tr|dt|ref)\b|</ref>|\\(?:bibitem|item|footnote)|\{\{\s*[cC]it|\},?\s*\{\s*\"(?!family|given|literal|name)"
)


def with_dates(text: str, links: list[Link]) -> list[Link]:
    """Each date goes to a link of its own citation: by preference one on its line, and one before it."""
    starts, dated = [link.start for link in links], list(links)
    for label in _LEAD_IN.finditer(text):
        if not (cited := _date(text[label.end() : label.end() + 100])):
            continue
        following = bisect_left(starts, label.start())
        near = {}
        for index in (following - 1, following):
            if 0 <= index < len(links) and not dated[index].cited:
                start, end = sorted((links[index].start, label.start()))
                if end - start < 5_000 and not _NEXT_CITATION.search(text, start, end):
                    leads_to_it = index == following and re.search(r"\d,? from\W+\Z", text[start:end])
                    near[index] = (not leads_to_it, "\n" in text[start:end])
        if near:
            index = min(near, key=near.__getitem__)
            dated[index] = replace(links[index], cited=cited)
    return dated


def with_dates_of_rows(text: str, links: list[Link]) -> list[Link]:
    """In a table, from the column whose heading says so."""
    starts, dated, column = [link.start for link in links], list(links), None
    for row in cells.rows(text, cells.guess_separator(text, is_table=True)):
        values = [cells.value(cell) for cell in row]
        within = range(bisect_left(starts, row[0].start()), bisect_left(starts, row[-1].end()))
        if column is None and not within:
            column = next((n for n, value in enumerate(values) if re.search(f"(?i){_LABEL}", value)), None)
        elif column is not None and column < len(values):
            for index in within:
                dated[index] = replace(links[index], cited=_date(values[column]))
    return dated


def _date(text: str) -> str:
    """As `2012-04-02`, `2012-04` or `2012`. Of `01/02/2012` only the year is known."""
    for pattern, order in _FORMS.items():
        if match := re.match(rf"(?i){pattern}(?!\d)", text):
            first, *rest = numbers = [_number(part) for part in match.groups()]
            if order == "??y":
                order = "dmy" if first > 12 or first == rest[0] else "mdy" if rest[0] > 12 else order
            parts = dict(zip(order, numbers, strict=True))
            with suppress(ValueError):
                day = date(parts["y"], parts.get("m", 1), parts.get("d", 1))
                return day.isoformat()[: 10 if "d" in parts else 7 if "m" in parts else 4]
    return ""


def _number(part: str) -> int:
    months = (
        number for number, month in enumerate(_MONTHS.split(), 1) if re.match(month, part, re.IGNORECASE)
    )
    return int(part) if part.isdecimal() else next(months)
