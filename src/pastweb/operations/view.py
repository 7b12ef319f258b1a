"""See a page as it looked."""

import asyncio
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from pastweb.model import times
from pastweb.model.failure import Failure
from pastweb.operations import arguments
from pastweb.operations.declare import operation
from pastweb.operations.result import Result
from pastweb.operations.served import Served
from pastweb.replay.references import Asset, Missing
from pastweb.text import present

if TYPE_CHECKING:
    from pastweb.context import Context

_NAMED = 10
_DAY_S = 86_400


class Viewed(Result, frozen=True, kw_only=True):
    target: str
    served: Served
    out: str
    assets: list[Asset]
    missing: list[Missing]
    failures: list[Failure]
    notes: list[str]

    def text(self) -> str:
        capture = self.served.capture
        far = sorted(
            (asset for asset in self.assets if abs(asset.offset_s) > _DAY_S),
            key=lambda asset: -abs(asset.offset_s),
        )
        near = f", {len(self.assets) - len(far)} within a day of the page" if self.assets else ""
        header = [
            f"[provider={capture.provider}] wrote {present.quoted(self.target)} to {self.out}",
            *self.served.lines(),
            f"parts: {len(self.assets)} found{near}; {len(self.missing)} missing",
            *present.note_lines(self.notes),
        ]
        return present.answer(
            header,
            short_list("From another time", [f"{_offset(asset)}: {asset.role} {asset.url}" for asset in far]),
            missing_block(self.missing),
            present.failed_providers(self.failures),
        )


def _offset(asset: Asset) -> str:
    span = times.duration(timedelta(seconds=abs(asset.offset_s)))
    return f"{span} {'after' if asset.offset_s > 0 else 'before'}"


def missing_block(missing: Sequence[Missing]) -> str | None:
    lines = [
        f"{one.role} {present.shorten(one.url, 200)}: {one.reason}" + (one.detail and f" ({one.detail})")
        for one in missing
    ]
    return short_list("Missing", lines)


def short_list(heading: str, lines: Sequence[str]) -> str | None:
    shown = [present.one_line(present.shorten(line, 400)) for line in lines[:_NAMED]]
    shown += [f"and {len(lines) - _NAMED} more; --json has them all"] * (len(lines) > _NAMED)
    return "\n  ".join([f"{heading}:", *shown]) if lines else None


@operation(read_only=False)
async def view(
    ctx: "Context",
    target: arguments.PageTarget,
    *,
    timestamp: Annotated[
        str, Meta(description="The newest capture at or before this: 2019, 2019-03 or ISO 8601")
    ] = "",
    out: Annotated[
        str, Meta(description="A new .html, .png or .pdf file. With none, it opens in the browser")
    ] = "",
    provider: arguments.Providers = "all",
    collection: arguments.Collection = "",
    cache: arguments.Cache = True,
    timeout: arguments.Timeout = 120,
) -> Viewed:
    """See a page as it looked, with its pictures, styles and fonts. Nothing in it runs or goes online."""
    from pastweb.query.read import read_page
    from pastweb.query.resolve import resolve
    from pastweb.replay.finder import Finder
    from pastweb.replay.gather import gather
    from pastweb.replay.single_file import single_file
    from pastweb.replay.view import new_file, save

    period = times.parse_period(timestamp, "timestamp") if timestamp else None
    path = new_file(out) if out else None
    async with ctx.inquire(collection=collection, cache=cache, timeout_s=timeout) as inquiry:
        resolved = await resolve(inquiry, target, provider)
        chosen = await read_page(inquiry, resolved, period)
        page = chosen.choice.document
        gathered = await gather(page, Finder(inquiry, page.capture, resolved.providers), ctx.progress)
    file = await asyncio.to_thread(single_file, gathered)
    written, notes = await save(file.html, page.capture, path, ctx.config)
    return Viewed(
        target=resolved.shown,
        served=Served.of(chosen.choice, period or resolved.period),
        out=str(written),
        assets=file.assets,
        missing=file.missing,
        failures=chosen.failures,
        notes=[*resolved.notes, *inquiry.notes, *file.notes, *notes],
    )
