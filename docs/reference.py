"""Write reference.md from the operation table."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from pastweb.cli.parser import SURFACES, command_parser
from pastweb.operations import table

PAGE = Path(__file__).with_suffix(".md")
OPENING = """# Reference

<!-- Written by reference.py. Do not edit. -->

An argument has one name everywhere: `--max-chars` on the command line, `maxChars` in MCP and HTTP, and
`max_chars` in Python. Each operation's command also takes `--json`. A switch is turned off with `--no-`, as
in `--no-cache`. Numbers may be sent as text and text as numbers; null and `""` mean unset.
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


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
