"""The analytics, tag-manager and advertising ids in a page's source, which show who runs it."""

import re

from pastweb.model.document import Document
from pastweb.text import sniff

# Each pattern opens with a literal, which the engine scans for many times faster than for a choice.
_GOOGLE = re.compile(
    r"""-(?=[0-9A-Z]{4})(?:
      (?<=\b(UA)-)  \d{4,10} (?: -\d{1,4} )?
    | (?<=\b(G)-)   (?=[A-Z]*\d) [0-9A-Z]{8,12}
    | (?<=\b(GTM)-) (?!XXXX) [0-9A-Z]{4,9}
    | (?<=\b(GT)-)  [0-9A-Z]{7,9}
    | (?<=\b(AW|DC)-) \d{6,12}
    | (?<=\b(pub)-) \d{16}
    )\b""",
    re.VERBOSE,
)
# The rarer its first letter, the faster the scan.
_NUMBERS = (
    re.compile(r"""q\((?<=fbq\()\s*\\?["']init\\?["']\s*,\s*\\?["']?(\d{10,18})"""),
    re.compile(r"k\.com/tr(?<=facebook\.com/tr)/?\?id=(\d{10,18})"),
    re.compile(r"x\.ru(?<=mc\.yandex\.ru)/watch/(\d{5,10})"),
    re.compile(r"jid(?<=hjid)\s*:\s*(\d{5,10})"),
)


def ids_in(source: str) -> list[str]:
    """Google's, as in `UA-5550001-2` and `pub-…`; then the bare numbers of Meta, Yandex and Hotjar."""
    google = ["".join(match.groups("")) + match[0] for match in _GOOGLE.finditer(source)]
    return list(dict.fromkeys(google + [id for pattern in _NUMBERS for id in pattern.findall(source)]))


def ids_of(document: Document) -> list[str]:
    if sniff.is_pdf(document.body) or sniff.describe_binary(document.body, document.content_type):
        return []
    return ids_in(document.body.decode("latin-1"))
