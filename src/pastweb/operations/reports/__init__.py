"""`--report` and `--stamp`. The modules beside this one word each kind of result as a report."""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from pastweb.errors import InvalidArgument

if TYPE_CHECKING:
    from pastweb.context import Context
    from pastweb.report.write import ReportFolder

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
    from pastweb.report.write import ReportFolder

    return ReportFolder(ctx, report, stamp=stamp)


def what_counts(format: str, select: str, ignore: str) -> str:
    what = {
        "article": "The page's own wording, without its menus, footers, banners and counters",
        "text": "All the visible text, menus and footers included",
        "markdown": "All the visible text, with its links and emphasis",
        "links": "The page's links",
        "raw": "The page's source",
    }[format]
    what += f"; only what the CSS selector “{select}” matches" if select else ""
    return what + (f"; nothing that the pattern “{ignore}” matches" if ignore else "")
