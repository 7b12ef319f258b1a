"""Work on text alone."""

import difflib
import gzip
import multiprocessing
import random
import statistics

from rig import CORPUS, faster, interleaved, timed

from pastweb import Document
from pastweb.live.fetch import capture_now
from pastweb.text.compare import compare
from pastweb.text.render import render

DIFFLIB_LIMIT_S = 60


def _convert_all(rig, paths, base_url):
    """Page by page in turn. A new URL each time, since renderings are remembered."""
    ours = theirs = 0
    for number, path in enumerate(paths):
        body = gzip.decompress(path.read_bytes())
        capture = capture_now(f"{base_url}/{number}", 200, "text/html")
        ours += timed(render, Document(capture, (("content-type", "text/html"),), body, body), "markdown")
        theirs += rig.peer("markdown", path)
    return ours, theirs


def markdown(rig):
    for folder in ("pages", "versions"):
        paths = sorted((CORPUS / folder).rglob("*.html.gz"))
        rounds = [_convert_all(rig, paths, f"https://example.org/{folder}/{number}") for number in range(5)]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        yield faster(f"HTML to Markdown, {len(paths)} real {folder}", ours, "markdownify", theirs)


def _with_difflib(before, after):
    list(difflib.unified_diff(before, after))


def _difflib_seconds(before, after):
    with multiprocessing.Pool(1) as pool:
        try:
            return pool.apply_async(timed, (_with_difflib, before, after)).get(DIFFLIB_LIMIT_S)
        except multiprocessing.TimeoutError:
            return DIFFLIB_LIMIT_S


def diff(rig):
    dice = random.Random(1)

    def lines(kinds):
        return [f"{dice.randrange(kinds):020} is a line of this page's text.\n" for _ in range(40_000)]

    def edited(page, every):
        return [f"Edit {number}\n" if number % every == 7 else line for number, line in enumerate(page)]

    varied, repetitive = lines(10**18), lines(150)
    cases = {
        "20 edits": (varied, edited(varied, 2_000)),
        "rewritten": (varied, lines(10**18)),
        "repetitive": (repetitive, edited(repetitive, 40)),
    }
    for name, pair in cases.items():
        texts = ["".join(side) for side in pair]
        (ours,) = interleaved(5, lambda _, texts=texts: timed(compare, *texts, context=3, words=False))
        theirs = _difflib_seconds(*pair)
        peer = "difflib, stopped unfinished" if theirs == DIFFLIB_LIMIT_S else "difflib"
        yield faster(f"Diff of 2 MB, {name}", ours, peer, theirs)
