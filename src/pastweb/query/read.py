"""Read what a target names, at a time."""

from pastweb.model.times import Period
from pastweb.query.across import Chosen, read_across
from pastweb.query.choose import assess, newest
from pastweb.query.inquiry import Inquiry
from pastweb.query.resolve import Resolved


async def read_resolved(
    inquiry: Inquiry, subject: Resolved, period: Period | None, *, skips_bad: bool = True
) -> Chosen:
    """A time or provider that is given outright overrides the one that the target pins."""
    url = subject.page_url()
    document = subject.document
    if document and not period and any(p.name == document.capture.provider for p in subject.providers):
        return Chosen([await assess(document)], [])
    return await read_across(
        inquiry, subject.providers, url, [period or subject.period or newest()], skips_bad=skips_bad
    )
