"""Write the operation table out: reference.md for people, and signatures.pyi for type checkers."""

import re
from collections.abc import Iterator
from pathlib import Path

from pastweb.cli.parser import SURFACES, Parser, command_parser
from pastweb.operations import signatures, table
from pastweb.operations.declare import Argument

PAGE = Path(__file__).with_suffix(".md")
OPENING = """# Reference

<!-- Written by reference.py. Do not edit. -->

`pastweb COMMAND --help` shows the same at a terminal. An argument has one name everywhere: `--max-chars`
on the command line, `maxChars` in MCP and HTTP, and `max_chars` in Python, where each command from
`history` to `forget` is a method. Those commands also take `--json`. A switch is turned off with
`--no-`. A star marks what only the command line has.
"""
STUB = Path(signatures.__file__).with_suffix(".pyi")
STUB_OPENING = """# Written by docs/reference.py. Do not edit.
# fmt: off
# ruff: noqa: E501, I001
from collections.abc import Callable, Sequence
from datetime import date
from inspect import Signature
from os import PathLike
from typing import Literal, ParamSpec, TypeVar

from pastweb.operations.declare import Operation
from pastweb.operations.result import Result
{imports}

_P = ParamSpec("_P")
_R = TypeVar("_R", bound=Result)

def signature_of(operation: Operation[..., Result]) -> Signature: ...
def _operation(function: Callable[_P, _R]) -> Operation[_P, _R]: ...
"""


def limits(argument: Argument) -> str:
    """What it accepts, where its kind does not say it all."""
    meta = argument.meta
    if meta.max_length:
        return f"length ≤ {meta.max_length:,}"
    if meta.le is not None:
        return f"{meta.ge} to {meta.le:,}"
    return argument.accepted if argument.kind in (int, float) else ", ".join(argument.choices)


def arguments(parser: Parser) -> Iterator[tuple[str, str]]:
    """Each argument's name, and what there is to say of it."""
    operation = parser.get_default("operation")
    declared = {argument.name: argument for argument in operation.arguments} if operation else {}
    for action in parser.actions:
        name = action.option_strings[0] if action.option_strings else action.metavar
        if argument := declared.get(action.dest):
            default = argument.default and f"default {argument.default}".lower()
            facts = "; ".join(filter(None, (limits(argument), default)))
            optional = argument.is_positional and not argument.is_required
            yield f"`[{name}]`" if optional else f"`{name}`", argument.help + (f" ({facts})" if facts else "")
        elif action.dest not in ("help", "json"):
            yield f"`{name}`" + ("\\*" if operation else ""), (action.help or "") % vars(action)


def reference() -> str:
    """What several commands share is said under the first of them."""
    parts = [OPENING]
    first_under: dict[object, str] = {}
    for command in (*table.COMMANDS, *SURFACES):
        parser = command_parser(command)
        names_by_command: dict[str, list[str]] = {}
        own = ""
        for name, meaning in arguments(parser):
            if (first := first_under.setdefault((name, meaning), command)) == command:
                own += f"- {name}: {meaning}\n"
            else:
                names_by_command.setdefault(first, []).append(name)
        for first, names in names_by_command.items():
            own += f"- {', '.join(names)}: see [{first}](#{first})\n"
        parts += [f"## {command}\n\n{(parser.description or '').removesuffix('.')}.\n", own]
        if parser.epilog and first_under.setdefault(parser.epilog, command) == command:
            parts.append(f"{parser.epilog}\n")
    return "\n".join(filter(None, parts))


def stub() -> str:
    text = ""
    for name, operation in signatures.OPERATIONS.items():
        signature = str(signatures.signature_of(operation))
        text += f"@_operation\ndef {name}{signature}: ...\n"
    ours = sorted(set(re.findall(r"(pastweb[\w.]*)\.(\w+)", text)))
    imports = "\n".join(f"from {module} import {name}" for module, name in ours)
    return STUB_OPENING.format(imports=imports) + re.sub(r"\b(?:[a-z_]+\.)+(?=\w)", "", text)


if __name__ == "__main__":
    STUB.write_text(stub(), encoding="utf-8", newline="\n")
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
