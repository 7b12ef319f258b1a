"""Any other result: a sentence, then each field that has something to say."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict
from rich.text import Text

from pastweb.cli.people.screen import Screen, count, day, dim, joined, link, styled, when
from pastweb.model.capture import Capture
from pastweb.operations.declare import Result
from pastweb.store.faults import FileFault
from pastweb.transfer.stamp import Stamping

_ITEMS_SHOWN = 20
_LABELS = {
    "known": "already kept",
    "held": "already kept",
    "repeated": "same bytes as another",
    "demands": "requests",
    "halts": "archives that stopped",
    "unlisted": "failed listings",
    "unread": "unreadable, and left",
    "unconfirmed": "NOT CONFIRMED",
    "fst": "index.fst",
}
_SENTENCES: dict[str, Callable[[Any], str]] = {
    "Exported": lambda it: (
        f"Exported {count(it.captures, 'capture')} to {it.out}" + ", as text alone" * (not it.has_bytes)
    ),
    "Imported": lambda it: (
        f"Imported {count(it.added, 'capture')} from {count(it.files, 'file')}"
        + "; some could not be" * it.exit_code
    ),
    "Rebuilt": lambda it: f"Rebuilt the index of {count(it.entries, 'entry', 'entries')}",
    "Saved": lambda it: f"{it.capture.provider} saved {it.url}",
    "Verified": lambda it: (
        f"{it.path} is damaged in {count(it.flaws.count, 'place')}"
        if it.flaws.count
        else f"The hashes of {it.path} match"
        + ", but a timestamp is not confirmed" * bool(it.unconfirmed)
        + f". A change would not show in the {it.unhashed:,} that have none" * bool(it.unhashed)
    ),
    "Forgotten": lambda it: (
        "There is nothing to forget"
        if it.is_empty
        else f"{'Forgot' if it.is_done else 'This would forget'} {count(len(it.captures), 'capture')}"
    ),
    "Pulled": lambda it: (
        (
            f"This would request {sum(one.requests for one in it.demands):,} of {count(it.listed, 'capture')}"
            if it.is_dry_run
            else f"Read {it.read:,} of {count(it.listed, 'capture')} listed"
        )
        + ". That is not all: the same command tries the rest again" * it.exit_code
    ),
}


def fields(screen: Screen, result: Result) -> None:
    sentence = _SENTENCES.get(name := type(result).__name__, lambda _: name)(result)
    screen.answer(styled(f"{sentence}.", style="yellow" * result.exit_code))
    values = asdict(result)
    screen.note(*values.pop("notes", ()))
    screen.offer("Go on", values.pop("next", None))
    # What a yes or a no means is for the sentence to say.
    shown = {name: _value(value) for name, value in values.items() if not isinstance(value, bool)}
    screen.table(
        ("", "~"),
        ((dim(_LABELS.get(name, name.replace("_", " "))), value) for name, value in shown.items() if value),
    )


def _value(value: object) -> Text:
    match value:
        case Capture():
            return styled(when(value, exact=True), "\n", link(value.snapshot))
        case datetime():
            return styled(day(value, exact=True))
        case int():
            return styled(f"{value:,}" if value else "")
        case Mapping():
            return joined((styled(_value(item), f" {name}") for name, item in value.items()), "\n")
        case list() | tuple():
            more = (
                f"and {len(value) - _ITEMS_SHOWN:,} more; --json lists them" if value[_ITEMS_SHOWN:] else None
            )
            return joined([*map(_value, value[:_ITEMS_SHOWN]), more], "\n")
        case FileFault():
            return styled(str(value), dim(value.cure and f"\ncure: {value.cure}"))
        case Stamping():
            return joined(value.lines(), "\n")
        case Struct() if type(value).__str__ is object.__str__:
            parts = asdict(value).values()
            return joined(
                map(_value, parts), "\n" if any(isinstance(one, list | tuple) for one in parts) else "  "
            )
    return link(str(value or ""))
