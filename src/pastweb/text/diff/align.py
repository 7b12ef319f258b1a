"""Which items two sequences have in common, in bounded time and memory."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

_Pair = tuple[int, int]

_MAX_ITEMS = 3_000_000
_WINDOW_ITEMS = 2_000


class Change(NamedTuple):
    """`before[start:end]` became `after[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int


def align(before: Sequence[str], after: Sequence[str], max_cells: int) -> tuple[list[Change], bool]:
    """The changes, and whether they may be more than the fewest possible.

    The exact method takes one bit for each pair of items, so it is used up to `max_cells` pairs.
    """
    head = _common_length(before, after, min(len(before), len(after)))
    tail = _common_length(reversed(before), reversed(after), min(len(before), len(after)) - head)
    old_end, new_end = len(before) - tail, len(after) - tail
    if head in (old_end, new_end):
        return [Change(head, old_end, head, new_end)] if old_end != new_end else [], False
    if old_end + new_end - 2 * head > _MAX_ITEMS:
        return [Change(head, old_end, head, new_end)], True

    # An item that only one side has can match nothing, and leaving it out makes most large inputs small.
    shared = {item: code for code, item in enumerate(dict.fromkeys(before[head:old_end]))}
    new_places = [place for place in range(head, new_end) if after[place] in shared]
    new = [shared[after[place]] for place in new_places]
    in_new = set(new)
    old_places = [place for place in range(head, old_end) if shared[before[place]] in in_new]
    old = [shared[before[place]] for place in old_places]

    is_exact = old == new or len(old) * len(new) <= max_cells
    changes, matched = [], 0
    start = new_start = head
    for i, j in _exact(old, new) if is_exact else _anchored(old, new):
        if old_places[i] > start or new_places[j] > new_start:
            changes.append(Change(start, old_places[i], new_start, new_places[j]))
        start, new_start, matched = old_places[i] + 1, new_places[j] + 1, matched + 1
    if start < old_end or new_start < new_end:
        changes.append(Change(start, old_end, new_start, new_end))
    return changes, not is_exact and matched < (Counter(old) & Counter(new)).total()


def group_changes(changes: Iterable[Change], max_gap: int) -> list[list[Change]]:
    """Those with at most this many equal items between them are one group."""
    groups: list[list[Change]] = []
    for change in changes:
        if groups and change.start - groups[-1][-1].end <= max_gap:
            groups[-1].append(change)
        else:
            groups.append([change])
    return groups


def join_changes(changes: Iterable[Change], max_gap: int) -> list[Change]:
    groups = group_changes(changes, max_gap)
    return [Change(group[0].start, group[-1].end, group[0].new_start, group[-1].new_end) for group in groups]


def _common_length(one: Iterable[str], other: Iterable[str], at_most: int) -> int:
    return next((place for place, a, b in zip(range(at_most), one, other, strict=False) if a != b), at_most)


def _exact(old: list[int], new: list[int]) -> Iterator[_Pair]:
    from rapidfuzz.distance import Indel

    for block in Indel.editops(old, new).as_matching_blocks():
        yield from zip(
            range(block.a, block.a + block.size), range(block.b, block.b + block.size), strict=True
        )


def _anchored(old: list[int], new: list[int]) -> Iterator[_Pair]:
    """Pins the items that occur once on each side, then works through the stretches between them."""
    i = j = 0
    for anchor in (*_anchors(old, new), (len(old), len(new))):
        yield from _windowed(old, new, (i, j), anchor)
        if anchor[0] < len(old):
            yield anchor
        i, j = anchor[0] + 1, anchor[1] + 1


def _anchors(old: list[int], new: list[int]) -> list[_Pair]:
    """The longest chain of such items that is in the same order on both sides."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {code: j for j, code in enumerate(new) if old_counts[code] == new_counts[code] == 1}
    pairs = [(i, places[code]) for i, code in enumerate(old) if code in places]
    chain_ends: list[int] = []
    depths = []
    for _, j in pairs:
        depths.append(depth := bisect_left(chain_ends, j))
        chain_ends[depth : depth + 1] = [j]
    chain: list[_Pair] = []
    for pair, depth in zip(reversed(pairs), reversed(depths), strict=True):
        if depth == len(chain_ends) - 1 - len(chain):
            chain.append(pair)
    # A few stray anchors in repetitive text are as likely to have moved as to have stayed.
    return chain[::-1] if len(chain) * _WINDOW_ITEMS >= len(old) else []


def _windowed(old: list[int], new: list[int], start: _Pair, end: _Pair) -> Iterator[_Pair]:
    """Aligns a window at a time, and trusts only its first half, which the cut at its end cannot mislead."""
    (i, j), half = start, _WINDOW_ITEMS // 2
    while i < end[0] and j < end[1]:
        is_last = max(end[0] - i, end[1] - j) <= _WINDOW_ITEMS
        pairs = _exact(old[i : min(i + _WINDOW_ITEMS, end[0])], new[j : min(j + _WINDOW_ITEMS, end[1])])
        step = (half, half)
        for a, b in pairs:
            yield i + a, j + b
            step = (a + 1, b + 1)
            if not is_last and max(step) > half:
                break
        else:
            if is_last:
                return
            if max(step) < half:
                step = (half, half)
        i, j = i + step[0], j + step[1]
