import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

import pastweb
from pastweb.errors import InvalidArgument
from pastweb.operations import table

URL = "https://example.org/"


@pytest.mark.parametrize("client", [pastweb.Archive, pastweb.AsyncArchive])
def test_every_operation_is_a_documented_method(client):
    for command in table.COMMANDS:
        method = getattr(client, command.replace("-", "_").replace("import", "import_"))
        assert method.__doc__ == table.load(command).function.__doc__


def test_everything_exported_exists():
    assert all(getattr(pastweb, name) for name in pastweb.__all__)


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
