"""Any other result: a sentence, then each field that has something to say."""

from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict
from rich.text import Text

from pastweb.cli.people.hyperlinks import day, link, when
from pastweb.cli.people.screen import Screen
from pastweb.cli.people.styles import dim, joined, styled
from pastweb.model.capture import Capture
from pastweb.operations.export import Exported
from pastweb.operations.forget import Forgotten
from pastweb.operations.import_ import Imported
from pastweb.operations.pull import Pulled
from pastweb.operations.rebuild import Rebuilt
from pastweb.operations.result import Result
from pastweb.operations.save import Saved
from pastweb.operations.verify import Verified
from pastweb.store.faults import FileFault
from pastweb.text.counting import counted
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


def _sentence(it: Result) -> str:
    match it:
        case Exported():
            form = "" if it.has_bytes else ", as text alone"
            return f"Exported {counted(it.captures, 'capture')} to {it.out}{form}"
        case Imported():
            rest = "; some could not be" if it.exit_code else ""
            return f"Imported {counted(it.added, 'capture')} from {counted(it.files, 'file')}{rest}"
        case Rebuilt():
            return f"Rebuilt the index of {counted(it.entries, 'entry', 'entries')}"
        case Saved():
            return f"{it.capture.provider} saved {it.url}"
        case Verified() if it.flaws.count:
            return f"{it.path} is damaged in {counted(it.flaws.count, 'place')}"
        case Verified():
            stamp = ", but a timestamp is not confirmed" if it.unconfirmed else ""
            unhashed = (
                f". A change would not show in the {it.unhashed:,} that have none" if it.unhashed else ""
            )
            return f"The hashes of {it.path} match{stamp}{unhashed}"
        case Forgotten() if it.is_empty:
            return "There is nothing to forget"
        case Forgotten():
            return f"{'Forgot' if it.is_done else 'This would forget'} {counted(len(it.captures), 'capture')}"
        case Pulled():
            rest = ". That is not all: the same command tries the rest again" if it.exit_code else ""
            listed = counted(it.listed, "capture")
            if it.is_dry_run:
                return f"This would request {sum(one.requests for one in it.demands):,} of {listed}{rest}"
            return f"Read {it.read:,} of {listed} listed{rest}"
    return type(it).__name__


def fields(screen: Screen, result: Result) -> None:
    sentence = _sentence(result)
    screen.answer(styled(f"{sentence}.", style="yellow" if result.exit_code else ""))
    values = asdict(result)
    screen.note(*values.pop("notes", ()))
    screen.offer("Go on", values.pop("next", None))
    # What a yes or a no means is for the sentence to say.
    shown = {name: _value(value) for name, value in values.items() if not isinstance(value, bool)}
    rows = ((dim(_LABELS.get(name, name.replace("_", " "))), value) for name, value in shown.items() if value)
    screen.table(("", "~"), rows)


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
            first, rest = value[:_ITEMS_SHOWN], value[_ITEMS_SHOWN:]
            more = f"and {len(rest):,} more; --json lists them" if rest else None
            return joined([*map(_value, first), more], "\n")
        case FileFault():
            return styled(str(value), dim(value.cure and f"\ncure: {value.cure}"))
        case Stamping():
            return joined(value.lines(), "\n")
        case Struct() if type(value).__str__ is object.__str__:
            parts = asdict(value).values()
            has_list = any(isinstance(one, list | tuple) for one in parts)
            return joined(map(_value, parts), "\n" if has_list else "  ")
    return link(str(value or ""))
