"""Time pastweb beside its peers, interleaved, on loopback, and print the tables of docs/performance.md.

python3 bootstrap.py bench [NAME ...]
"""

import compileall
import os
import platform
import sys
import time
from pathlib import Path

import archives
import converting
import fetching
import interfaces
import local
import scaling
import starting
import watching
from rig import CORPUS, Rig

import pastweb

BENCHMARKS = {
    "dating": archives.dating,
    "markdown": converting.markdown,
    "diff": converting.diff,
    "fetch": fetching.fetch,
    "article": fetching.article,
    "busy": fetching.busy,
    "reads": archives.reads,
    "listing": archives.listing,
    "pull": archives.pull,
    "watch": watching.watch,
    "watch-disk": watching.year,
    "memory": scaling.memory,
    "workers": scaling.workers,
    "import": local.import_,
    "search": local.search,
    "start": starting.start,
    "characters": starting.characters,
    "interfaces": interfaces.interfaces,
}


def main(names):
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"unknown: {', '.join(unknown)}; the benchmarks are {', '.join(BENCHMARKS)}")
    if not CORPUS.is_dir():
        sys.exit(f"the benchmarks need the corpus of real pages in {CORPUS}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["no_proxy"] = "*"
    compileall.compile_dir(Path(pastweb.__file__).parent, quiet=1)
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Work | pastweb | Beside | Its figure | Ratio |\n|---|---|---|---|---|")
    for name in names or BENCHMARKS:
        started = time.monotonic()
        with Rig() as rig:
            for row in BENCHMARKS[name](rig):
                print(f"| {' | '.join(row)} |", flush=True)
        print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1:])
