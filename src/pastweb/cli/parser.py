"""The command line's arguments, from the operation table."""

import argparse
import re
import sys
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NoReturn

from pastweb.errors import InvalidArgument
from pastweb.operations import synonyms, table
from pastweb.version import VERSION

if TYPE_CHECKING:
    from pastweb.operations.declare import Argument

# Commands that start a surface: a summary, and a function that adds their options and sets `run`.
SURFACES = {
    "mcp": ("Serve the tools to an agent over stdio", "pastweb.cli.agents:set_up_mcp"),
    "serve": ("Open the Timeline in a browser; MCP over HTTP is at /mcp", "pastweb.web.command:set_up"),
    "demo": ("Try it all on a small made-up site, with no network", "pastweb.cli.demo:set_up"),
    "completion": ("Print a script with which your shell completes pastweb", "pastweb.cli.completion:set_up"),
}
# Operations with options that only make sense on a command line.
_EXTRAS = {
    "snapshots": "pastweb.cli.listing:set_up",
    "diff": "pastweb.cli.diff:set_up",
    **dict.fromkeys(("content", "fetch", "read"), "pastweb.cli.whole:set_up"),
    "links": "pastweb.cli.links:set_up",
    "forget": "pastweb.cli.forget:set_up",
    "watch": "pastweb.cli.watch:set_up",
}


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        self.actions: list[argparse.Action] = []
        super().__init__(**options)

    def add_argument(self, *names: str, **options: Any) -> argparse.Action:
        self.actions.append(super().add_argument(*names, **options))
        return self.actions[-1]

    def flags(self) -> dict[str, str]:
        """By the names of their arguments."""
        return {action.dest: action.option_strings[0] for action in self.actions if action.option_strings}

    def error(self, message: str) -> NoReturn:
        raise InvalidArgument(f"{' '.join(message.split())}. See `{self.prog} --help`")


def parse(words: list[str]) -> argparse.Namespace:
    """Only the command named is loaded. `run` in the result takes the result and gives the exit code."""
    if not words or words[0] in ("-h", "--help", "help"):
        print(_overview(), file=sys.stdout if words else sys.stderr)
        sys.exit(0 if words else InvalidArgument.exit_code)
    command, *rest = words
    if command == "--version":
        print(f"pastweb {VERSION}")
        sys.exit()
    parser = command_parser(command)
    # The intermixed parser forgets a `--`, and then takes what follows for options.
    parse_known = parser.parse_known_args if "--" in rest else parser.parse_known_intermixed_args
    options, unknown = parse_known(_as_declared(parser, rest))
    takes_several = command in table.TAKE_SEVERAL
    targets = getattr(options, options.operation.arguments[0].name) if takes_several else []
    unknown += [word for word in targets[1:] if not _is_target(word)]
    if unknown:
        flags = ", ".join(parser.flags().values())
        hint = "" if unknown[0].startswith("-") else "put a value of several words in quotes; "
        raise InvalidArgument(f"unknown argument {unknown[0][:80]!r}; {hint}{command} accepts: {flags}")
    if takes_several:
        _settle_targets(options, targets)
    return options


def _is_target(word: str) -> bool:
    """And not the second word of a value that lacks its quotes."""
    from pastweb.model.entry import is_entry_id

    return bool(re.search(r"[./:]\S", word) or is_entry_id(word))


def _settle_targets(options: argparse.Namespace, targets: list[str]) -> None:
    """A file gives the answer for several, however few it holds."""
    name = options.operation.arguments[0].name
    if options.file:
        from pastweb.config import load_config
        from pastweb.text.url_list import read_url_list

        listed = read_url_list(options.file, load_config().max_bytes)
        targets = [*dict.fromkeys([*targets, *(row.address for row in listed.rows)])]
        for note in listed.notes:
            print(f"pastweb: {note}", file=sys.stderr)
    setattr(options, name, targets if options.file or targets[1:] else next(iter(targets), None))
    options.operation = options.operation.suited_to({name: getattr(options, name)})


