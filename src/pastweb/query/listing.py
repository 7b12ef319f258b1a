"""A listing of captures, from its arguments."""

from pastweb.model import times
from pastweb.model.query import Query, parse_status, parse_type
from pastweb.model.target import Target
from pastweb.query.grouping import STAMP_DIGITS, Per


def listing_query(
    target: Target,
    from_: str,
    to: str,
    per: Per,
    status: str,
    type: str,
    order: str = "oldest",
    limit: int | None = None,
) -> Query:
    window, statuses, kind = times.parse_window(from_, to), parse_status(status), parse_type(type)
    newest_first = order == "newest" and target.scope == "exact" and per != "url"
    wanted = limit if per in ("capture", "change") else None
    return Query(target, window, newest_first, wanted, statuses, kind, STAMP_DIGITS.get(per, 0))
