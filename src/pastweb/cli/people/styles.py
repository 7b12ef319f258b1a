"""Words in colour. Every string goes through `styled`, and so stays text."""

from collections.abc import Iterable
from itertools import cycle

from rich.style import Style
from rich.text import Text

from pastweb.text import present

Part = str | Text | None

STATE_STYLES = {
    **dict.fromkeys(("gone", "dead", "vanished"), "red"),
    **dict.fromkeys(("alive", "added", "appeared", "back"), "green"),
    **dict.fromkeys(("changed", "drifted", "moved", "redirects"), "cyan"),
    **dict.fromkeys(("unknown", "error", "not checked", "not compared"), "yellow"),
}


def styled(*parts: Part, style: str | Style = "") -> Text:
    """No string is read as markup, and none keeps a control that could drive the terminal."""
    text = Text(style=style)
    for part in filter(None, parts):
        lines = part.expandtabs(4).split("\n") if isinstance(part, str) else None
        text.append(part if lines is None else "\n".join(map(present.one_line, lines)))
    return text


def dim(*parts: Part) -> Text:
    return styled(*parts, style="dim")


def state(name: str) -> Text:
    return styled(name, style=STATE_STYLES.get(name, ""))


def in_quotes(words: str) -> str:
    return f"“{present.shorten(present.one_line(words), 200)}”"


def joined(parts: Iterable[Part], separator: str = " · ") -> Text:
    return styled(separator).join(styled(part) for part in parts if part)


def highlighted(passage: str, spans: Iterable[tuple[int, int]]) -> Text:
    pieces = zip(present.split_at(passage, spans), cycle(("", "bold underline yellow")))
    return styled(*(styled(piece, style=style) if style else piece for piece, style in pieces))
