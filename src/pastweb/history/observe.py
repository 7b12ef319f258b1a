"""What one capture shows, for each question that a history can ask."""

import hashlib
import zlib
from collections.abc import Callable, Hashable

from msgspec import Struct

from pastweb.model import urls
from pastweb.model.document import Document
from pastweb.query.judge import judge
from pastweb.text.find import distinct_matches, first_passage
from pastweb.text.render import Format, Rendering, render


class Observation(Struct, frozen=True):
    """With neither a value nor a flaw, the capture could not be read and shows nothing."""

    value: Hashable | None = None
    """Equal values mean that nothing of interest changed."""
    flaw: str | None = None
    """The page was not there: an error, a redirect or a notice stood in its place."""
    passage: str | None = None
    packed_text: bytes = b""

    @property
    def text(self) -> str:
        return zlib.decompress(self.packed_text).decode() if self.packed_text else ""


UNKNOWN = Observation()
OWN_REDIRECT = Observation(flaw="redirect (to another form of its address)")
"""Such as from http to https."""
Question = Callable[[Document, Rendering], Observation]


def observe(document: Document, format: Format, question: Question) -> Observation:
    if target := document.redirect_target:
        is_own = urls.surt(target) == urls.surt(document.capture.url)
        return OWN_REDIRECT if is_own else Observation(flaw=f"redirect (to {target})")
    if flaw := judge(document):
        return Observation(flaw=str(flaw))
    return question(document, render(document, format))


def which_version(document: Document, rendering: Rendering) -> Observation:
    if document.partial or rendering.is_script_shell:
        return UNKNOWN
    if not rendering.is_readable and not rendering.text:
        return Observation(hashlib.sha256(document.body).digest())
    words = " ".join(rendering.text.split())
    return Observation(
        hashlib.sha256(words.encode()).digest(), packed_text=zlib.compress(rendering.text.encode(), 1)
    )


def has_phrase(phrase: str, format: Format) -> Question:
    def ask(document: Document, rendering: Rendering) -> Observation:
        passage = first_passage(rendering.text, phrase)
        if not passage and format == "markdown":  # its marks can part words that stand side by side
            passage = first_passage(render(document, "text").text, phrase)
        if passage:
            return Observation(True, passage=passage)
        return Observation(False) if _shows_absence(document, rendering) else UNKNOWN

    return ask


def which_matches(pattern: str) -> Question:
    def ask(document: Document, rendering: Rendering) -> Observation:
        matches = distinct_matches(rendering.text, pattern) if _shows_absence(document, rendering) else None
        return UNKNOWN if matches is None else Observation(frozenset(matches))

    return ask


def _shows_absence(document: Document, rendering: Rendering) -> bool:
    return rendering.is_readable and bool(document.body) and not document.partial
