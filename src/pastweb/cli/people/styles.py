"""Words in colour. Every string goes through `styled`, and so stays text."""

from collections.abc import Iterable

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
    """`spans` count UTF-16 units."""
    units, text, position = passage.encode("utf-16-le", "surrogatepass"), Text(), 0

    def piece(start: int, end: int) -> str:
        return units[2 * start : 2 * end].decode("utf-16-le", "replace")

    for start, end in spans:
        text += styled(piece(position, start))
        text += styled(piece(max(start, position), end), style="bold underline yellow")
        position = max(end, position)
    return styled(text, piece(position, len(units)))
