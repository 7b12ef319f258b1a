import random
import re
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pastweb.text.diff.align import align
from pastweb.text.diff.patch import count_changes, make_patch

TEXTS = st.text("ab\n\n\r\u2028-+@\\ ", max_size=40)


def apply(patch, before):
    """Applies a unified patch strictly: every position, count and context line must be right."""
    old, new, position = re.findall(r"[^\n]*\n|[^\n]+", before), [], 0
    for hunk in re.split(r"(?m)^@@ ", patch)[1:]:
        header, body = hunk.split(" @@\n", 1)
        extents = [(int(start), int(size or 1)) for start, size in re.findall(r"(\d+),?(\d*)", header)]
        (start, size), (new_start, new_size) = ((start - bool(size), size) for start, size in extents)
        lines = re.findall(r"([ +-])([^\n]*\n)(\\ No newline at end of file\n)?", body)
        lines = [(sign, line[:-1] if is_last else line) for sign, line, is_last in lines]
        assert old[start : start + size] == [line for sign, line in lines if sign != "+"]
        new += old[position:start]
        assert len(new) == new_start
        new += [line for sign, line in lines if sign != "-"]
        assert len(new) == new_start + new_size
        position = start + size
    return "".join(new + old[position:])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(TEXTS, TEXTS, st.integers(0, 3))
def test_applying_the_patch_to_before_gives_after(before, after, context):
    patch = make_patch(before, after, context=context, words=False)
    assert apply(patch.text, before) == after
    assert not patch.is_coarse
    assert bool(make_patch(before, after, context=context, words=True).text) == (before != after)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from("abcdefgh")), st.lists(st.sampled_from("abcdefgh")))
def test_the_method_for_huge_texts_is_right_too_and_admits_when_it_is_not_minimal(before, after):
    changes, is_coarse = align(before, after, max_cells=0)
    patched = list(before)
    for change in reversed(changes):
        patched[change.start : change.end] = after[change.new_start : change.new_end]
    assert patched == after
    fewest = align(before, after, max_cells=10**9)[0]
    assert is_coarse or sum(c.end - c.start for c in changes) == sum(c.end - c.start for c in fewest)


def test_a_line_added_at_the_end_counts_as_one():
    assert count_changes("a\nb", "a\nb\nc") == (1, 0)
    assert count_changes("a\nb\nc", "a\nB") == (1, 2)
    assert count_changes("", "a") == (1, 0)


def test_a_patch_is_unified_hunks():
    patch = make_patch("a\nb\nc\nd\n", "a\nb\nC\nd\ne\n", context=1, words=False)
    assert (patch.text, patch.added, patch.removed) == ("@@ -2,3 +2,4 @@\n b\n-c\n+C\n d\n+e\n", 2, 1)


@pytest.mark.parametrize("repeats", [20, 30_000])
def test_one_changed_figure_in_a_long_paragraph_is_one_short_line(repeats):
    prose = "Boats come and go all day long in the old harbour. " * repeats
    before, after = (f"Fees\n{prose}It costs {fee} euros. {prose}\nEnd" for fee in ("1,250.50", "1,400.50"))
    assert make_patch(before, after, context=3, words=True).text == (
        "@@ -2 +2 @@\n…day long in the old harbour. It costs [-1,250.50-]{+1,400.50+}"
        " euros. Boats come and go all day long…\n"
    )


@pytest.mark.parametrize(
    ("before", "after", "line"),
    [
        ("we never sell data", "we may share data", "we [-never sell-]{+may share+} data"),
        ("料金は五百円です", "料金は八百円です", "料金は[-五-]{+八+}百円です"),
        ("ကခဂ", "ကဃဂ", "က[-ခ-]{+ဃ+}ဂ"),
        ("𠮷𠮟𠀋", "𠮷𩸽𠀋", "𠮷[-𠮟-]{+𩸽+}𠀋"),
        ("요금은 오백 원입니다", "요금은 팔백 원입니다", "요금은 [-오백-]{+팔백+} 원입니다"),
        ("a\nc", "a\nnew line\nc", "{+new line+}"),
        ("a\nb\n", "a\n", "[-b-]"),
        ("one two", "one\ntwo", "one[- -]{+↵+}two"),
    ],
)
def test_changes_by_words_read_plainly(before, after, line):
    assert make_patch(before, after, context=3, words=True).text.split("\n")[1:] == [line, ""]


@pytest.mark.parametrize(("size", "kinds"), [(20_000, 150), (60_000, 3), (60_000, 10**9)])
def test_huge_repetitive_texts_get_a_small_true_patch(size, kinds):
    draw = random.Random(1)
    old = [f"row {draw.randrange(kinds)}\n" for _ in range(size)]
    new = [draw.choice(old) if number % 40 == 0 else line for number, line in enumerate(old)]
    patch = make_patch("".join(old), "".join(new), context=3, words=False)
    assert apply(patch.text, "".join(old)) == "".join(new)
    assert patch.removed <= size / 40


def test_very_many_short_lines_take_little_memory():
    before, after = "a\nb\n" * 200_000, "c\n" + "a\nb\n" * 200_000
    tracemalloc.start()
    patch = make_patch(before, after, context=0, words=False)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert patch.text == "@@ -0,0 +1 @@\n+c\n"
    assert peak_bytes < 40 * len(before)


def test_a_last_line_that_only_gains_its_line_break_is_no_changed_passage():
    (hunk,) = make_patch("Allow: /a", "Allow: /a\nDisallow: /b\n", context=3, words=False).hunks
    assert [pair for edit in hunk.edits for pair in edit.passages()[1]] == [("", "Disallow: /b")]
