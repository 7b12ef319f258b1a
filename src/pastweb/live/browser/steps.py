"""What to do on a page before it is read, as short sentences: `click text=More`."""

import re
from collections.abc import Sequence

from msgspec import Struct

from pastweb.errors import InvalidArgument

FORMS = "click CSS, fill CSS = TEXT, press KEY, scroll [CSS], wait CSS|SECONDS"

# Characters are for `fill`, whose text is kept out of the archive.
_NAMED_KEY = re.compile(r"(?:[A-Z]\w+\+)*(?!Key|Digit|Numpad\d)[A-Z]\w+")


class BrowserStep(Struct, frozen=True):
    number: int
    verb: str
    target: str
    text: str = ""

    def __str__(self) -> str:
        """Without the text, which may be a password."""
        return f"step {self.number} ({f'{self.verb} {self.target}'.strip()})"

    @property
    def seconds(self) -> float | None:
        is_pause = self.verb == "wait" and re.fullmatch(r"[0-9]+(?:\.[0-9]+)?s?", self.target)
        return float(self.target.removesuffix("s")) if is_pause else None


def parse_steps(sentences: Sequence[str]) -> list[BrowserStep]:
    return [_step(number, sentence) for number, sentence in enumerate(sentences, 1)]


def _step(number: int, sentence: str) -> BrowserStep:
    verb, _, rest = sentence.partition(" ")
    verb, rest = verb.lower(), rest.strip()
    target, separator, text = f"{rest} ".partition(" = ")
    if verb == "fill" and separator:
        return BrowserStep(number, verb, target.strip(), text.strip())
    if verb == "press" and not _NAMED_KEY.fullmatch(rest):
        raise InvalidArgument.of(
            "steps", f"step {number} must press a named key, such as Enter; fill types text"
        )
    if verb == "scroll" or (verb in ("click", "press", "wait") and rest):
        return BrowserStep(number, verb, rest.removeprefix("for ") if verb == "wait" else rest)
    raise InvalidArgument.of("steps", f"step {number} is none of: {FORMS}")
