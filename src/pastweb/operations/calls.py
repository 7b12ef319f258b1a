"""The arguments of the next call, for `continue:` lines and as a command."""

from collections.abc import Iterator, Mapping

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


def failed(problem: str, next: Call | None = None) -> NoAnswer:
    """Its message ends with the next call as agents take it. People are offered that in their own form."""
    line = next and present.continuation(next.arguments, table.load(next.command).traits.tool)
    return NoAnswer(present.answer([problem, line]), problem=present.one_line(problem), next=next)


def command_line(command: str, call: Mapping[str, object]) -> str:
    """`call` has wire names, as a result's `next` does."""
    import shlex

    return shlex.join(["pastweb", command, *_words(command, call)])


def _words(command: str, call: Mapping[str, object]) -> Iterator[str]:
    for argument in table.load(command).arguments:
        flag, value = f"--{argument.flag}", call.get(argument.wire_name)
        if isinstance(value, bool):
            yield flag if value else f"--no-{argument.flag}"
        elif value is not None:
            for word in map(str, value if isinstance(value, list | tuple) else [value]):
                # Alone, a value such as `--json` would be taken for a flag.
                with_flag = [f"{flag}={word}"] if word.startswith("-") else [flag, word]
                yield from [word] if argument.is_positional else with_flag
