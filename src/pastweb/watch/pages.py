"""The pages to watch, each with its own rules."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from pastweb.errors import InvalidArgument
from pastweb.history.compare import Rules
from pastweb.model import urls
from pastweb.model.target import parse_target
from pastweb.text.url_list import read_url_list


class WatchedPage(NamedTuple):
    url: str
    rules: Rules


def pages_to_watch(
    addresses: Sequence[str], file: str, select: str, ignore: str, max_bytes: int
) -> tuple[list[WatchedPage], list[str]]:
    """Blocking. The pages, each once, and notes on the list. A row's own rule overrides the call's."""
    if not addresses and not file:
        raise InvalidArgument.of("urls", "is required. Give the pages to watch, or a list of them as file")
    rules_of = cache(Rules)  # shared, as each remembers text that it has compared
    rules = rules_of("article", select, ignore)
    pages = [WatchedPage(_one_page(address, "urls"), rules) for address in addresses]
    rows, notes = read_url_list(file, max_bytes) if file else ([], [])
    for line, address, columns in rows:
        try:
            own = rules_of("article", columns.get("select") or select, columns.get("ignore") or ignore)
        except InvalidArgument as error:
            raise InvalidArgument.of("file", f"line {line}: {error}") from error
        pages.append(WatchedPage(_one_page(address, f"file: line {line}"), own))
    return list({(one.url, one.rules.select, one.rules.ignore): one for one in pages}.values()), notes


def _one_page(address: str, argument: str) -> str:
    if parse_target(address, argument).scope != "exact":
        raise InvalidArgument.expected(argument, "one page, without a wildcard", address)
    return urls.parse_url(address, argument, default_scheme="https")
