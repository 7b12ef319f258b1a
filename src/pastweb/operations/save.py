"""Have the Wayback Machine capture a page."""

from typing import TYPE_CHECKING

from pastweb.errors import Call, InvalidArgument, ProviderError
from pastweb.model import times, urls
from pastweb.model.capture import Capture
from pastweb.model.target import Target
from pastweb.operations import calls
from pastweb.operations.declare import operation
from pastweb.operations.fetch import LiveUrl
from pastweb.operations.result import Result
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context


class Saved(Result, frozen=True, kw_only=True):
    url: str
    """As it was submitted; `capture.url` is where the redirects ended."""
    capture: Capture
    notes: list[str]

    def text(self) -> str:
        capture = self.capture
        header = [
            f"[provider={capture.provider}] saved {present.quoted(self.url)}",
            f"url: {capture.url}",
            f"captured: {times.iso(capture.time)}" + (f"; status {capture.status}" if capture.status else ""),
            f"snapshot: {capture.snapshot}",
            *present.note_lines(self.notes),
        ]
        return present.answer(header)


@operation(tool="archives_save", read_only=False, is_offered=lambda config: config.save.tool)
async def save(ctx: "Context", url: LiveUrl) -> Saved:
    """Have the Wayback Machine capture a page now. This publishes the URL for good."""
    from pastweb.providers.save_page import PATIENCE_S, OutcomeUnknown, SavedEnough, SavePageNow
    from pastweb.providers.visit import Visit
    from pastweb.query.resolve import is_private

    url = urls.parse_url(url, "url", default_scheme="https")
    if is_private(ctx.config.fetch, Target(url)):
        raise InvalidArgument.of(
            "url",
            f"{urls.host_and_port(url)[0]} is private, or is named under [fetch], and saving would "
            "publish the URL. Nothing was sent; `fetch` keeps a copy of your own.",
        )
    visit = Visit(ctx.registry["wayback"], ctx.network, patience_s=PATIENCE_S)
    look = Call("snapshots", {"target": url, "provider": "wayback", "cache": False})
    try:
        service = SavePageNow(visit)
        ctx.progress("Submitting", 0, None)
        job_id = await service.submit(url)
        capture = await service.follow(job_id, url, lambda waited_s: ctx.progress("Saving", waited_s, None))
    except OutcomeUnknown as error:
        doubt = f"it is not known whether {present.quoted(url)} was saved: wayback: {error.detail}"
        raise calls.failed(f"{doubt}. Look for the capture before saving again.", look) from error
    except ProviderError as error:
        failure = f"could not save {present.quoted(url)}: wayback: {error}"
        raise calls.failed(failure, look if isinstance(error, SavedEnough) else None) from error
    delay = "until the archive has indexed it, the snapshot URL may lead to an older capture"
    return Saved(url=url, capture=capture, notes=[*visit.notes, delay])
