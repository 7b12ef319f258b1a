"""`--report` and `--stamp`. The modules beside this one word each kind of result as a report."""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from pastweb.errors import InvalidArgument

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.operations.reports.folder import ReportFolder

ReportDir = Annotated[
    str,
    Meta(description="Also write this new folder: a printable report, the captures it cites, their hashes"),
]
Stamp = Annotated[bool, Meta(description="Get an RFC 3161 timestamp. Only a hash is sent to the authorities")]


def folder_for(ctx: "Context", report: str, stamp: bool) -> "ReportFolder | None":
    if not report:
        if stamp:
            raise InvalidArgument.of("stamp", "needs report, the folder whose hashes are to be stamped")
        return None
    from pastweb.operations.reports.folder import ReportFolder

    return ReportFolder(ctx, report, stamp=stamp)
