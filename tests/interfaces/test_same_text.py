"""Every operation that agents are offered gives the same text through every surface."""

import asyncio
import json
import re
import subprocess
import time
import urllib.request

import pytest
from support.world import COMMAND, free_port

from pastweb import AsyncArchive, load_config
from pastweb.operations import table
from pastweb.testing import Answer

URL = "https://example.org/terms"
RESULTS = '<div class="web-result"><a class="result__a" href="https://example.org/">Example</a></div>'


@pytest.fixture
def calls(world, wayback, site):
    """The arguments for each command, the first of them positional."""
    wayback.holds(URL, "2018", "<p>Mooring costs 10 €</p>")
    wayback.holds(URL, "2020", "<p>Mooring costs 12 €</p>")
    world.configure(web_search={"url": site.url})
    site.answers(Answer(RESULTS))
    page = site.serve("/notice", "<p>Notice 東京</p>")
    return {
        "snapshots": {"target": URL, "from": "2018", "limit": 1},
        "content": {"target": URL, "timestamp": "2019", "maxChars": 9},
        "diff": {"target": URL, "before": "2018", "words": True},
        "history": {"target": URL, "find": "12 €"},
        "providers": {},
        "read": {"id": world.archive().fetch(page).id, "format": "text"},
        "search": {"query": "東京", "max": 1},
        "list": {"max": 2},
        "rebuild": {},
        "fetch": {"url": page},
        "web-search": {"query": "mooring"},
    }


def by_command_line(world, command, arguments):
    words = []
    for position, (name, value) in enumerate(arguments.items()):
        is_positional = position == 0 and table.load(command).arguments[0].is_positional
        flag = "--" + name.replace("maxChars", "max-chars")
        words += [value] if is_positional else [flag] if value is True else [flag, value]
    return world.run(command, *words).stdout.removesuffix("\n")


@pytest.fixture
def by_http(calls):
    base = f"http://127.0.0.1:{(port := free_port())}"

    def call(command, arguments):
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{base}/api/{command}", json.dumps(arguments).encode(), headers)
        for _ in range(600):
            try:
                with urllib.request.urlopen(request) as reply:
                    return json.load(reply)["text"]
            except urllib.error.URLError as error:
                if not isinstance(error.reason, ConnectionRefusedError):
                    raise
                time.sleep(0.05)
        pytest.fail("the server did not start")

    with subprocess.Popen([*COMMAND, "serve", "--port", str(port)]) as server:
        yield call
        server.terminate()


def test_every_operation_gives_the_same_text_through_every_surface(world, calls, by_http):
    offered = {operation.command for operation in table.tools(load_config()).values()}
    assert offered - {"browse"} == set(calls)
    archive = world.archive()

    async def compare():
        async with world.mcp() as client, AsyncArchive() as async_archive:
            for command, arguments in calls.items():
                method, tool = command.replace("-", "_"), table.load(command).traits.tool
                getattr(archive, method)(
                    **arguments
                )  # the first call is the one that is not `cached` or `unchanged`
                texts = [
                    getattr(archive, method)(**arguments).text(),
                    (await getattr(async_archive, method)(**arguments)).text(),
                    by_command_line(world, command, arguments),
                    (await client.call_tool(tool, arguments)).content[0].text,
                    by_http(command, arguments),
                ]
                if command in ("fetch", "web-search"):  # each sighting has an id of its own
                    texts = [re.sub(r"e-[0-9a-f]{16}", "ID", text) for text in texts]
                assert texts == [texts[0]] * 5, command

    asyncio.run(compare())
