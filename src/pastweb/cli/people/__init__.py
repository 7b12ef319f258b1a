"""Answers in the form for people at a terminal, made from the fields of results."""

import errno
import sys
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, TextIO

from rich.console import Console

from pastweb.cli.people.screen import Screen
from pastweb.cli.people.styles import dim, styled
from pastweb.errors import NoAnswer, NothingToRead
from pastweb.operations.result import Result
from pastweb.operations.several import Results, Unanswered
from pastweb.text.counting import counted

# By name, so that only the command that ran is loaded.
FORMS = {
    "History": "history:history",
    "IdHistory": "ids:of_one_site",
    "SharedIds": "ids:shared_ids",
    "Diff": "diff:diff",
    "SiteDiff": "sites:site_diff",
    "Watched": "diff:watched",
    "Content": "pages:content",
    "Fetched": "pages:fetched",
    "Browsed": "pages:fetched",
    "Read": "pages:read",
    "Viewed": "files:viewed",
    "Restored": "files:restored",
    "Listing": "lists:listing",
    "SearchResults": "lists:search",
    "Entries": "lists:entries",
    "WebResults": "lists:web_results",
    "Providers": "lists:providers",
    "LinkReport": "lists:links",
}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """The command has its own exit code for this."""
        raise BrokenPipeError(errno.EPIPE, "closed")


def console(stream: TextIO | None = None) -> Console:
    return _Console(file=stream or sys.stdout, markup=False, emoji=False, highlight=False)


def show(result: Result, command: str, asked: Mapping[str, Any], where: Console) -> None:
    if type(result) is Results:
        _several(result, command, asked, where)
        return
    screen = Screen(where, command, asked)
    with where:  # written at once
        resolve_name(f"{__name__}.{FORMS.get(type(result).__name__, 'fields:fields')}")(screen, result)
        if report := getattr(result, "report", None):
            resolve_name(f"{__name__}.files:report")(screen, report)
        screen.finish()


def _several(result: Results[Result], command: str, asked: Mapping[str, Any], where: Console) -> None:
    screen = Screen(where, command, asked)
    answered = sum(not isinstance(one, Unanswered) for one in result.results)
    screen.answer(f"{answered:,} of {counted(len(result.results), 'target')} got an answer.")
    for number, one in enumerate(result.results, 1):
        screen.gap()
        screen.line(dim(f"── {number} of {len(result.results)} ".ljust(screen.width, "─")))
        if isinstance(one, Unanswered):
            screen.say(styled(f"No answer for {one.target}: {one.problem}", style="yellow"))
            _what_failed(one, where)
        else:
            show(one, command, asked, where)


def show_failure(opening: str, error: NoAnswer | NothingToRead, where: Console) -> None:
    screen = Screen(where, "", {})
    screen.say(opening, error.problem)
    if isinstance(error, NoAnswer):
        _what_failed(error, where)
    else:
        screen.outline("Its sections; --find looks for words", error.outline)


def _what_failed(error: NoAnswer | Unanswered, where: Console) -> None:
    screen = Screen(where, "", {})
    screen.warn(*map(str, error.failures))
    if error.next:
        screen.offer("Try", error.next.arguments, error.next.command)
    screen.finish()
