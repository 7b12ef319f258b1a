"""Which names stand for a secret: in a URL's query, a header, or a field of JSON."""

import re

_SECRET_NAME = re.compile(
    r"(?:token|secret|signature|credentials?|passw(?:or)?d|sess(?:ion)?id|(?:api|access|auth|session)key)$"
    r"|^(?:sig|jwt|auth|authorization|pwd)$"
)


def is_secret_name(name: str) -> bool:
    """Whatever its case and punctuation: `access_token`, `X-AccessToken`."""
    return _SECRET_NAME.search(re.sub("[^a-z]", "", name.lower())) is not None


def has_secret(url: str) -> bool:
    """Whether whoever sees this URL could use it to get at something private."""
    return any(map(is_secret_name, re.findall(r"[?&;]([^=&;?]+)=[^&;]", url)))
