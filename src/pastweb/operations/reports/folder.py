"""Writing a report's folder, and stamping it."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial

from pastweb.context import Context
from pastweb.files import path_of
from pastweb.model import times
from pastweb.operations import calls
from pastweb.report import page
from pastweb.report.evidence import Evidence, collect
from pastweb.report.parts import Report
from pastweb.report.result import Reported
from pastweb.transfer import exporting
from pastweb.transfer.export_folder import write_with_report
from pastweb.transfer.report_page import REPORT, SUMS
from pastweb.transfer.stamp import Stamper


class ReportFolder:
    """Make it before the work, so that a name that is taken or a wrong setting costs no request."""

    def __init__(self, ctx: Context, name: str, *, stamp: bool) -> None:
        self._ctx, self.path = ctx, path_of(name, "report")
        exporting.check_place(self.path, ctx.store.folder, "report")
        self._stamper = Stamper(ctx.network.http, ctx.config.stamp) if stamp else None

    async def write(
        self, worded: Callable[[], Report], command: str, call: Mapping[str, object], timeout_s: float | None
    ) -> Reported:
        """`call` has the arguments that gave the result."""
        report, is_stamped = await asyncio.to_thread(worded), bool(self._stamper)
        evidence = await collect(self._ctx, report, str(call.get("collection", "")), timeout_s)
        cited = zip(report.citations.captures, evidence, strict=True)
        captures, files, left_out = {}, dict(report.files), []
        for number, (capture, found) in enumerate(cited, 1):
            if not isinstance(found, Evidence):
                left_out.append(f"{capture.snapshot}: {found}")
                continue
            captures[found.stored.id] = found.stored
            if found.view:
                files[page.view_name(number, capture)] = found.view.html.encode()
        # The command names no path, which is nobody else's business.
        line = calls.command_line(command, {**call, "report": "DIR", "stamp": is_stamped or None})
        made = page.Provenance(times.now(), line, is_stamped, self._ctx.registry)
        as_page = partial(page.page, report, evidence, made)
        write = partial(write_with_report, captures.values(), report=as_page, other_files=files)
        await asyncio.to_thread(exporting.write_whole, write, self.path)
        stamping = await self._stamper.stamp(self.path / SUMS) if self._stamper else None
        return Reported(str(self.path / REPORT), len(captures), left_out, stamping)
