import asyncio
import csv
import inspect
import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from typing import get_args

import pytest

import pastweb
from pastweb import errors
from pastweb.errors import InvalidArgument
from pastweb.operations import table
from pastweb.testing import Answer

URL = "https://example.org/"


@pytest.mark.parametrize("client", [pastweb.Archive, pastweb.AsyncArchive])
def test_every_operation_is_a_documented_method(client):
    for command in table.COMMANDS:
        method = getattr(client, command.replace("-", "_").replace("import", "import_"))
        assert method.__doc__ == table.load(command).function.__doc__


def test_everything_exported_exists():
    assert all(getattr(pastweb, name) for name in pastweb.__all__)
    assert dir(pastweb) == sorted(pastweb.__all__)
    assert not hasattr(pastweb, "Archiv")


def test_every_result_and_error_is_exported():
    returned = [table.load(command).signature.return_annotation for command in table.COMMANDS]
    classes = [one for kind in returned for one in get_args(kind) or [kind]]
    classes += [one for one in vars(errors).values() if inspect.isclass(one) and issubclass(one, Exception)]
    assert [one for one in classes if getattr(pastweb, one.__name__, None) is not one] == []


def test_a_methods_signature_is_that_of_its_call(archive):
    signature = inspect.signature(archive.content)
    assert next(iter(signature.parameters)) == "target"
    assert isinstance(date.min, signature.parameters["at"].annotation)
    assert signature.return_annotation is pastweb.Content
    assert "limit" not in inspect.signature(archive.stream).parameters


def test_get_gives_a_whole_page_with_its_bytes_and_headers(archive, wayback):
    body = "<title>Fees</title><h1>Café</h1>" + "".join(f"<p>Clause {number}.</p>" for number in range(5_000))
    wayback.holds(URL, "2019-03-01", body)
    wayback.holds(URL, "2021", "<p>Later</p>")
    page = archive.get(URL, at=date(2019, 3, 1))
    assert (page.content, page.status, page.title, page.warnings) == (body.encode(), 200, "Fees", [])
    assert page.text.endswith("Clause 4999.")
    assert "# Café" in page.markdown
    assert page.headers["CONTENT-TYPE"].startswith("text/html")
    assert page.time == datetime(2019, 3, 1, tzinfo=UTC)
    assert archive.get(page.snapshot).time == archive.get(page.capture).time == page.time
    assert len(repr(page)) < 100


def test_get_says_when_it_is_not_what_was_asked_for(world, wayback):
    wayback.holds(URL, "2021", "<p>Not found</p>", status=404)
    world.stand_in("other").answers(Answer(status=503))
    page = world.archive().get(URL, 2019)
    assert (page.status, [failure.provider for failure in page.failures]) == (404, ["other"])
    assert page.flaw in repr(page)
    assert "AFTER the time asked" in repr(page)


def test_pages_gives_the_kept_texts_of_one_site(archive, wayback):
    for url, year in ((URL, "2018"), (URL, "2019"), ("https://other.example/", "2019")):
        wayback.holds(url, year, f"<h1>In {year}</h1>")
        archive.get(url, year)
    assert [kept.markdown for kept in archive.pages(site="example.org")] == ["# In 2019", "# In 2018"]
    assert len(list(archive.pages(date_from=date(2019, 1, 1)))) == 2


def test_limit_0_gives_every_row_and_they_show_briefly(archive, wayback):
    for minute in range(250):
        wayback.holds(URL, f"2019-03-01T{minute // 60:02}:{minute % 60:02}")
    listing = archive.snapshots(URL, limit=0)
    assert (listing.count, len(listing.captures), len(listing.records())) == (250, 250, 250)
    assert repr(listing) == f'<Listing: [provider=all] 250 snapshot(s) for "{URL}">'
    assert listing._repr_html_().count("<tr>") == 11
    assert "10 of 250 rows" in listing._repr_html_()
    with pytest.raises(InvalidArgument, match="limit: expected"):  # a program reads no note
        archive.snapshots(URL, limit=1_000)


def test_limit_0_gives_every_row_of_several_targets(archive, wayback):
    for minute in range(120):
        wayback.holds(URL, f"2019-03-01T{minute // 60:02}:{minute % 60:02}")
    wayback.holds(f"{URL}fees", "2019")
    assert [len(one.captures) for one in archive.snapshots([URL, f"{URL}fees"], limit=0).results] == [120, 1]


def test_rows_are_flat_and_others_text_is_escaped_in_a_notebook(archive, wayback):
    for year in ("2018", "2019"):
        wayback.holds(URL, year, f"<title>&lt;img src=x&gt;</title><p>&lt;img src=x&gt; fee {year}</p>")
    history = archive.history(URL)
    assert [record["first_time"].year for record in history.records()] == [2018, 2019]
    for result in (
        history,
        archive.search("fee"),
        archive.list(),
        archive.providers(),
        archive.snapshots(URL),
    ):
        records = result.records()
        csv.DictWriter(io.StringIO(), records[0]).writerows(records)
        assert all(isinstance(cell, str | int | datetime | None) for row in records for cell in row.values())
        assert "<img" not in result._repr_html_()
    assert "&lt;img src=x&gt; fee" in archive.content(URL)._repr_html_()


def test_the_blocking_client_works_in_a_running_loop_and_across_threads(archive, wayback):
    wayback.holds(URL, "2019-03-01")

    async def as_in_jupyter():
        return archive.snapshots(URL, from_=date(2019, 3, 1)).count

    assert asyncio.run(as_in_jupyter()) == 1
    with ThreadPoolExecutor(8) as threads:
        assert len({str(result) for result in threads.map(archive.content, [URL] * 16)}) == 1
    assert len(wayback.bodies_served) == 1


def test_an_unknown_argument_is_refused_by_name(archive):
    with pytest.raises(InvalidArgument, match="unknown argument 'colour'; accepted: target, provider, from"):
        archive.snapshots(URL, colour="red")


def test_a_script_that_never_closes_its_client_ends_quietly(wayback):
    wayback.holds(URL, "2019")
    script = f"from pastweb import Archive as A; kept = A(); kept.content('{URL}'); A().snapshots('{URL}')"
    ran = subprocess.run([sys.executable, "-W", "always", "-c", script], capture_output=True, timeout=60)
    assert (ran.returncode, ran.stderr) == (0, b"")


def test_help_loads_no_heavy_library():
    script = "import sys, pastweb.client; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {
        "aiohttp",
        "mcp",
        "turbohtml",
        "tantivy",
        "rich",
        "warcio",
        "playwright",
        "distributed",
    } & set(loaded)


def test_the_passages_that_a_read_finds_are_its_records(archive, wayback):
    wayback.holds("https://example.org/", "2019", "<h1>Fees</h1><p>Mooring costs ten pounds.</p>")
    (row,) = archive.content("example.org", find="ten pounds").records()
    assert (row["section"], row["text"]) == ("Fees", "Mooring costs ten pounds.")
