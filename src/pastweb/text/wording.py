"""The one comparison: align all the blocks of two captures, and only then sort each difference."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from pastweb.text.align import Change, align
from pastweb.text.blocks import Block
from pastweb.text.redline import pair_passages, words_of

_MAX_BLOCK_CELLS = 500_000_000
_LABEL = re.compile(r"(?:(?:\(?(?:\d{1,3}(?:\.\d{1,3})*|[a-zA-Z]|[ivx]{2,5})[.)]|[•·▪◦*–-])(?:\s+|$)|\d{1,2}(?:\.\d{1,2})+\s+(?=[A-Z“\"][a-z]))+")
_FORM = str.maketrans("‘’‚“”„«»‐‑–—", "''''''''----", " \n\t|") | {ord('"'): "'"}


class WordingChange(Struct, frozen=True):
    kind: Literal["added", "removed", "reworded", "moved"]
    section: str
    before: str
    after: str


def _key(text):
    label = _LABEL.match(text)
    return text[label.end() if label else 0:].translate(_FORM).rstrip(".:;").lower()


def compare_blocks(old, new):
    old, new = ([b for b in side if _key(b.text)] for side in (old, new))
    ok, nk = [_key(b.text) for b in old], [_key(b.text) for b in new]
    gaps = align(ok, nk, _MAX_BLOCK_CELLS)[0]
    folded = Counter()
    gone = defaultdict(list)
    for g in gaps:
        for i in range(g.start, g.end):
            gone[ok[i]].append(i)
    moved = {}
    for g in gaps:
        for j in range(g.new_start, g.new_end):
            if gone.get(nk[j]):
                moved[j] = gone[nk[j]].pop(0)
    src = set(moved.values())
    out = []
    for g in gaps:
        a = [old[i] for i in range(g.start, g.end) if i not in src]
        b = [new[j] for j in range(g.new_start, g.new_end) if j not in moved]
        for j in range(g.new_start, g.new_end):
            if j in moved and not new[j].is_around and not old[moved[j]].is_around and _key(new[j].section) != _key(old[moved[j]].section):
                out.append(WordingChange("moved", new[j].section, old[moved[j]].text, new[j].text))
        if all(x.is_around for x in a+b): continue
        for p in pair_passages([x.text for x in a], [x.text for x in b]):
            x, y = a[p.start:p.end], b[p.new_start:p.new_end]
            if all(z.is_around for z in x+y): continue
            if "".join(_key(z.text) for z in x) == "".join(_key(z.text) for z in y): continue
            out.append(WordingChange("reworded" if x and y else "added" if y else "removed", (y or x)[0].section, "\n".join(z.text for z in x), "\n".join(z.text for z in y)))
    return out
