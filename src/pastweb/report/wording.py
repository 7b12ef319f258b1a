"""How a report and a terminal alike speak of a comparison."""

from collections.abc import Iterator, Sequence

from pastweb.text.diff.redline import Run

_FORMATS = {
    "article": ("wording", "The page's own wording, without its menus, footers, banners and counters"),
    "text": ("text", "All the visible text, menus and footers included"),
    "markdown": ("text", "All the visible text, with its links and emphasis"),
    "links": ("list of links", "The page's links"),
    "raw": ("source", "The page's source"),
}


def what_is_compared(format: str, select: str | None, section: str = "") -> str:
    """A noun for a finding, which must not claim more than was looked at."""
    return f"section “{section}”" if section else "selected " * bool(select) + _FORMATS[format][0]


def what_counts(format: str) -> str:
    return _FORMATS[format][1]


def narrowing(select: str | None, ignore: str | None) -> Iterator[str]:
    """Cautions, without which "no change" or "not found" would seem to be said of the whole page."""
    if select:
        yield f"Only what the CSS selector “{select}” matches was looked at."
    if ignore:
        yield f"Whatever the pattern “{ignore}” matches was left out."


def near_edits(runs: Sequence[Run], max_chars: int) -> Iterator[Run | None]:
    """Of a long unchanged run, only `max_chars` beside each edit. None stands for the words left out."""
    for place, run in enumerate(runs):
        follows_edit, precedes_edit = place > 0, place < len(runs) - 1
        if run.kind != "same" or len(run.text) <= max_chars * (follows_edit + precedes_edit + 0.5):
            yield run
            continue
        if follows_edit:
            yield Run("same", f"{_first_words(run.text, max_chars)} ")
        yield None
        if precedes_edit:
            yield Run("same", f" {_first_words(run.text[::-1], max_chars)[::-1]}")


def _first_words(text: str, max_chars: int) -> str:
    """Cut at a space, unless that loses most of it, as in a script that has few."""
    space = text.rfind(" ", max_chars // 2, max_chars)
    return text[: space if space > 0 else max_chars]
