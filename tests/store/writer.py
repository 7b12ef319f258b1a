"""A process that keeps pages and prints the id of each as it is acknowledged."""

import itertools
import random
import sys
from pathlib import Path

from store.pages import MAX_BYTES, day, page

from pastweb.model.entry import Search
from pastweb.store.store import Store


def share(store, name, count):
    """Pages of its own, and pages that every other writer keeps too."""
    for number in range(count):
        own = page(f"https://host{number % 3}.test/{name}/{number}", f"own {name}x{number}")
        common = page(f"https://common.test/{number}", f"common {number}", day(1))
        print(store.keep(own, "fetch").id, store.keep(common, "capture").id, flush=True)
        if number % 10 == 0:
            if name == "w0":
                store.rebuild()
            assert store.search(Search(f"{name}x{number}")).hits


def until_killed(store, name, _):
    chance = random.Random(name)
    for number in itertools.count():
        # Large bodies in many files, so that much of the time is spent inside a write.
        batch = [
            page(f"https://host{chance.randrange(40)}.test/{name}/{number}/{n}", f"kept<!--{noise}-->")
            for n in range(chance.randint(1, 8))
            for noise in [chance.randbytes(chance.choice([10, 20_000])).hex()]
        ]
        print(*(kept.id for kept in store.keep_many(batch, "fetch")), flush=True)
        if number % 8 == 7:
            store.search(Search("kept"))


if __name__ == "__main__":
    job, folder, name, count = sys.argv[1:]
    {"share": share, "until_killed": until_killed}[job](Store(Path(folder), MAX_BYTES), name, int(count))
