"""Tracking ids, of one site or several."""

from pastweb.cli.people.hyperlinks import when
from pastweb.cli.people.screen import Screen
from pastweb.cli.people.styles import dim, styled
from pastweb.history.ids import account_of
from pastweb.operations.history_ids import A_LEAD, IdHistory, SharedIds
from pastweb.operations.several import Unanswered
from pastweb.text.counting import counted


def of_one_site(screen: Screen, result: IdHistory) -> None:
    shared_ids(screen, SharedIds.of([result.target], [result]))


def shared_ids(screen: Screen, result: SharedIds) -> None:
    accounts = {account_of(use.id): use.sites for use in result.ids}
    examined = sum(bool(one.examined) for one in result.results if not isinstance(one, Unanswered))
    sites = f"{examined:,} of {counted(len(result.targets), 'site')}"
    on_several = sum(number > 1 for number in accounts.values())
    shared = f"; {on_several:,} on more than one" if examined > 1 else ""
    found = counted(len(accounts), "tracking id")
    screen.answer(f"{sites} could be checked. Their captures show {found}{shared}.")
    rows = []
    for use in result.ids:
        name = styled(use.id, style="bold yellow" if use.sites > 1 else "")
        lapses = None if use.is_continuous else dim("with lapses")
        rows.append((name, f"{use.sites:,}", use.target, when(use.first), when(use.last), lapses))
    screen.table(("Id~", "Sites>", "Site~", "First seen>", "Last seen>", "~"), rows)
    screen.warn(*result.gaps())
    screen.note(A_LEAD)
