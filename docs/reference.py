"""Write the operation table out: reference.md for people, and signatures.pyi for type checkers."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from pastweb.cli.parser import SURFACES, command_parser
from pastweb.operations import signatures, table

PAGE = Path(__file__).with_suffix(".md")
OPENING = """# Reference

<!-- Written by reference.py. Do not edit. -->

An argument has one name everywhere: `--max-chars` on the command line, `maxChars` in MCP and HTTP, and
`max_chars` in Python. Each operation's command also takes `--json`. A switch is turned off with `--no-`, as
in `--no-cache`. Numbers may be sent as text and text as numbers; null and `""` mean unset.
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

from pastweb.operations.declare import Operation, Result
{imports}

_P = ParamSpec("_P")
_R = TypeVar("_R", bound=Result)

def signature_of(operation: Operation[..., Result]) -> Signature: ...
def _operation(function: Callable[_P, _R]) -> Operation[_P, _R]: ...
"""


def section(command: str) -> Iterator[str]:
    parser = command_parser(command)
    operation = table.load(command) if command in table.COMMANDS else None
    yield f"## {command}\n\n{(parser.description or '').removesuffix('.')}.\n"
    if operation:
        tool = f"MCP tool `{operation.traits.tool}`" if operation.traits.tool else "no MCP tool"
        yield f"Method `{operation.function.__name__}`; {tool}.\n"
    declared = {argument.name: argument for argument in operation.arguments} if operation else {}
    rows = []
    for action in parser.actions:
        name = action.option_strings[0] if action.option_strings else str(action.metavar)
        if argument := declared.get(action.dest):
            default = "required" if argument.is_required else str(argument.default or "").lower()
            rows.append((f"`{name}`", argument.help, argument.accepted, default))
        elif action.dest not in ("help", "json") and action.help != argparse.SUPPRESS:
            rows.append((f"`{name}`", (action.help or "") % vars(action), "command line only", ""))
    if rows:
        lines = ["| " + " | ".join(str(cell).replace("|", "\\|") for cell in row) + " |" for row in rows]
        yield "\n".join(["| Argument | Meaning | Accepts | Default |", "|---|---|---|---|", *lines, ""])
    if parser.epilog:
        yield f"{parser.epilog}\n"


def reference() -> str:
    return "\n".join(
        [OPENING, *(part for command in (*table.COMMANDS, *SURFACES) for part in section(command))]
    )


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
