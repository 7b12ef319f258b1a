"""How `pull` scales with captures and with workers. Pages are made up, at about 30 KB each."""

import random
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest
from rig import fact

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from pull.crawl import CRAWL, Crawled, serve_ranges, write_crawl
from pull.dask_cluster import dask_cluster
from support.world import COMMAND, World

ROUNDS = 3


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def pages(count):
    draw = random.Random(1)
    words = ["".join(draw.choices("etaoinshrdlucmfwyp", k=draw.randint(2, 9))) for _ in range(5_000)]
    blocks = [
        f'<div class="item"><h2><a href="/{number}">{" ".join(draw.choices(words, k=4))}</a></h2>'
        f"<p>{' '.join(draw.choices(words, k=30))}</p></div>"
        for number in range(5_000)
    ]
    for number in range(count):
        yield (
            f"http://example.org/{number}",
            f"<title>Page {number}</title>{''.join(draw.sample(blocks, 110))}",
        )


@contextmanager
def new_world():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        yield World(folder, stack.enter_context(pytest.MonkeyPatch.context()), stack)


def pull(count, *words):
    """One command, from its start to its exit. Memory is sampled every 20 ms."""
    started, cpu_s, peak = time.perf_counter(), 0, 0
    with psutil.Popen([*COMMAND, "pull", *map(str, words)], stdout=subprocess.PIPE, text=True) as process:
        while process.status() != psutil.STATUS_ZOMBIE:
            cpu_s, peak = sum(process.cpu_times()[:2]), max(peak, process.memory_info().rss)
            time.sleep(0.02)
        answer = process.stdout.read()
    if f"\n{count} read," not in answer:
        sys.exit(answer)
    return Cost(time.perf_counter() - started, cpu_s, peak / 1e6)


def pull_site(count):
    with new_world() as world:
        archive = world.stand_in("wayback")
        for url, body in pages(count):
            archive.holds(url, "2019", body)
        return pull(count, "example.org/*")


def memory(rig):
    small, large = pull_site(1_000), pull_site(10_000)
    peaks = f"{small.peak_mb:.0f} and {large.peak_mb:.0f} MB"
    yield fact("Peak memory of `pull` for 1,000 and 10,000 captures", peaks)
    yield fact("`pull` into the local archive", f"{10_000 / large.cpu_s:.0f} pages per CPU second")


def on_cluster(world, count, workers, *words):
    """The command's cost, and the workers' CPU seconds. Their first batches, which import, are left out."""
    folder = Path(tempfile.mkdtemp(dir=world.folder))
    with dask_cluster(workers, folder) as (address, processes):

        def used_s():
            return sum(sum(psutil.Process(process.pid).cpu_times()[:2]) for process in processes)

        words = (*words, "--collection", CRAWL, "--cluster", address)
        pull(111, "example.org/10*", *words, "--out", folder / "warm")
        before_s = used_s()
        cost = pull(count, "*.example.org", *words, "--out", folder / "out")
        size = {
            name: sum(file.stat().st_size for file in folder.glob(f"out/*/{name}*"))
            for name in ("rec", "pag")
        }
        return cost, used_s() - before_s, size


def workers(rig):
    count = 8_000
    with new_world() as world:
        server = world.service("commoncrawl", one_at_a_time=False)
        write_crawl(root := world.folder / "commoncrawl", [Crawled(*page) for page in pages(count)])
        serve_ranges(server, root)
        for label, words in (("range server", ()), ("folder", ("--warcs", root))):
            runs = [
                [on_cluster(world, count, n, "--index", root, *words) for n in (1, 2)] for _ in range(ROUNDS)
            ]
            one, two = (
                sorted(results, key=lambda run: run[0])[ROUNDS // 2] for results in zip(*runs, strict=True)
            )
            rates = [f"{count / run[0].wall_s:.0f} pages/s" for run in (two, one)]
            gain = f"{one[0].wall_s / two[0].wall_s:.2f}x as fast"
            yield f"Two Dask workers, from a {label}", rates[0], "one worker", rates[1], gain
            cost, workers_s, size = one
            per_core = f"{count / workers_s:.0f} and {count / cost.cpu_s:.0f}"
            yield fact("Pages per CPU second of the worker, and of the command", per_core)
        yield fact(
            "Bytes of WARC and of Parquet for each page", f"{size['rec'] // count} and {size['pag'] // count}"
        )
