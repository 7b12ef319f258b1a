"""Work against an archive."""

import os
import random
import statistics
import subprocess
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from rig import COMMAND, Rig, fact, faster, interleaved, peak_megabytes, seconds, timed, within
from servers import CLAUSE, URL

import pastweb

CLOCK = 10
"""How many times faster than life the paces run."""
HOP_S = 1.4
"""The median time of one request to Wayback's replay."""
ROWS_PER_PAGE = 100_000


def _counts(server):
    with urllib.request.urlopen(f"{server}/count") as reply:
        return [int(count) for count in reply.read().split()]


def reads(rig):
    server = rig.serve("yearly_captures")
    dice = random.Random(1)
    asked = [(f"{URL}/{n}", f"{dice.randrange(2011, 2022)}{dice.randrange(1, 13):02}15") for n in range(100)]

    def read_all(archive):
        return [archive.content(url, timestamp=date, max_chars=200) for url, date in asked]

    rig.configure(server, index_per_minute=24 * CLOCK, replay_per_minute=360 * CLOCK)
    with pastweb.Archive() as archive:
        ours = timed(read_all, archive)
    requests, index_queries = _counts(server)
    theirs = rig.peer("read_by_date", server, asked, 60 / 30 / CLOCK)
    cost = f"{requests - 1} requests, {index_queries} to the index"
    work = f"100 reads by date at Wayback's pace, clock x{CLOCK}: {cost}"
    yield faster(work, ours, "an index query, then replay", theirs)

    rig.configure(server)
    first = timed(read_all, archive := rig.archive())
    before = _counts(server)[0]
    again = timed(read_all, archive)
    calls = [page.next for page in read_all(archive) if page.next]
    continued = timed(lambda: [archive.content(**call) for call in calls]) * 100 / len(calls)
    requests = _counts(server)[0] - before - 1
    yield within(f"The same reads again: {requests} requests", again, "our first reads, unpaced", first)
    yield within("100 continuations", continued, "our first reads, unpaced", first)


def listing(rig):
    server = rig.serve("many_rows")
    command = [COMMAND, "snapshots", "example.org/page/*", "--limit", "0", "--no-cache", "--to"]

    def by_library(_):
        with pastweb.Archive() as archive:
            parts = archive.stream("example.org/page/*", to="2019", cache=False)
            assert sum(len(part.captures) for part in parts) == 100_000

    ours, printed, theirs = interleaved(
        5,
        lambda number: timed(by_library, number),
        lambda _: timed(subprocess.run, [*command, "2019"], stdout=subprocess.DEVNULL, check=True),
        lambda _: rig.peer("list_rows", server, ROWS_PER_PAGE),
    )
    yield faster("Listing 100,000 rows, library", ours, "EDGI's `wayback`, in one reply", theirs)
    yield faster("The same, printed by a new process", printed, "EDGI's `wayback`, not printed", theirs)
    peaks = [peak_megabytes([*command, year]) for year in ("2019", "2020")]
    yield fact("Peak memory for 100,000 and 1,000,000 rows", "{} and {} MB".format(*peaks))


def pull(rig):
    for count, hop_s in ((60, HOP_S), (200, 0.05)):
        server = rig.serve("slow_captures", count, hop_s)
        rig.configure(server, is_paced=True)
        ours = timed(subprocess.run, [COMMAND, "pull", URL], stdout=subprocess.DEVNULL, check=True)
        theirs = rig.peer("pull", server, URL, rig.folder / f"packed-{count}")
        yield faster(
            f"`pull` of {count} real pages at {hop_s} s a request", ours, "waybackpack, unpaced", theirs
        )


def dating(rig):
    """Three places of the edit side by side, since both sides only wait."""

    def set_up(*figures):
        own = rig.enter_context(Rig())
        own.configure(server := own.serve("one_edit", *figures), is_paced=True)
        return own, server, dict(os.environ)

    def ours(_, __, environment):
        started = time.perf_counter()
        answer = subprocess.check_output(
            [COMMAND, "history", URL, "--find", CLAUSE], text=True, env=environment
        )
        assert "adjacent captures" in answer, answer
        return time.perf_counter() - started

    def theirs(own, server, _):
        return own.peer("bisect", server, URL, CLAUSE)

    def mean(measure, cases):
        with ThreadPoolExecutor() as threads:
            return statistics.mean(threads.map(measure, *zip(*cases, strict=True)))

    for count, index_s, spread in (
        (1_000, 25, 0),
        (1_000, 2, 0),
        (1_000, 25, 0.5),
        (1_000, 2, 0.5),
        (600_000, 25, 0),
    ):
        cases = [set_up(count, index_s, HOP_S, spread, share) for share in (0.2, 0.5, 0.8)]
        work = f"Dating an edit among {count:,} captures, with an index that takes {index_s} s"
        work += " and replay times that vary" if spread else ""
        if count > ROWS_PER_PAGE:
            yield fact(work, seconds(mean(ours, cases)))
        else:
            yield faster(work, mean(ours, cases), "an index query, then bisection", mean(theirs, cases))
