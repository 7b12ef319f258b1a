"""Which tracking ids each site's source held, and which of them sites share."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from pastweb.history.findings import Match
from pastweb.model import urls
from pastweb.model.capture import Capture


class IdUse(Struct, frozen=True):
    id: str
    target: str
    sites: int
    """How many of the sites have it. `UA-5550001-1` and `UA-5550001-2` are one account, and so one id."""
    first: Capture
    last: Capture
    is_continuous: bool


def account_of(id: str) -> str:
    return re.sub(r"^(UA-\d+)-\d+$", r"\1", id)


def id_table(found: Iterable[tuple[str, Sequence[Match]]]) -> list[IdUse]:
    """From each target's matches. The most shared come first, and each one's sites in order of time."""
    uses = {(target, match.text): match for target, matches in found for match in matches}
    hosts: defaultdict[str, set[str]] = defaultdict(set)
    for (_, id), match in uses.items():
        hosts[account_of(id)].add(urls.host_and_port(match.first.url)[0].removeprefix("www."))
    rows = [
        IdUse(id, target, len(hosts[account_of(id)]), match.first, match.last, match.is_continuous)
        for (target, id), match in uses.items()
    ]
    return sorted(rows, key=lambda row: (-row.sites, account_of(row.id), row.first.time, row.target))
