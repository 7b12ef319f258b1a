"""Which names and values are secrets: in a URL, a header, a form or JSON."""

import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote

_SECRET_NAME = re.compile(
    r"(?:token|secret|signature|credentials?|pass(?:word|wd|phrase|code)|sess(?:ion)?id|jwt|[cx]srf|cookie"
    r"|authorization|(?:api|access|auth|session|secret|private|subscription|signing)key|(?:auth|access)code)$"
    r"|^(?:sig|pwd|otp|xauth|bearer|authenticationinfo|saml(?:response|art)|rlkey|resourcekey|wpnonce)$"
)
_PLACE_IN_A_LIST = re.compile(
    r"(?:page|paging|pagination|next|prev|continuation|cursor|resumption|skip)token$"
)
_SECRET_IF_RANDOM = re.compile(r"(?:auth|session|ticket|hmac|tokens)$|^(?:sid|access|refresh|pass|hdnts)$")
_RANDOM = re.compile(r"(?i)(?<![a-z0-9])(?=[a-z]*\d)(?=\d*[a-z])[a-z0-9]{12}")
_SETTING = re.compile(r"(?i)\d{0,2}|true|false|null|none|yes|no|undefined|include|omit|same-origin")
_JWT = re.compile(r"\beyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*")
_PARAMETER = re.compile(r"[?&;#]([\w.\[\]-]++)=(?=([^&;#\s\"'<>]+))")
_ONE_TIME_PATH = re.compile(
    r"(?i)/(?:(?:password[-_]?)?reset(?:[-_]?password)?|invit(?:e|ations?)|magic[-_]?link|unsubscribe|webhooks?"
    r"|(?:verify|confirm)[-_]?email)/(?:\w{1,20}/)??([\w-]{16,})"
)


@lru_cache(maxsize=1_024)
def is_secret_name(name: str) -> bool:
    """Whatever its case and punctuation: `access_token`, `X-AccessToken`."""
    letters = _letters(name)
    return bool(_SECRET_NAME.search(letters)) and not _PLACE_IN_A_LIST.search(letters)


def is_secret(name: str, value: str) -> bool:
    """`session=2019` is a parliament's, and `session=9f86d081884c7d65` a login's."""
    if is_secret_name(name):
        return not _SETTING.fullmatch(value)
    return bool(_JWT.match(value)) or (_is_secret_if_random(name) and looks_random(value))


@lru_cache(maxsize=1_024)
def _is_secret_if_random(name: str) -> bool:
    return _SECRET_IF_RANDOM.search(_letters(name)) is not None


def looks_random(value: str) -> bool:
    is_mixed = len(value) >= 16 and len(re.findall(r"(?i)\d[a-z]|[a-z]\d", value)) >= 4
    return is_mixed or _RANDOM.search(value) is not None


def secrets_in_url(url: str) -> Iterator[str]:
    """Also those of a URL within it, as in `?next=`."""
    for reading in dict.fromkeys((url, unquote(url), unquote(unquote(url)))):
        for name, value in _PARAMETER.findall(reading):
            if is_secret(name, value) or (name.lower() in ("key", "code") and looks_random(value)):
                yield value
        yield from _JWT.findall(reading)
        yield from filter(looks_random, _ONE_TIME_PATH.findall(reading))


def has_secret(url: str) -> bool:
    """Whether whoever sees this URL could use it to get at something private."""
    return any(secrets_in_url(url))


def _letters(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())
