"""A page's captures as runs of equal bytes, and which run is most worth reading next."""

import heapq
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from pastweb.history.observe import OWN_REDIRECT, Observation
from pastweb.model.capture import Capture


class Run(Struct, eq=False):
    """Neighbouring captures with one digest. Reading any of them answers for all."""

    captures: list[Capture]
    identity: Hashable
    """Shared by runs with the same bytes, as in A, B, A."""
    observation: Observation | None = None
    is_read: bool = False
    """Its own bytes or equal ones were examined, and not just its row in the index."""

    @property
    def value(self) -> Hashable | None:
        return self.observation and self.observation.value

    @property
    def flaw(self) -> str | None:
        return self.observation.flaw if self.observation else None

    @property
    def is_unread_redirect(self) -> bool:
        """Only its body says where it leads, and so whether the page had gone."""
        return self.captures[0].is_redirect and not self.is_read


def to_runs(captures: Iterable[Capture]) -> list[Run]:
    """An error or a redirect is known from the index alone."""
    runs: list[Run] = []
    for capture in captures:
        status = capture.status or 200
        identity: Hashable = (capture.content_digest or capture.snapshot, status)
        if status >= 300:
            identity = (capture.url if capture.is_redirect else None, status)
        if runs and runs[-1].identity == identity:
            runs[-1].captures.append(capture)
        elif status >= 300:
            kind = "redirect" if capture.is_redirect else "error"
            runs.append(Run([capture], identity, Observation(flaw=f"{kind} (status {status})")))
        else:
            runs.append(Run([capture], identity))
    return runs


def without_own_redirects(runs: Sequence[Run]) -> list[Run]:
    """Archives file `http://x`, which only redirects, together with `https://www.x`, the page."""
    own = {run.captures[0].url for run in runs if run.observation is OWN_REDIRECT}
    kept: list[Run] = []
    next_good_url = None
    for run in reversed(runs):
        url = run.captures[0].url
        if not run.flaw:
            next_good_url = url
        is_presumed_own = run.is_unread_redirect and (url in own or next_good_url not in (None, url))
        if not (is_presumed_own or run.observation is OWN_REDIRECT):
            kept.append(run)
    return kept[::-1]


def start_of_loss(runs: Sequence[Run]) -> int | None:
    """Where the closing stretch of captures that are not the page begins."""
    start = None
    for index in reversed(range(len(runs))):
        run = runs[index]
        if run.value is not None or (start is None and not run.flaw):
            break
        # An unread capture may be the page, so only a flaw that was read is trusted across one.
        if run.flaw and (run.is_read or start in (None, index + 1)):
            start = index
    return start


def doubtful_redirect(runs: Sequence[Run]) -> Run | None:
    """A redirect that a loss would begin or end with, unless it proves to be the page's own."""
    if not runs or not runs[-1].flaw:
        return None
    runs = without_own_redirects(runs)
    start = start_of_loss(runs)
    ends = () if start is None else (runs[-1], runs[start])
    return next((run for run in ends if run.is_unread_redirect), None)


class Gap(Struct, frozen=True):
    """The unread runs between two that were read."""

    unread: list[int]
    has_edge: bool
    """What is on one side differs from what is on the other."""


def find_gaps(runs: Sequence[Run]) -> list[Gap]:
    valued = [index for index, run in enumerate(runs) if run.value is not None]
    # A page that ends up lost has one more edge: where that began.
    after_last = range(valued[-1] + 1, len(runs)) if valued else ()
    lost = next((index for index in after_last if runs[index].flaw and runs[index].is_read), None)
    gaps = []
    for low, high in pairwise([-1, *valued, *([] if lost is None else [lost]), len(runs)]):
        if unread := [index for index in range(low + 1, high) if runs[index].observation is None]:
            gaps.append(Gap(unread, low >= 0 and high < len(runs) and runs[low].value != runs[high].value))
    return gaps


def outermost(runs: Sequence[Run]) -> list[int]:
    """The first and the last run that could be the page, unless they have been read."""
    ends = (
        next((i for i in order if runs[i].is_read or runs[i].observation is None), None)
        for order in (range(len(runs)), reversed(range(len(runs))))
    )
    return [index for index in dict.fromkeys(ends) if index is not None and not runs[index].is_read]


def middles(runs: Sequence[Run], gaps: Iterable[Gap], *, again: bool) -> Iterator[int]:
    """The middle of each gap, widest first; with `again`, the middles of their halves too, and so on.

    Width counts both captures and time, so that neither busy years nor quiet ones are passed over.
    """
    span_s = (runs[-1].captures[-1].time - runs[0].captures[0].time).total_seconds() or 1

    def entry(unread: list[int]) -> tuple[float, list[int]]:
        low, high = runs[max(unread[0] - 1, 0)], runs[min(unread[-1] + 1, len(runs) - 1)]
        seconds = (high.captures[0].time - low.captures[-1].time).total_seconds()
        return -(len(unread) / len(runs) + seconds / span_s), unread

    heap = sorted(entry(_longest_stretch(runs, gap) if again else gap.unread) for gap in gaps)
    while heap:
        _, unread = heapq.heappop(heap)
        middle = len(unread) // 2
        yield unread[middle]
        for half in (unread[:middle], unread[middle + 1 :]):
            if half and again:
                heapq.heappush(heap, entry(half))


def _longest_stretch(runs: Sequence[Run], gap: Gap) -> list[int]:
    """Among captures that were read and showed nothing, look where none has been tried."""
    stretches = [[gap.unread[0]]]
    for before, index in pairwise(gap.unread):
        if any(runs[between].is_read for between in range(before + 1, index)):
            stretches.append([])
        stretches[-1].append(index)
    return max(stretches, key=len)
