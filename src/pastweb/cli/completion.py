"""`pastweb completion SHELL`."""

import argparse

import shtab

from pastweb.cli.parser import command_parser, summaries
from pastweb.operations.arguments import PATH_NAMES


def set_up(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "shell", metavar="SHELL", choices=shtab.SUPPORTED_SHELLS, help="bash, zsh, fish or tcsh"
    )
    parser.epilog = (
        "For bash: `pastweb completion bash > ~/.local/share/bash-completion/completions/pastweb`."
    )
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace) -> int:
    whole = argparse.ArgumentParser(prog="pastweb")
    commands = whole.add_subparsers()
    for command, summary in summaries().items():
        parser = command_parser(command)
        operation = parser.get_default("operation")
        choices = {argument.name: argument.choices for argument in operation.arguments} if operation else {}
        for action in parser.actions:
            action.choices = choices.get(action.dest) or action.choices
            if action.dest in PATH_NAMES:
                vars(action)["complete"] = shtab.FILE
        commands.add_parser(command, help=summary, parents=[parser], add_help=False)
    print(shtab.complete(whole, options.shell))
    return 0
