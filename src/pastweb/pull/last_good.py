"""Where a page's latest capture is not the page, a pull also takes the one that `content` gives."""

import asyncio

from pastweb.context import Context
from pastweb.errors import NoAnswer, NothingToRead
from pastweb.model import times
from pastweb.model.capture import LOCAL, Capture
from pastweb.model.times import Period
from pastweb.pull.counts import PullCounts
from pastweb.pull.listing import Wanted
from pastweb.pull.plan import Plan
from pastweb.pull.puller import Destination
from pastweb.query.judge import is_doubtful
from pastweb.query.read import Chosen, read_across
from pastweb.query.resolve import resolve
from pastweb.text import present

_NAMED = 20


async def plan_last_good(
    ctx: Context, wanted: Wanted, pulled: Plan, earlier: Plan, destination: Destination, *, keep: bool
) -> tuple[PullCounts, list[str]]:
    """Adds them to `earlier`. Returns the archives that failed, and may hold a good one, and notes."""
    start, count = times.parse_window(wanted.from_, wanted.to).start, 0
    unlisted, notes = PullCounts(), list[str]()

    def is_in_doubt(capture: Capture) -> bool:
        copy = destination.copy_of(capture) if capture.is_success else None
        return copy is not None and is_doubtful(copy)

    async def choose(latest: Capture) -> Chosen:
        async with ctx.inquire(collection=wanted.collection, keep=keep) as inquiry:
            asked = (await resolve(inquiry, latest.url, wanted.provider)).providers
            archives = [one for one in asked if one.reads_bodies and one.name != LOCAL]
            period = Period(start, latest.time)
            return await read_across(inquiry, archives or [ctx.registry[latest.provider]], latest.url, period)

    for done, latest in enumerate(pulled.latest()):
        ctx.progress("Checking pages", done, None)
        if not await asyncio.to_thread(is_in_doubt, latest):
            continue
        try:
            choice = (chosen := await choose(latest)).choice
        except (NoAnswer, NothingToRead) as error:
            for failure in getattr(error, "failures", ()):
                unlisted.miss(latest.url, failure)
            continue
        if not choice.flaw and choice.time == latest.time:
            continue
        if not choice.flaw and start <= choice.time < latest.time:
            await asyncio.to_thread(earlier.add, [choice.document.capture])
            outcome = f"its last good capture, of {times.iso(choice.time)}, was pulled too"
        else:
            outcome = "no good capture was found before it"
            for failure in chosen.failures:
                unlisted.miss(latest.url, failure)
        if (count := count + 1) <= _NAMED:
            reasons = (skip.reason for skip in choice.skipped if skip.capture.time == latest.time)
            what = f"{present.shorten(latest.url, 200)} at {times.iso(latest.time)}"
            notes.append(f"{what}: {next(reasons, choice.flaw) or 'passed over'}; {outcome}")
    if count > _NAMED:
        notes.append(f"and so for {count - _NAMED} more page(s)")
    return unlisted, notes
