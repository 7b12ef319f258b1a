"""What was written to be opened: a viewed page, a restored site, a report."""

from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from rich.style import Style
from rich.text import Text

from pastweb.cli.people.hyperlinks import address, when
from pastweb.cli.people.pages import missing_parts, remarks
from pastweb.cli.people.screen import Screen
from pastweb.cli.people.styles import joined, styled
from pastweb.model import times
from pastweb.text.counting import counted

if TYPE_CHECKING:
    from pastweb.operations.restore import Restored
    from pastweb.operations.view import Viewed
    from pastweb.report.result import Reported

_DAY_S = 86_400


def viewed(screen: Screen, result: "Viewed") -> None:
    capture, found, missing = result.served.capture, len(result.assets), len(result.missing)
    parts = f", with {found:,} of its {counted(found + missing, 'part')}" if found or missing else ""
    page = styled(address(capture.url), " as captured on ", when(capture, exact=True))
    screen.answer("Wrote ", page, f"{parts}.", failures=result.failures)
    screen.line("  ", _file(result.out))
    screen.gap()
    screen.cite("from  ", capture)
    far = [one for one in result.assets if abs(one.offset_s) > _DAY_S]
    far.sort(key=lambda one: -abs(one.offset_s))
    rows = [(address(one.url), one.role, _offset(one.offset_s)) for one in far]
    screen.first_rows(("From another time~", "", ""), rows)
    missing_parts(screen, result.missing)
    remarks(screen, result.served)
    screen.note(*result.notes)


def _offset(seconds: int) -> str:
    return f"{times.duration(timedelta(seconds=seconds))} {'after' if seconds > 0 else 'before'}"


def restored(screen: Screen, result: "Restored") -> None:
    if result.is_dry_run:
        addresses = counted(result.addresses, "address", "addresses")
        screen.answer(f"The archives list {addresses} under {result.site}.")
        screen.say(joined(map(str, result.demands), "\n"))
        screen.note("Parts on other hosts come on top, and are known once the pages are read")
    else:
        what = f"{counted(result.pages, 'page')} and {counted(result.files - result.pages, 'other file')}"
        end = ", but that is not all." if result.is_incomplete else "."
        screen.answer(f"Restored {what} of {result.site}{end}")
    if result.files:
        screen.line("  ", _file(result.start or result.folder))
    as_before = [(address(url), why) for url, why in result.passed_over.items()]
    screen.first_rows(("Restored as it last was~", "~"), as_before)
    screen.first_rows(("Cut short in the archive~",), [(address(url),) for url in result.partial])
    screen.first_rows(("Not written, as something else is there~",), [(path,) for path in result.left_alone])
    screen.first_rows(("No answer~",), [(one,) for one in result.unanswered])
    missing_parts(screen, result.missing)
    screen.warn("The same command tries again what got no answer" if result.is_incomplete else None)
    screen.note(*result.notes)


def report(screen: Screen, written: "Reported") -> None:
    screen.gap()
    captures = counted(written.captures, "capture")
    screen.say(styled(f"Wrote a report, with {captures} and their hashes:", style="bold"))
    screen.line("  ", _file(written.page))
    screen.warn(*(f"Cited but not included: {reason}" for reason in written.left_out))
    if stamping := written.stamping:
        (screen.warn if stamping.failures or stamping.exit_code else screen.note)(*stamping.lines())


def _file(path: str) -> Text:
    return styled(path, style=Style(color="green", link=Path(path).absolute().as_uri()))
