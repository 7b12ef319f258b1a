"""Real histories of real pages, replayed as live sites."""

import json
import os
import re
import statistics
import tarfile
import time
from collections import Counter
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from unittest import mock

from rig import CORPUS, HERE, PEERS, fact, faster

from pastweb import Document
from pastweb.live.fetch import capture_now
from pastweb.model import times
from pastweb.testing import LoopbackServer
from pastweb.text.diff.blocks import blocks_of
from pastweb.text.diff.wording import compare_blocks

PEER = "changedetection.io"
DOCUMENT_TYPE = (
    r"-(?:(?:privacy|acceptable-use|in-app-purchases|trackers)-policy|terms-of-service|developer-terms"
    r"|data-processor-agreement|imprint)$"
)
SCORES = ("precision", "recall", "word precision", "word recall")


def _history(path):
    """Each capture as it was served, and its curated text."""
    with tarfile.open(path) as tar:
        files = {Path(one.name).name: tar.extractfile(one).read().decode() for one in tar if one.isfile()}
    return [(files[name], files[f"{name[:-5]}.txt"]) for name in sorted(files) if name.endswith(".html")]


def _changed_words(before, after):
    old, new = (
        Counter(re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+", one.lower())) for one in (before, after)
    )
    return Counter({(word, old[word] > new[word]): n for word, n in ((old - new) + (new - old)).items()})


def _scores(steps):
    """A step is the words that truly changed, and those that were shown, or None if nothing was told."""
    told = [(true, shown) for true, shown in steps if shown is not None]
    found = sum(bool(true) for true, _ in told)
    return (
        found / len(told),
        found / sum(bool(true) for true, _ in steps),
        statistics.mean((true & shown).total() / shown.total() for true, shown in told if shown),
        statistics.mean(
            (true & (shown or Counter())).total() / true.total() for true, shown in steps if true
        ),
    )


def _live_sites(rig, count):
    sites = [rig.enter_context(LoopbackServer()) for _ in range(count)]
    allowed = json.dumps([site.host for site in sites])
    Path(os.environ["PASTWEB_CONFIG"]).write_text(f'all = ["local"]\nfetch.allow = {allowed}\n')
    return sites


def _replay(rig, histories):
    """A pass for each capture. Its CPU time includes fetching and keeping, and the servers' own."""
    sites, archive = _live_sites(rig, len(histories)), rig.archive()
    steps, started = {name: [] for name in histories}, time.process_time()
    for turn in range(max(map(len, histories.values()))):
        names = {
            site.serve("/page", captures[turn][0]): name
            for site, (name, captures) in zip(sites, histories.items(), strict=True)
            if turn < len(captures)
        }
        for page in archive.watch(list(names)).pages:
            sides = ["\n".join(getattr(one, side) for one in page.changes) for side in ("before", "after")]
            steps[names[page.url]].append(sides if page.is_news else None)
    return {name: told[1:] for name, told in steps.items()}, time.process_time() - started


def _compare(captures):
    """The CPU time of decoding each capture, setting it out in blocks, and comparing it with the last."""
    capture, headers = capture_now("https://example.org/", 200, "text/html"), (("content-type", "text/html"),)
    documents = [Document(capture, headers, body := html.encode(), body) for html, _ in captures]
    started = time.process_time()
    for before, after in pairwise(map(blocks_of, documents)):
        compare_blocks(before, after)
    return time.process_time() - started


def _replay_to_peer(rig, histories):
    """With the CPU time of all its work, of its conversion alone, and of our comparison, taken in turn."""
    peer, steps, cpu_s = rig.process(PEERS / "python", HERE / "watching_peer.py"), {}, []
    for name, captures in histories.items():
        peer.stdin.write(json.dumps([html for html, _ in captures]) + "\n")
        steps[name], *spent_s = json.loads(peer.stdout.readline())
        cpu_s.append([*spent_s, _compare(captures)])
    return steps, map(sum, zip(*cpu_s, strict=True))


def _steps(histories, told, names):
    return [
        (_changed_words(before, after), shown and _changed_words(*shown))
        for name in names
        for ((_, before), (_, after)), shown in zip(pairwise(histories[name]), told[name], strict=True)
    ]


def watch(rig):
    paths = sorted((CORPUS / "changes").glob("*.tar.xz"))
    histories = {path.name.removesuffix(".tar.xz"): _history(path) for path in paths}
    ours, our_cpu_s = _replay(rig, histories)
    theirs, (their_cpu_s, converting_s, comparing_s) = _replay_to_peer(rig, histories)
    service_of = {name: re.sub(DOCUMENT_TYPE, "", name) for name in histories}
    held_out = sorted(set(service_of.values()))[2::3]
    for label, is_held_out in (("on which the rules were written", False), ("of other services", True)):
        names = [name for name in histories if (service_of[name] in held_out) == is_held_out]
        figures = (_scores(_steps(histories, told, names)) for told in (ours, theirs))
        for score, our_figure, their_figure in zip(SCORES, *figures, strict=True):
            yield (
                f"Watching {len(names)} pages {label}: {score}",
                f"{our_figure:.3f}",
                PEER,
                f"{their_figure:.3f}",
                "",
            )
    count = sum(map(len, histories.values()))
    peer = f"{PEER}, converting and comparing only"
    yield faster("Watching, CPU for a capture", our_cpu_s / count, peer, their_cpu_s / count)
    work = "Decoding, converting and comparing, CPU for a capture"
    yield faster(work, comparing_s / count, f"{PEER}, converting only", converting_s / count)


def year(rig):
    """The page of median size. Each day it has another nonce, and the clock is moved on."""
    pages = sorted((_history(path)[-1][0] for path in (CORPUS / "changes").glob("*.tar.xz")), key=len)
    page, start = pages[len(pages) // 2], times.now()
    (site,), archive = _live_sites(rig, 1), rig.archive()
    for day in range(365):
        url = site.serve("/page", f'{page}<script nonce="{os.urandom(16).hex()}"></script>')
        with mock.patch.object(times, "now", lambda day=day: start + timedelta(day)):
            assert not archive.watch(url).text()
    archive.close()
    size = sum(
        path.stat().st_size for path in Path(os.environ["PASTWEB_ARCHIVE_DIR"]).rglob("*") if path.is_file()
    )
    yield fact(
        f"Disk for a year of daily checks of a page of {len(page.encode()) // 1_000} kB",
        f"{size // 1_000} kB",
    )
