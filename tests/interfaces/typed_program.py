"""A user's program. Type checkers must refuse each line marked wrong, and no other."""

from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, assert_type

import pastweb
from pastweb import Archive, AsyncArchive, Capture, History, KeptText, Listing, NoAnswer, Page

URL = "https://example.org/"


def blocking(archive: Archive, folder: Path) -> None:
    try:
        listing = archive.snapshots(URL, provider=["wayback", "local"], from_=date(2018, 1, 1), limit=0)
    except NoAnswer as error:
        raise SystemExit(str(error)) from error
    assert_type(listing.records(), list[dict[str, Any]])
    first: Capture = listing.captures[0]
    page = archive.get(first)
    assert_type(page.content, bytes)
    assert_type(page.text + page.markdown + page.headers["content-type"] + page.snapshot, str)
    assert_type((page.status, page.time), tuple[int | None, datetime])
    assert_type(archive.content(URL, at=datetime(2019, 6, 1, tzinfo=UTC), format="raw"), pastweb.Content)
    assert_type(archive.diff(URL, before=first, after=2019), pastweb.Diff | pastweb.SiteDiff)
    assert_type(archive.history(target=URL, find="fee", to=None), History)
    assert_type(archive.history([URL, URL], find="fee"), pastweb.Results[History])
    assert_type(archive.export(folder / "pages.wacz"), pastweb.Exported)
    assert_type(archive.import_([folder / "pages.wacz"]), pastweb.Imported)
    assert_type(archive.pull(first, dry_run=True), pastweb.Pulled)
    assert_type(archive.history(URL).versions, list[pastweb.Version])
    for part in archive.stream(URL, status=200, per="year"):
        assert_type(part, Listing)
    for kept in archive.pages(site="example.org"):
        assert_type(kept.markdown, str)


async def awaiting() -> None:
    async with AsyncArchive() as archive:
        assert_type(await archive.get(URL, at="2019"), Page)
        assert_type(await archive.snapshots(URL, to=date(2020, 1, 1)), Listing)
        assert_type(await archive.content([URL, URL], at=2019), pastweb.Results[pastweb.Content])
        async for part in archive.stream(URL):
            assert_type(part, Listing)
        async for kept in archive.pages():
            assert_type(kept, KeptText)


def mistakes(archive: Archive, other: AsyncArchive) -> None:
    print(pastweb.Archiv)  # wrong
    archive.snapshot(URL)  # wrong
    archive.snapshots(URL, colour="red")  # wrong
    archive.snapshots(URL, limit="ten")  # wrong
    archive.snapshots(URL, per="week")  # wrong
    archive.snapshots(Path(URL))  # wrong
    archive.stream(URL, limit=5)  # wrong
    archive.get(URL, at=[2019])  # wrong
    archive.get(URL).text()  # wrong
    archive.content()  # wrong
    archive.view([URL, URL])  # wrong
    archive.snapshots([URL, URL], colour="red")  # wrong
    archive.content([URL, URL], format="pdf")  # wrong
    print(other.snapshots(URL).captures)  # wrong


async def awaited_mistakes(archive: AsyncArchive) -> None:
    await archive.history([URL, URL], reads="many")  # wrong
