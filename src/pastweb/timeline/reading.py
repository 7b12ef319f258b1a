"""Read what a target names, at a time."""

from pastweb.model.times import Period
from pastweb.timeline.canvass import Outcome, canvass
from pastweb.timeline.choose import assess, newest
from pastweb.timeline.inquiry import Inquiry
from pastweb.timeline.subject import Subject


async def read_subject(
    inquiry: Inquiry, subject: Subject, period: Period | None, *, skips_bad: bool = True
) -> Outcome:
    """A time or provider that is given outright overrides the one that the target pins."""
    url = subject.page_url()
    document = subject.document
    if document and not period and any(p.name == document.capture.provider for p in subject.providers):
        return Outcome([await assess(document)], [])
    return await canvass(
        inquiry, subject.providers, url, [period or subject.period or newest()], skips_bad=skips_bad
    )
