"""Tracking ids, of one site or several."""

from pastweb.cli.people.screen import Screen, count, dim, styled, when
from pastweb.history.ids import account_of
from pastweb.operations.history_ids import A_LEAD, IdHistory, SharedIds
from pastweb.operations.several import Unanswered


def of_one_site(screen: Screen, result: IdHistory) -> None:
    shared_ids(screen, SharedIds.of([result.target], [result]))


def shared_ids(screen: Screen, result: SharedIds) -> None:
    accounts = {account_of(use.id): use.sites for use in result.ids}
    examined = sum(bool(one.examined) for one in result.results if not isinstance(one, Unanswered))
    sites = f"{examined:,} of {count(len(result.targets), 'site')}"
    shared = f"; {sum(number > 1 for number in accounts.values()):,} on more than one" * (examined > 1)
    screen.answer(
        f"{sites} could be checked. Their captures show {count(len(accounts), 'tracking id')}{shared}."
    )
    rows = (
        (
            styled(use.id, style="bold yellow" * (use.sites > 1)),
            f"{use.sites:,}",
            use.target,
            when(use.first),
            when(use.last),
            dim("with lapses" * (not use.is_continuous)),
        )
        for use in result.ids
    )
    screen.table(("Id~", "Sites>", "Site~", "First seen>", "Last seen>", "~"), rows)
    screen.warn(*result.gaps())
    screen.note(A_LEAD)
