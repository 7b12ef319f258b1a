"""Work on text alone."""

import gzip
import random
import statistics
import subprocess

from rig import CONVERTERS, CORPUS, faster, interleaved, timed

from pastweb import Document
from pastweb.live.fetch import capture_now
from pastweb.text.diff.patch import make_patch
from pastweb.text.render import render


def _convert_all(rig, paths, base_url):
    """Page by page in turn. A new URL each time, since renderings are remembered."""
    figures = []
    for number, path in enumerate(paths):
        body = gzip.decompress(path.read_bytes())
        capture = capture_now(f"{base_url}/{number}", 200, "text/html")
        ours = timed(render, Document(capture, (("content-type", "text/html"),), body, body), "markdown")
        figures.append([ours, *(rig.peer("markdown", converter, path) for converter in CONVERTERS)])
    return list(map(sum, zip(*figures, strict=True)))


def markdown(rig):
    for folder in ("pages", "versions"):
        paths = sorted((CORPUS / folder).rglob("*.html.gz"))
        rounds = [_convert_all(rig, paths, f"https://example.org/{folder}/{number}") for number in range(3)]
        ours, *theirs = map(statistics.median, zip(*rounds, strict=True))
        for converter, figure in zip(CONVERTERS, theirs, strict=True):
            yield faster(f"HTML to Markdown, {len(paths)} real {folder}", ours, converter, figure)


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
    files = [rig.folder / "before", rig.folder / "after"]
    for name, pair in cases.items():
        texts = ["".join(side) for side in pair]
        for file, text in zip(files, texts, strict=True):
            file.write_text(text)
        ours, theirs = interleaved(
            5,
            lambda _, texts=texts: timed(make_patch, *texts, context=3, words=False),
            lambda _: timed(subprocess.run, ["diff", "-u", *files], capture_output=True),
        )
        yield faster(f"Diff of 2 MB, {name}", ours, "GNU diff", theirs)