def flag_for(argument: str, command: str) -> str | None:
    """`--max-chars` for `maxChars`, if the command has that flag."""
    flags = command_parser(command).flags() if command in (*table.COMMANDS, *SURFACES) else {}
    return flags.get(synonyms.spelled(argument, flags) or "")


def command_parser(command: str) -> Parser:
    parser = Parser(prog=f"pastweb {command}", allow_abbrev=False)
    if command in SURFACES:
        parser.description, set_up = SURFACES[command]
        resolve_name(set_up)(parser)
        return parser
    if command == "call":  # how the Pi and OMP extensions run a tool; not for people
        resolve_name("pastweb.cli.agents:set_up_call")(parser)
        return parser
    if command not in table.COMMANDS:
        known = ", ".join([*table.COMMANDS, *SURFACES])
        raise InvalidArgument.expected("command", f"one of {known}", command)
    from pastweb.cli.run import run_operation

    operation = table.load(command)
    parser.description = operation.description
    for argument in operation.arguments:
        _add(parser, argument, operation.takes_several)
    if operation.takes_several:
        meaning = "More targets: one on each line, or a column of a CSV file"
        parser.add_argument("--file", metavar="FILE", help=meaning)
    parser.add_argument("--json", action="store_true", help="Print the result's fields as JSON")
    parser.set_defaults(run=run_operation, operation=operation)
    if command in _EXTRAS:
        resolve_name(_EXTRAS[command])(parser)
    return parser


def _add(parser: argparse.ArgumentParser, argument: "Argument", takes_several: bool) -> None:
    """Values are left as text: the operation checks them, so that every surface gives the same message."""
    name = argument.flag
    choices = f". One of {', '.join(argument.choices)}" if argument.choices else ""
    default = f" (default: {argument.default})" if argument.default and argument.kind is not bool else ""
    shown: dict[str, Any] = {"help": f"{argument.help}{choices}{default}".replace("%", "%%")}
    if argument.is_positional:
        nargs = "*" if argument.is_list or takes_several else "?"
        parser.add_argument(argument.name, nargs=nargs, metavar=name.upper(), **shown)
    elif argument.kind is bool:
        parser.add_argument(f"--{name}", dest=argument.name, action=argparse.BooleanOptionalAction, **shown)
    else:
        action = "append" if argument.is_list else "store"
        parser.add_argument(f"--{name}", dest=argument.name, action=action, metavar=name.upper(), **shown)


def _as_declared(parser: Parser, words: list[str]) -> list[str]:
    """Take `--at` for `--timestamp`, `--cache false` as agents write it, and `--find -5%` with its hyphen."""
    actions = {flag: action for action in parser.actions for flag in action.option_strings}
    result: list[str] = []
    for word in words:
        flag, equals, value = word.partition("=")
        previous = actions.get(result[-1]) if result else None
        if "--" in result:
            result.append(word)
            continue
        if flag.startswith("--") and not (previous and previous.nargs is None):
            flag = synonyms.argument_meant(flag, actions) or flag
            word = flag + equals + value
        if equals and isinstance(actions.get(flag), argparse.BooleanOptionalAction):
            result.append(flag)
            word, previous = value, actions[flag]
        if isinstance(previous, argparse.BooleanOptionalAction) and word.lower() in synonyms.TRUTH:
            result[-1] = previous.option_strings[not synonyms.TRUTH[word.lower()]]
        elif previous and previous.nargs is None and word.startswith("-") and word not in actions:
            result[-1] += f"={word}"
        else:
            result.append(word)
    return result


def summaries() -> dict[str, str]:
    operations = {command: table.summary(command) for command in table.COMMANDS}
    return operations | {command: summary for command, (summary, _) in SURFACES.items()}


def _overview() -> str:
    commands = "\n".join(f"  {command:<12}{summary}" for command, summary in summaries().items())
    return f"""usage: pastweb COMMAND [ARGUMENTS]

What did this page say, and when did that change?

{commands}

`pastweb COMMAND --help` lists a command's arguments."""
