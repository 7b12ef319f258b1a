"""A check in words, the same for every destination."""

from pastweb.model import times
from pastweb.text import present
from pastweb.text.diff.changelog import describe_folded, fitted
from pastweb.watch.record import PageCheck


def headline(check: PageCheck) -> str:
    return present.one_line(f"{check.state}: {check.url}")


def details(check: PageCheck, max_chars: int) -> tuple[list[str], str]:
    """Our own lines, and the redline, which is others' text."""
    now, since = times.iso(check.time), check.since and times.iso(check.since)
    redline, is_whole = fitted(check.changes, max_chars)
    noise = f"{len(check.noise)} in passages that keep changing" if check.noise else ""
    left_out = ", ".join(filter(None, (describe_folded(check.folded), noise)))
    when = {
        "changed": f"between {since} and {now}",
        "back": f"at {now}" + (f", and not as it was at {since}" if check.changes else ""),
        "gone": f"since {since}",
        "unknown": f"since {since}",
    }
    command = f"pastweb diff {check.before} --before {check.before} --after {check.after} --format article"
    lines = [
        when.get(check.state),
        check.reason,
        check.restores and f"this restores the wording of {times.iso(check.restores)}",
        left_out and f"differences left out: {left_out}",
        check.after and f"kept as {check.after}" + (f"; before: {check.before}" if check.changes else ""),
        None if is_whole else f"all of it: {command}",
    ]
    return [present.one_line(line) for line in lines if line], redline


def plain(check: PageCheck, max_chars: int) -> str:
    return present.answer(*details(check, max_chars))
