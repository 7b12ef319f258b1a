import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.parse import urljoin
from urllib.request import urlopen

import pytest
from support.world import COMMAND, free_port


@contextmanager
def running(*words):
    """The process, and the address that it prints."""
    with subprocess.Popen(
        [*COMMAND, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def test_serve_listens_on_loopback_at_the_port_given(world):
    port = free_port()
    with running("serve", "--port", str(port)) as (_, address):
        assert address == f"http://127.0.0.1:{port}/"
        assert json.load(urlopen(f"{address}api/list"))["data"]["entries"] == []


def test_a_token_in_the_environment_is_asked_for(world, monkeypatch):
    monkeypatch.setenv("PASTWEB_TOKEN", "a-long-enough-test-token")
    with running("serve", "--port", "0") as (_, address), pytest.raises(HTTPError, match="401"):
        urlopen(f"{address}api/list")


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_it_quietly_while_an_archive_hangs(wayback):
    wayback.hangs()
    with running("serve", "--port", "0") as (process, address):
        with urlopen(f"{address}api/lanes?target=harbour.example") as stream:
            stream.readline()
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=30)
        assert (process.returncode, errors) == (130, "")


def test_a_port_that_is_taken_or_impossible_gets_one_line(world, site):
    for port, exit_code, cause in (
        (site.host.split(":")[1], 1, "cannot listen on"),
        (70_000, 2, "0 to 65535"),
    ):
        done = world.run("serve", "--port", port)
        assert (done.returncode, len(done.stderr.splitlines())) == (exit_code, 1)
        assert cause in done.stderr


def test_help_loads_no_server():
    code = "import sys, pastweb.cli.parser as p; p.command_parser('serve'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"starlette", "uvicorn", "mcp"} & set(loaded.split())


def test_the_demo_opens_on_a_dated_phrase_and_leaves_the_users_archive_alone(world, page):
    with running("demo", "--serve", "--port", "0") as (_, address):
        page.goto(address)
        assert "between 17 Feb 2021 and 19 Mar 2021" in page.locator(".appeared").inner_text()
        page.get_by_label("Address of a page").fill("example.org")
        page.keyboard.press("Enter")
        assert "This is a demo" in page.locator(".state.none").inner_text()
    assert not world.archive_dir.exists()


def test_the_demo_says_of_another_site_that_it_has_only_its_own(page):
    with running("demo", "--serve", "--port", "0") as (_, address):
        page.goto(urljoin(address, "/site?url=example.com"))
        assert "This is a demo of one made-up site" in page.locator(".none").inner_text()
        page.get_by_role("link", name="ferries.example/terms").click()
        page.get_by_text("80 captures").first.wait_for()
