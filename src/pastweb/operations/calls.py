"""The arguments of the next call, for `continue:` lines."""

from pastweb.errors import Call, NoAnswer
from pastweb.model import times
from pastweb.model.capture import LOCAL, Capture
from pastweb.operations import table
from pastweb.text import present


def given(**arguments: object) -> dict[str, object]:
    """Those that are set, under their wire names."""
    return {name.rstrip("_"): value for name, value in arguments.items() if value not in ("", None)}


def unless_all(provider: str) -> str:
    return "" if provider.lower() in ("all", "auto") else provider


def address_of(capture: Capture) -> str:
    """A `target`, `before` or `after` that names this capture and no other."""
    return capture.locator if capture.provider == LOCAL and capture.locator else capture.snapshot


def pin(capture: Capture) -> dict[str, object]:
    """The arguments of `content` that lead to this capture again."""
    if capture.provider == LOCAL or capture.estimated or capture.url.endswith("*"):
        return {"target": address_of(capture)}
    time = times.iso(capture.time)
    return given(target=capture.url, provider=capture.provider, timestamp=time, collection=capture.collection)


def source_of(capture: Capture) -> str:
    """`wayback`, or `memento: web.archive.org` where another archive holds it."""
    return f"{capture.provider}: {capture.holder}" if capture.holder else capture.provider


def failed(problem: str, next: Call | None) -> NoAnswer:
    """Its message ends with the next call as agents take it. People are offered that in their own form."""
    line = next and present.continuation(next.arguments, table.load(next.command).traits.tool)
    return NoAnswer(present.answer([problem, line]), problem=problem, next=next)
