"""Measure `pull` against servers on loopback: python benchmarks/bulk.py [latency] [memory] [cores]

Needs the cluster extra. Pages are made up, from a fixed seed, at about 30 KB each.
"""

# ruff: noqa: E402

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

del sys.path[0]  # this file would hide tests/bulk
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from bulk.crawl import CRAWL, Crawled, serve_ranges, write_crawl
from bulk.dask_cluster import dask_cluster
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


def pull_site(count, latency_s=0):
    with new_world() as world:
        archive = world.stand_in("wayback")
        archive.latency_s = latency_s
        for url, body in pages(count):
            archive.holds(url, "2019", body)
        return pull(count, "example.org/*")


def latency():
    count, latency_s = 2_000, 0.05
    wall_s = statistics.median(pull_site(count, latency_s).wall_s for _ in range(ROUNDS))
    print(f"{count:,} captures at 50 ms: {wall_s:.1f} s; one at a time cannot beat {count * latency_s:.0f} s")


def memory():
    small, large = pull_site(1_000), pull_site(10_000)
    print(f"peak memory: {small.peak_mb:.0f} MB for 1,000 captures, {large.peak_mb:.0f} MB for 10,000")
    print(f"into the local archive: {10_000 / large.cpu_s:.0f} pages per CPU second")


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


def cores():
    count = 8_000
    with new_world() as world:
        server = world.service("commoncrawl", one_at_a_time=False)
        write_crawl(root := world.folder / "commoncrawl", [Crawled(*page) for page in pages(count)])
        serve_ranges(server, root)
        for label, words in (("range server", ()), ("folder", ("--warcs", root))):
            runs = {1: [], 2: []}
            for _ in range(ROUNDS):
                for workers, results in runs.items():
                    results.append(on_cluster(world, count, workers, "--index", root, *words))
            middle = {workers: sorted(results)[ROUNDS // 2] for workers, results in runs.items()}
            for workers, (cost, workers_s, size) in middle.items():
                print(
                    f"{label}, {workers} worker(s): {count / cost.wall_s:.0f} pages/s, "
                    f"{count / workers_s:.0f} per CPU s of workers, {count / cost.cpu_s:.0f} of the command; "
                    f"{size['rec'] / count:.0f} B of WARC, {size['pag'] / count:.0f} B of Parquet each"
                )
            print(f"{label}: two workers are {middle[1][0].wall_s / middle[2][0].wall_s:.2f}x one")


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (latency, memory, cores)}
    print(f"{os.cpu_count()} cores, Python {sys.version.split()[0]}, load {psutil.getloadavg()[0]:.1f}")
    for name in sys.argv[1:] or measures:
        measures[name]()
