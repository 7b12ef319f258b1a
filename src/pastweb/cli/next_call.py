"""An answer's `continue:` lines as commands, for a person at a terminal."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping

from pastweb.operations import table
from pastweb.operations.declare import Operation, Result


def next_commands(text: str, answered: Operation[..., Result]) -> Iterator[str]:
    # Only the header is ours: a page may hold a line that looks the same.
    header = text.partition("\n\n")[0]
    for tool, call in re.findall(r"^continue(?: with (\w+))?: (.*)$", header, re.MULTILINE):
        operations = map(table.load, table.COMMANDS) if tool else [answered]
        operation = next(found for found in operations if not tool or found.traits.tool == tool)
        yield shlex.join(["pastweb", operation.command, *_words(operation, json.loads(call))])


def _words(operation: Operation[..., Result], call: Mapping[str, object]) -> Iterator[str]:
    for argument in operation.arguments:
        if (value := call.get(argument.wire_name)) is None:
            continue
        if isinstance(value, bool):
            yield f"--{'' if value else 'no-'}{argument.flag}"
        else:
            yield from [str(value)] if argument.is_positional else [f"--{argument.flag}", str(value)]
