"""What may truthfully be said to have changed between two documents."""

from msgspec import Struct

from pastweb.model.document import Document
from pastweb.query.judge import judge
from pastweb.text.align import align
from pastweb.text.compare import compare
from pastweb.text.render import Format, Rendering, render

_MAX_CELLS = 100_000_000
_LINES_THAT_ANCHOR = 3


class Comparison(Struct, frozen=True):
    is_different: bool | None
    """None where it cannot be said: one capture twice, or no change seen in what is not the whole page."""
    patch: str = ""
    added: int = 0
    removed: int = 0
    is_partial: bool = False
    notes: list[str] = []
    is_one_capture: bool = False


def compare_documents(
    before: Document, after: Document, format: Format, context: int, words: bool
) -> Comparison:
    # An imported file may claim any snapshot URL.
    if before.capture.snapshot == after.capture.snapshot and before.body == after.body:
        return Comparison(None, is_one_capture=True)
    old, new = render(before, format), render(after, format)
    notes = [*(f"before: {note}" for note in old.notes), *(f"after: {note}" for note in new.notes)]
    notes += _cautions(before, after)
    is_partial = bool(before.partial or after.partial)
    is_the_page = not (_is_filled_from_elsewhere(new) or (judge(before) and judge(after)))
    if_none_seen = False if is_the_page and not is_partial else None
    if not (old.is_readable and new.is_readable):
        is_equal = before.body == after.body
        verdict = "cannot be compared" if is_partial else "are identical" if is_equal else "differ"
        notes.append(f"no text to compare; the bytes {verdict}")
        return Comparison(
            if_none_seen if is_partial or is_equal else True, is_partial=is_partial, notes=notes
        )
    texts = (old.text, new.text)
    if is_partial:
        texts = _up_to_cut(*texts, before, after)
    elif format != "raw":  # or a line added at the end would show the one before it as changed
        texts = (_ended(old.text), _ended(new.text))
    patch = compare(*texts, context=context, words=words)
    if patch.is_coarse:
        notes.append("the diff is coarse: to answer in time, some equal lines may be shown as changed")
    has_new_status = len({before.capture.status, after.capture.status} - {None}) == 2
    is_different = True if patch.text or has_new_status else if_none_seen
    return Comparison(is_different, patch.text, patch.added, patch.removed, is_partial, notes)


def _is_filled_from_elsewhere(rendering: Rendering) -> bool:
    """By scripts, or by the frames that its text lists."""
    return rendering.is_script_shell or (not rendering.is_readable and bool(rendering.text))


def _ended(text: str) -> str:
    return text if not text or text.endswith("\n") else text + "\n"


def _cautions(before: Document, after: Document) -> list[str]:
    cautions = [
        f"{side} is partial ({document.partial}); what follows the cut was not compared, and is unknown"
        for side, document in (("before", before), ("after", after))
        if document.partial
    ]
    if before.is_rendering or after.is_rendering:
        cautions.append("this compares a rendering, not the bytes that the site sent")
    if not {before.entrance.key, before.capture.key} & {after.entrance.key, after.capture.key}:
        cautions.append(f"these are two different pages: {before.capture.url} and {after.capture.url}")
    if before.capture.time > after.capture.time:
        cautions.append("the capture served for before is the later of the two")
    return cautions


def _up_to_cut(old: str, new: str, before: Document, after: Document) -> tuple[str, str]:
    """Both texts as far as they can be lined up: what follows a cut is missing, not removed."""
    old_lines = old.split("\n")[: -1 if before.partial else None]
    new_lines = new.split("\n")[: -1 if after.partial else None]
    old_end, new_end = len(old_lines), len(new_lines)
    for change in reversed(align(old_lines, new_lines, _MAX_CELLS)[0]):
        # A line or two that match after a change may only be lines that the page repeats.
        if old_end - change.end >= _LINES_THAT_ANCHOR:
            break
        old_end, new_end = change.start, change.new_start
    return "\n".join([*old_lines[:old_end], ""]), "\n".join([*new_lines[:new_end], ""])
