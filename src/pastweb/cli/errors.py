"""Errors as the command words them: with its flags, and at a terminal in the form for people."""

import sys

from pastweb.cli import terminal
from pastweb.cli.parser import flag_for
from pastweb.errors import NoAnswer, NothingToRead, PastwebError
from pastweb.model import urls
from pastweb.text import present


def show_error(error: PastwebError, command: str, target: str = "") -> None:
    """`target` says which of several it is about."""
    opening = "pastweb: " + (target and f"{present.quoted(urls.without_credentials(target))}: ")
    if isinstance(error, NoAnswer | NothingToRead) and sys.stderr.isatty():
        from pastweb.cli import people

        people.show_failure(opening, error, people.console(sys.stderr))
    elif flag := error.argument and flag_for(error.argument, command):
        terminal.show(f"{opening}{flag}: {error.problem}", sys.stderr)
    else:
        terminal.show(f"{opening}{error}", sys.stderr)
