"""Load a live page in a browser, and keep what it showed."""

import asyncio
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta
from msgspec.structs import asdict

from pastweb.errors import ProviderError
from pastweb.live.browser.steps import FORMS, parse_steps
from pastweb.model import urls
from pastweb.operations import arguments, calls
from pastweb.operations.declare import operation
from pastweb.operations.excerpt import Find, IsPattern, SectionName
from pastweb.operations.fetch import Fetched, LiveTimeout, LiveUrl, keep_and_report
from pastweb.text import present

if TYPE_CHECKING:
    from collections.abc import Callable

    from pastweb.context import Context
    from pastweb.live.browser.recording import Recording
    from pastweb.model.document import Document

Steps = Annotated[tuple[str, ...], Meta(max_length=50, description=FORMS)]


class Browsed(Fetched, frozen=True, kw_only=True):
    screenshot: str | None
    """Its id. A file, such as a PDF, has none."""
    requests: list[str]
    """The ids of the API replies and frames that became entries."""


@operation(tool="web_browse", read_only=False, is_offered=lambda config: find_spec("playwright") is not None)
async def browse(
    ctx: "Context",
    url: LiveUrl,
    *,
    steps: Steps = (),
    timeout: LiveTimeout = 30,
    format: arguments.Format = "markdown",
    find: Find = "",
    regex: IsPattern = False,
    section: SectionName = "",
    max_chars: arguments.MaxChars = arguments.DEFAULT_MAX_CHARS,
) -> Browsed:
    """Fetch and keep a page that needs a browser."""
    from pastweb.live.browser.browse import browse_page

    report = partial(
        keep_and_report,
        ctx,
        typed_url=url,
        format=format,
        find=find,
        regex=regex,
        section=section,
        max_chars=max_chars,
    )
    url = urls.parse_url(url, "url", default_scheme="https") + urls.route(url)
    # A task of its own, so that a caller who is cancelled again and again cannot cut its clean-up short.
    visit = ctx.network.spawn(browse_page(ctx.network, url, parse_steps(steps), timeout))
    try:
        recording = await asyncio.shield(visit)
        return await asyncio.to_thread(_keep, ctx, url, recording, report)
    except ProviderError as error:
        raise calls.failed(f"could not browse {present.quoted(url)}: {error}") from error
    finally:
        visit.cancel()


def _keep(
    ctx: "Context", url: str, recording: "Recording", report: "Callable[[Document], Fetched]"
) -> Browsed:
    from pastweb.live.browser.recording import documents_of

    page, screenshot, contents, resources, notes = documents_of(recording)
    fetched = report(page)
    requests = [kept.id for kept in ctx.store.keep_many(contents, "request", fetched.id)]
    parts = ctx.store.keep_parts([screenshot, *resources] if screenshot else resources, fetched.id)
    if screenshot:
        replies = len(contents) + len(resources)
        notes.append(
            f"also kept: a screenshot ({parts[0]}) and {replies} HTTP reply(ies), {len(requests)} searchable"
        )
    fields: dict[str, Any] = asdict(fetched) | {"url": url, "notes": [*fetched.notes, *notes]}
    return Browsed(**fields, screenshot=parts[0] if screenshot else None, requests=requests)
