"""Where a phrase is in a text, whatever its case, spacing, punctuation style or Markdown marks.

Phrase and text are folded alike, in steps. A match in the folded text is then traced back through each step.
"""

import heapq
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence

_Step = tuple[re.Pattern[str], Callable[[re.Match[str]], str]]

_LOOKALIKES = {
    "'": '"‘’‚‛“”„‟«»‹›′″ʼ´「」『』',
    "-": "‐‑‒–—―−",
    " ": "\t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
    + "".join(map(chr, range(0x2000, 0x200B))),
}
_CJK = "\u3001-\u30ff\u3400-\u9fff\uff01-\uff9f"

_ESCAPES = re.compile(r"\\([!-/:-@\[-`{-~])")
# The lookaheads that open these patterns let the engine skip ordinary letters quickly.
_MARKS = re.compile(
    r"""(?=[\n\]\[*_`~|<>!&\\])(?:
      (?P<gap> \n (?: [ \t]*+ (?: > | (?: \#{1,6} | [-+*] | \d{1,3}\. ) [ ] | ```\w* ) )++  # a line's opening
             | <br> | &\#160; | \\(?=\n)                                           # breaks, hard spaces
             | \| (?: [ :]*+ -{3,}+ [ :]*+ \| )*+ )                                         # a table's rules
    | \] \( (?: <[^<>\n]*+> | (?: [^\s()\[\]\\] | \\. | \([^\s()]*+\) )*+ )          # a link's target
      (?: [ ]"(?: [^"\\\n] | \\. ){0,500}+" )? \)
    | !?\[ | \] | ~~ | `++
    | </? (?: strong | em | del ) >                            # written where asterisks would not do
    | (?<!\d) \*++ | \*++ (?!\d) | \*\*++
    | (?<![^\W_]) _++ | _++ (?![^\W_])
    | < (?=https?:) )""",
    re.VERBOSE,
)
_LETTERS = re.compile(
    # Combining accents, invisible characters, and every character that case folding makes longer.
    "(?=[^\x00-\x7f]|.[\u0300-\u036f])(?:[^\u0300-\u036f][\u0300-\u036f\u3099\u309a]{1,8}"
    "|(?P<invisible>[\xad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]+)"
    "|[\xdf\u0130\u0149\u01f0\u0390\u03b0\u0587\u1e96-\u1e9e\u1f50-\u1ffc\ufb00-\ufb17…])"
)
_SPACING = re.compile(f"[ -](?:[ -]+|(?<=[{_CJK}] )(?P<unspaced>)(?=[{_CJK}]))")


def _without_mark(match: re.Match[str]) -> str:
    return " " if match["gap"] else ""


def _plain_letter(match: re.Match[str]) -> str:
    return (
        ""
        if match["invisible"]
        else unicodedata.normalize("NFKC", match[0]).casefold().replace("i\u0307", "i")
    )


def _single_space(match: re.Match[str]) -> str:
    return "" if match["unspaced"] is not None else "-" if "-" in match[0] else " "


_UNESCAPE: _Step = (_ESCAPES, lambda match: match[1])
_EVEN_OUT: Sequence[_Step] = ((_LETTERS, _plain_letter), (_SPACING, _single_space))
_AS_WRITTEN = (_UNESCAPE, *_EVEN_OUT)
_UNMARKED = (_UNESCAPE, (_MARKS, _without_mark), *_EVEN_OUT)


def spans(text: str, phrase: str) -> Iterator[tuple[int, int]]:
    """The start and end of each match, in order and never overlapping."""
    # A link's target is dropped with the marks, so the text is also searched as written.
    reached = 0
    for start, end in heapq.merge(_spans(text, phrase, _AS_WRITTEN), _spans(text, phrase, _UNMARKED)):
        if start >= reached:
            yield start, end
            reached = end


def _spans(text: str, phrase: str, steps: Sequence[_Step]) -> Iterator[tuple[int, int]]:
    wanted = _fold(phrase, steps)[0].strip()
    if not wanted or (steps is _UNMARKED and not _survives_unmarking(phrase, wanted)):
        return
    folded, inputs = _fold(text, steps)
    positions = _first_and_last_positions(folded, wanted)
    for step, before in zip(reversed(steps), reversed(inputs), strict=True):
        positions = _trace(positions, step, before)
    for first in positions:
        yield first, next(positions) + 1


def _survives_unmarking(phrase: str, unmarked: str) -> bool:
    """`[1]` and `*` are asked for as they are: without their marks they would match nearly anywhere."""
    return len(unmarked) > 3 or len(unmarked) >= len(phrase.strip())


def _fold(text: str, steps: Sequence[_Step]) -> tuple[str, list[str]]:
    """The folded text, and what each step was given."""
    inputs = []
    for pattern, replacement in steps:
        if pattern is _SPACING:
            text = text.casefold()
            for plain, variants in _LOOKALIKES.items():
                for variant in variants:
                    text = text.replace(variant, plain)
        inputs.append(text)
        if pattern is not _LETTERS or not text.isascii():
            text = pattern.sub(replacement, text)
    return text, inputs


def _first_and_last_positions(folded: str, wanted: str) -> Iterator[int]:
    end = 0
    while (start := folded.find(wanted, end)) >= 0:
        end = start + len(wanted)
        yield start
        yield end - 1


def _trace(positions: Iterable[int], step: _Step, before: str) -> Iterator[int]:
    """Rising positions in a step's output, as positions in its input."""
    pattern, replacement = step
    edits = pattern.finditer(before)
    edit, shift = None, 0
    for position in positions:
        while (edit := edit or next(edits, None)) and edit.start() <= position + shift:
            length = len(replacement(edit))
            if position + shift < edit.start() + length:
                yield max(edit.start(), edit.end() - (edit.start() + length - position - shift))
                break
            shift += len(edit[0]) - length
            edit = None
        else:
            yield position + shift
