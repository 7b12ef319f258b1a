"""Addresses and the dates of captures, as links."""

from datetime import datetime
from urllib.parse import quote

from rich.style import Style
from rich.text import Text

from pastweb.cli.people.styles import styled
from pastweb.model.capture import Capture
from pastweb.text import present


def link(url: str, label: str | None = None) -> Text:
    is_web = url.startswith(("http://", "https://"))
    address = quote(url, safe="%/:?#[]@!$&'()*+,;=", errors="replace") if is_web else None
    return styled(present.one_line(url if label is None else label), style=Style(link=address))


def address(url: str) -> Text:
    """Without its scheme."""
    return link(url, present.shorten(url.removeprefix("https://").removeprefix("http://"), 300))


def day(time: datetime, *, exact: bool = False) -> str:
    return f"{time.day} {time:%b %Y}" + (f" {time:%H:%M} UTC" if exact else "")


def when(capture: Capture, *, exact: bool = False) -> Text:
    date = day(capture.time, exact=exact)
    return link(capture.snapshot, f"about {date}" if capture.estimated else date)


def between(first: Capture, last: Capture, word: str = "and") -> Text:
    exact = first.time.date() == last.time.date()
    return styled(when(first, exact=exact), f" {word} ", when(last, exact=exact))


def paths(urls: list[str]) -> list[Text]:
    """Without the host, if they all have the same."""
    parts = [url.partition("://")[2].partition("/") for url in urls]
    if len({host for host, _, _ in parts}) > 1:
        return list(map(address, urls))
    labels = (present.shorten(f"/{path}", 300) for _, _, path in parts)
    return list(map(link, urls, labels))
