"""What an archive means by a reply that is not data."""

import re
from typing import TypeVar

import msgspec

from pastweb.errors import Blocked, Excluded, ProviderError, Refused, Unavailable
from pastweb.net.http import Reply

T = TypeVar("T")

_TRANSIENT_STATUSES = frozenset({408, 413, 421, 500, 502, 503, 504, 599})
_BOT_CHECK = re.compile(
    rb"captcha|human verification|_incapsula_|just a moment|cf-chl"
    rb"|(?:are|you're) (?:a |not a )?(?:person|human|robot)",
    re.IGNORECASE,
)


def is_capture(reply: Reply) -> bool:
    """With this header a reply is an archived one, whatever its status."""
    return reply.header("memento-datetime") is not None


def is_html(reply: Reply) -> bool:
    """Link format also starts with `<`, but then a URL follows."""
    return re.match(rb"(?:\xef\xbb\xbf)?\s*<(?:[!?]|[a-zA-Z][a-zA-Z0-9]*[\s>])", reply.body) is not None


def exclusion_in(notice: str) -> ProviderError | None:
    if "AdministrativeAccessControlException" in notice or "URL has been excluded" in notice:
        return Excluded("this archive withholds the site; it may hold captures")
    if "RobotAccessControlException" in notice:
        return Excluded("this archive withholds the site because of its robots.txt")
    if "CDX query requires authorization" in notice:
        return Refused("the archive will not list this, though it may hold captures; a read by date may work")
    return None


def exclusion(reply: Reply) -> ProviderError | None:
    if reply.status == 451:
        return Excluded("this archive withholds the site (HTTP 451); it may hold captures")
    is_notice = reply.status >= 400 or is_html(reply)
    body = reply.body[:500_000].decode(errors="replace") if is_notice else ""
    return exclusion_in(f"{reply.header('x-archive-wayback-runtime-error')} {body}")


def outage(reply: Reply) -> Unavailable | None:
    """Trouble that may pass, and so is worth a retry."""
    if is_html(reply) and b"Internet Archive: Temporarily Offline" in reply.body:
        return Unavailable("the archive says that it is temporarily offline")
    if reply.status == 504:
        return Unavailable("HTTP 504; if it repeats, ask for one folder or one page")
    return Unavailable(f"HTTP {reply.status}") if reply.status in _TRANSIENT_STATUSES else None


def is_block(reply: Reply) -> bool:
    """Wayback's lasting refusal of an address, which has the status of a pause."""
    if reply.status not in (403, 429):
        return False
    return b"abusive bot traffic" in b" ".join(reply.body[:100_000].lower().split())


def says_none(reply: Reply, words: str) -> bool:
    """Whether it is the 404 by which an index says that it holds nothing, and not that of a wrong address."""
    return reply.status == 404 and not is_html(reply) and words.lower().encode() in reply.body[:200].lower()


def decode_json(reply: Reply, kind: type[T], wanted: str) -> T:
    """Raises for any reply but a 200 of this shape."""
    try:
        return msgspec.json.decode(reply.body if reply.status == 200 else b"", type=kind)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise unexpected(reply, wanted) from error


def is_refusal(reply: Reply) -> bool:
    if is_capture(reply):
        return False
    return reply.status in (401, 403, 405) or (is_html(reply) and _is_bot_check(reply))


def _is_bot_check(reply: Reply) -> bool:
    return reply.status != 404 and _BOT_CHECK.search(reply.body, 0, 100_000) is not None


def bot_check(address: str) -> Refused:
    return Blocked(f"blocked by a bot check, which pastweb does not evade; by hand: {address}")


def unexpected(reply: Reply, wanted: str) -> ProviderError:
    """The error for a reply that should have been `wanted`: "rows", "a capture"."""
    if _is_bot_check(reply):
        return bot_check(reply.url)
    if reply.status in (401, 403, 405):
        return Refused(f"HTTP {reply.status} instead of {wanted}")
    return Unavailable(
        f"HTTP {reply.status}{' with a web page' if is_html(reply) else ''} instead of {wanted}"
    )
