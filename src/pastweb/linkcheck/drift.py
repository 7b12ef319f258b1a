"""Whether a living page still says what it said when it was cited."""

from datetime import timedelta
from typing import Literal

from msgspec import Struct

from pastweb.model.capture import Capture
from pastweb.model.document import Document
from pastweb.model.times import Period
from pastweb.text.diff.wording import WordingChange, compare_blocks

_NEAR = timedelta(days=365)


class Drift(Struct, frozen=True):
    state: Literal["drifted", "unchanged", "unknown"]
    reason: str = ""
    capture: Capture | None = None
    """What the live page was compared with."""
    changes: list[WordingChange] = []
    """The passages that were removed or reworded. An addition leaves a citation true."""


def drift_between(then: Document, now: Document, cited: Period) -> Drift:
    """Blocking."""
    from pastweb.text.diff.blocks import blocks_of
    from pastweb.text.render import render

    capture = then.capture
    if max(cited.start - capture.time, capture.time - cited.end) > _NEAR:
        return Drift("unknown", "no good capture lies within a year of that time", capture)
    if not (then.partial or now.partial) and then.body == now.body:
        return Drift("unchanged", "", capture)
    for name, page in (("the capture", then), ("the live page", now)):
        rendering = render(page, "text")
        if page.partial or not rendering.is_readable or rendering.is_script_shell or not rendering.text:
            return Drift("unknown", f"the words of {name} cannot all be read", capture)
    differences = compare_blocks(blocks_of(then), blocks_of(now))
    lost = [change for change in differences.changes if change.kind in ("removed", "reworded")]
    return Drift("drifted" if lost else "unchanged", "", capture, lost)
